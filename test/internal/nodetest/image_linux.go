package nodetest

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// File is an executable in an image.
type File struct {
	// Path is where the image has it, and From where the host does. Without From, it is the link in Header.
	Path, From string
	Header     tar.Header
}

// Layer returns an uncompressed layer with the files.
func Layer(t testing.TB, files ...File) imagev1.Layer {
	t.Helper()
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, file := range files {
		var content []byte
		if file.From != "" {
			content = harness.Must(os.ReadFile(file.From))(t)
		}
		file.Header.Name, file.Header.Mode, file.Header.Size = file.Path, 0o755, int64(len(content))
		require.NoError(t, archive.WriteHeader(&file.Header))
		harness.Must(archive.Write(content))(t)
	}
	require.NoError(t, archive.Close())
	return static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer)
}

// ImageOf returns an image for this machine.
func ImageOf(t testing.TB, config imagev1.Config, layers ...imagev1.Layer) imagev1.Image {
	t.Helper()
	file := &imagev1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config}
	file.RootFS.Type = "layers"
	base := harness.Must(mutate.ConfigFile(empty.Image, file))(t)
	return harness.Must(mutate.AppendLayers(base, layers...))(t)
}

// Image returns an image with busybox, which must be linked statically, and with further programs of the host in /bin.
// It runs the first of these programs, or else sleeps.
func Image(t testing.TB, programs ...string) imagev1.Image {
	t.Helper()
	var files []File
	for _, program := range append(programs, harness.Must(exec.LookPath("busybox"))(t)) {
		files = append(files, File{Path: "bin/" + filepath.Base(program), From: program})
	}
	for applet := range strings.FieldsSeq("cat find nslookup ps seq sh sleep tar wget") {
		files = append(files, File{Path: "bin/" + applet, Header: tar.Header{Typeflag: tar.TypeSymlink, Linkname: "busybox"}})
	}
	config := imagev1.Config{Env: []string{"PATH=/bin"}, Cmd: []string{"sleep", "inf"}}
	if len(programs) > 0 {
		config.Cmd = []string{filepath.Base(programs[0])}
	}
	return ImageOf(t, config, Layer(t, files...))
}

// Save writes an image into a folder as `docker save` would.
func Save(t testing.TB, dir, tag string, image imagev1.Image) {
	t.Helper()
	path := filepath.Join(dir, strings.ReplaceAll(tag, ":", "-")+".tar")
	require.NoError(t, tarball.WriteToFile(path, harness.Must(name.NewTag(tag))(t), image))
}
