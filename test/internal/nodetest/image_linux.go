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

// Image returns one with busybox, which must be linked statically, and with further programs of the host in /bin.
// It runs the first of these.
func Image(t testing.TB, programs ...string) imagev1.Image {
	t.Helper()
	busybox := harness.Must(exec.LookPath("busybox"))(t)
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	for _, program := range append(programs, busybox) {
		content := harness.Must(os.ReadFile(program))(t)
		header := &tar.Header{Name: "bin/" + filepath.Base(program), Mode: 0o755, Size: int64(len(content))}
		require.NoError(t, files.WriteHeader(header))
		harness.Must(files.Write(content))(t)
	}
	for applet := range strings.FieldsSeq("cat find ps seq sh sleep tar wget") {
		link := &tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}
		require.NoError(t, files.WriteHeader(link))
	}
	require.NoError(t, files.Close())
	config := &imagev1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: imagev1.RootFS{Type: "layers"}}
	config.Config = imagev1.Config{Env: []string{"PATH=/bin"}, Cmd: []string{"sleep", "inf"}}
	if len(programs) > 0 {
		config.Config.Cmd = []string{filepath.Base(programs[0])}
	}
	base := harness.Must(mutate.ConfigFile(empty.Image, config))(t)
	return harness.Must(mutate.AppendLayers(base, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer)))(t)
}

// Save writes an image into a folder as `docker save` would.
func Save(t testing.TB, dir, tag string, image imagev1.Image) {
	t.Helper()
	path := filepath.Join(dir, strings.ReplaceAll(tag, ":", "-")+".tar")
	require.NoError(t, tarball.WriteToFile(path, harness.Must(name.NewTag(tag))(t), image))
}
