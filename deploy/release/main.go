// Command release builds a release: an archive for each platform, an image for
// the Linux platforms, and the chart. It needs no Docker. Run it in the root of
// a checkout. The version comes from the checkout's git tag.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

const (
	program = "espalier"
	// nodeProgram is only in the archives for Linux.
	nodeProgram = "espalier-node"
)

type release struct {
	dir      string
	trimpath bool
	// version is what the go command has stamped into the binaries.
	version string
}

func main() {
	var r release
	flag.StringVar(&r.dir, "o", "dist", "new `DIR` for the results")
	flag.BoolVar(&r.trimpath, "trimpath", true,
		"keep this machine's paths out of the binaries, which shares no cache with other builds")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64",
		"`OS/ARCH`, separated by commas")
	flag.Parse()
	log.SetFlags(0)
	if err := r.build(strings.Split(*platforms, ",")); err != nil {
		log.Fatal("release: ", err)
	}
}

func (r *release) build(platforms []string) error {
	if err := os.Mkdir(r.dir, 0o755); err != nil {
		return err
	}
	var documents []file
	for _, name := range []string{"LICENSE", "examples/quickstart.yaml", "examples/workers.yaml"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		documents = append(documents, file{name, 0o644, text})
	}
	var image image
	for _, name := range platforms {
		system, architecture, _ := strings.Cut(name, "/")
		if err := r.buildFor(v1.Platform{OS: system, Architecture: architecture}, documents, &image); err != nil {
			return fmt.Errorf("building for %s: %w", name, err)
		}
	}
	if len(image.manifests) > 0 {
		imageName := fmt.Sprintf("%s-%s-image.tar", program, r.version)
		if err := r.write(imageName, image.layout(r.version)); err != nil {
			return err
		}
	}
	if err := r.packChart(); err != nil {
		return err
	}
	return r.writeChecksums()
}

// buildFor writes a platform's archive, and adds the platform to the image if it is Linux.
func (r *release) buildFor(platform v1.Platform, documents []file, image *image) error {
	binary, err := r.compile(platform, program)
	if err != nil {
		return err
	}
	files := append(slices.Clone(documents), file{program, 0o755, binary})
	if platform.OS == "linux" {
		layer := archive(files...) // The binary is static, so this is all that an image needs.
		image.add(platform, layer, compress(layer))
		node, err := r.compile(platform, nodeProgram)
		if err != nil {
			return err
		}
		files = append(files, file{nodeProgram, 0o755, node})
	}
	name := fmt.Sprintf("%s-%s-%s-%s.tar.gz", program, r.version, platform.OS, platform.Architecture)
	return r.write(name, compress(archive(files...)))
}

func (r *release) compile(platform v1.Platform, command string) ([]byte, error) {
	path := filepath.Join(r.dir, command)
	defer os.Remove(path) //nolint:errcheck // It is absent if the build has failed.
	build := exec.Command("go", "build",
		fmt.Sprint("-trimpath=", r.trimpath), "-buildvcs=auto", "-ldflags=-s -w", "-o", path, "./cmd/"+command)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The version is also the image's tag, which may contain neither "+" nor parentheses.
	r.version = strings.NewReplacer("+", "-", "(devel)", "v0.0.0-dev").Replace(info.Main.Version)
	return os.ReadFile(path)
}

func (r *release) packChart() error {
	chart, err := loader.LoadDir(filepath.Join("deploy", program))
	if err != nil {
		return err
	}
	chart.Metadata.Version = strings.TrimPrefix(r.version, "v")
	chart.Metadata.AppVersion = r.version
	_, err = chartutil.Save(chart, r.dir)
	return err
}

func (r *release) writeChecksums() error {
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(r.dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
	}
	log.Printf("%s has:\n%s", r.dir, sums)
	return r.write("SHA256SUMS", sums)
}

func (r *release) write(name string, content []byte) error {
	return os.WriteFile(filepath.Join(r.dir, name), content, 0o644)
}
