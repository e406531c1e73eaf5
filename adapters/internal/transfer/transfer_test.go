package transfer

import (
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func contentOf(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

func withFiles(t *testing.T, contents map[string]string) (dataDir string) {
	files := fstest.MapFS{}
	for path, content := range contents {
		files[path] = &fstest.MapFile{Data: []byte(content)}
	}
	dataDir = t.TempDir()
	require.NoError(t, os.CopyFS(dataDir, files))
	return dataDir
}

func TestADatabaseArrivesWhereverAnEarlierTryWasKilled(t *testing.T) {
	database := filepath.Join(withFiles(t, map[string]string{"db": "restored"}), "db")
	for name, files := range map[string]map[string]string{
		"before it began":   {"member/snap/db": "own", "member/wal/0": "", "member.replaced/snap/db": "older"},
		"while it wrote":    {"member/snap/db": "own", "member/wal/0": "", "member.new/snap/db": "half"},
		"between two moves": {"member.replaced/snap/db": "own", "member.new/snap/db": "whole"},
		"at its end":        {"member.replaced/snap/db": "own", "member/snap/db": "whole"},
	} {
		dataDir := withFiles(t, files)
		receiver := httptest.NewServer(Receiver(dataDir))
		require.NoError(t, Send(t.Context(), receiver.Listener.Addr().String(), database), name)
		receiver.Close()

		assert.Equal(t, "restored", contentOf(t, dataDir, "member/snap/db"), name)
		assert.Equal(t, "own", contentOf(t, dataDir, "member.replaced/snap/db"), name)
		assert.NoDirExists(t, filepath.Join(dataDir, "member/wal"), name)
	}
}

func TestADatabaseThatDoesNotFitReplacesNothing(t *testing.T) {
	dataDir, full := withFiles(t, map[string]string{"member/snap/db": "own", "member/wal/0": ""}), errors.New("full")
	assert.ErrorIs(t, Install(dataDir, func(string) error { return full }), full)
	assert.Equal(t, "own", contentOf(t, dataDir, "member/snap/db"))
	assert.NoDirExists(t, filepath.Join(dataDir, newDir))
}
