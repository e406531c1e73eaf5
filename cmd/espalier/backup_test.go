package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBackupListShowsWhatItCanReadAndFailsForTheRest(t *testing.T) {
	const sample = "../../adapters/backups/testdata/1"
	store := t.TempDir()
	require.NoError(t, os.CopyFS(store, os.DirFS(sample+"/store")))
	// Not even root can read a link to itself.
	unreadable := filepath.Join(store, "shoots", "garden-a_broken_uid")
	require.NoError(t, os.Symlink(unreadable, unreadable))
	var out strings.Builder
	cmd := newBackupCommand()
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	cmd.SetArgs([]string{"list", "--backup", store, "--backup-key", sample + "/key"})

	assert.ErrorContains(t, cmd.ExecuteContext(t.Context()), "garden-a/broken")
	assert.Contains(t, out.String(), "garden-a/s ")
}
