package process

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShrinkingALogFreesItsUnusedEndAndKeepsItsContent(t *testing.T) {
	s := newStore(t.TempDir(), record{})
	log, spare := s.etcd.member("wal", "0-0.wal"), s.etcd.member("wal", "0.tmp")
	content := slices.Concat([]byte("first"), make([]byte, 200_000), []byte("last"), make([]byte, 4<<20))
	require.NoError(t, os.MkdirAll(filepath.Dir(log), privateDir))
	require.NoError(t, errors.Join(os.WriteFile(log, content, privateFile), os.WriteFile(spare, nil, privateFile)))
	used := func() int64 {
		var stat syscall.Stat_t
		require.NoError(t, syscall.Stat(log, &stat))
		return stat.Blocks * 512
	}

	s.etcd.running = true
	require.NoError(t, s.shrinkOnce())
	assert.FileExists(t, spare)

	s.etcd.stopped()
	require.NoError(t, s.shrinkOnce())

	assert.Less(t, used(), int64(400_000))
	assert.NoFileExists(t, spare)
	after, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, after))
}
