package planelogs_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/internal/planelogs"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestALogIsFollowedFromItsOldestFileThroughARotation(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("etcd-2030-01-01.log", "old\n")
	write("etcd.log", "current\n")
	write("audit.log", "other\n")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	from, to := io.Pipe()
	go func() {
		to.CloseWithError(planelogs.FromFiles(ctx, dir, planelogs.Request{Name: shoot.Etcd, Follow: true}, to))
	}()
	lines := bufio.NewScanner(from)
	next := func() string {
		lines.Scan()
		return lines.Text()
	}
	assert.Equal(t, "old", next())
	assert.Equal(t, "current", next())

	require.NoError(t, os.Rename(filepath.Join(dir, "etcd.log"), filepath.Join(dir, "etcd-2030-01-02.log")))
	write("etcd.log", "new\n")

	assert.Equal(t, "new", next())
	cancel()
	assert.Empty(t, next())
	assert.NoError(t, lines.Err())
}
