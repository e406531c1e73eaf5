package bucket

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileThatHangsHoldsUpNoCaller(t *testing.T) {
	root := t.TempDir()
	pipe := filepath.Join(root, "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, privateFile))
	silent, err := os.OpenFile(pipe, os.O_RDWR, 0)
	require.NoError(t, err)
	defer silent.Close() //nolint:errcheck // Nothing was written.
	store := newInterruptible(directory(root))
	ctx, cancel := context.WithCancel(t.Context())

	content, err := store.Get(ctx, "pipe")
	require.NoError(t, err)
	cancel()

	_, err = io.ReadAll(content)
	assert.ErrorContains(t, err, "does not answer")
	assert.ErrorContains(t, store.Put(ctx, "copy", silent, 1), "does not answer")
}
