package sandbox

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func namespace(name string) string {
	return `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "` + name + `"}}`
}

func directoryWith(t *testing.T, files map[string]string) string {
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(dir, tree))
	return dir
}

func TestDirectoriesAndStandardInputAreReadAsKubectlReadsThem(t *testing.T) {
	dir := directoryWith(t, map[string]string{
		"2.yml": namespace("second"), "1.yaml": namespace("first"), "3.json": namespace("third"),
		"empty.yaml": "# Nothing yet.\n", "README.md": "Not a manifest.", "old.yaml/4.yaml": namespace("below"),
	})

	manifest, err := ReadManifests(t.Context(), []string{dir, "-"}, strings.NewReader(namespace("piped")))

	require.NoError(t, err)
	var names []string
	for _, o := range manifest {
		names = append(names, o.GetName())
	}
	assert.Equal(t, []string{"first", "second", "third", "piped"}, names)
}

func TestAMistakeInAManifestNamesItsSource(t *testing.T) {
	broken := directoryWith(t, map[string]string{"a.yaml": namespace("a"), "b.yaml": "kind: Namespace"})
	unrelated := directoryWith(t, map[string]string{"a.txt": namespace("a")})
	for _, c := range []struct {
		paths          []string
		stdin, problem string
	}{
		{[]string{broken}, "", filepath.Join(broken, "b.yaml") + ": document 1: it needs an apiVersion"},
		{[]string{unrelated}, "", unrelated + " has no .yaml, .yml or .json file"},
		{[]string{"-"}, "", "standard input holds no object"},
		{[]string{"-"}, namespace(""), "manifest on standard input: Namespace : it needs a metadata.name"},
		{[]string{"-", "-"}, namespace("a"), "standard input can be read only once"},
	} {
		_, err := ReadManifests(t.Context(), c.paths, strings.NewReader(c.stdin))
		assert.ErrorContains(t, err, c.problem)
	}
}

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	silent, writer := io.Pipe()
	t.Cleanup(func() { assert.NoError(t, writer.Close()) })
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()

	_, err := ReadManifests(ctx, []string{"-"}, silent)

	assert.ErrorIs(t, err, context.Canceled)
}
