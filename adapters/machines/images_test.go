package machines

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newCopier(t *testing.T, names ...string) *imageCopier {
	c := &imageCopier{from: t.TempDir(), to: filepath.Join(t.TempDir(), "images")}
	for _, name := range names {
		require.NoError(t, os.WriteFile(filepath.Join(c.from, name), []byte("first"), 0o600))
	}
	return c
}

// copies returns the content of each copy, which every user must be able to read.
func copies(t *testing.T, c *imageCopier) map[string]string {
	entries, err := os.ReadDir(c.to)
	require.NoError(t, err)
	found := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(c.to, entry.Name()))
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		assert.EqualValues(t, 0o644, info.Mode())
		found[entry.Name()] = string(content)
	}
	return found
}

func TestMachinesGetOnlyTheArchivesOfTheUsersFolder(t *testing.T) {
	c := newCopier(t, "app.tar", "My App.TGZ", "._app.tar", "id_rsa")

	require.NoError(t, c.copyAll())

	assert.Equal(t, map[string]string{"app.tar": "first", "My App.TGZ": "first"}, copies(t, c))
}

func TestTheCopiesFollowTheOriginals(t *testing.T) {
	c := newCopier(t, "changed.tar", "removed.tar")
	require.NoError(t, c.copyAll())

	require.NoError(t, os.WriteFile(filepath.Join(c.from, "changed.tar"), []byte("second"), 0o600))
	require.NoError(t, os.Remove(filepath.Join(c.from, "removed.tar")))
	require.NoError(t, c.copyAll())

	assert.Equal(t, map[string]string{"changed.tar": "second"}, copies(t, c))
}

func TestAnArchiveThatCannotBeCopiedIsReportedAndHoldsUpNoOther(t *testing.T) {
	c := newCopier(t, "good.tar")
	require.NoError(t, os.Mkdir(filepath.Join(c.from, "folder.tar"), 0o700))

	c.start(func() {})
	c.stop()

	assert.Contains(t, c.problem(), "folder.tar is not a file")
	assert.Equal(t, map[string]string{"good.tar": "first"}, copies(t, c))
}

func TestTheCopiesStayWhileTheUsersFolderCannotBeRead(t *testing.T) {
	c := newCopier(t, "app.tar")
	require.NoError(t, c.copyAll())
	require.NoError(t, os.RemoveAll(c.from))

	assert.ErrorIs(t, c.copyAll(), os.ErrNotExist)
	assert.Equal(t, map[string]string{"app.tar": "first"}, copies(t, c))
}
