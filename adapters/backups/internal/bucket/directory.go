package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/espalier-project/espalier/adapters/internal/durable"
)

const (
	privateDir  = 0o700
	privateFile = 0o600

	// A temporary file of this age was left by a process that has been killed.
	abandonedAfter = 24 * time.Hour
)

// directory keeps each object in a file. It syncs what it writes, because a backup must outlast a loss of power.
type directory string

func (d directory) path(name string) string {
	return filepath.Join(string(d), filepath.FromSlash(name))
}

func (d directory) Put(_ context.Context, name string, content io.Reader, _ int64) error {
	folder := filepath.Dir(d.path(name))
	if err := os.MkdirAll(folder, privateDir); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(d.path(name), renameio.WithTempDir(folder), renameio.WithPermissions(privateFile))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // List removes what this leaves.
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return durable.SyncDirs(folder)
}

func (d directory) Get(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(d.path(name))
}

func (d directory) List(_ context.Context, folder, prefix string) ([]string, error) {
	entries, err := os.ReadDir(d.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		switch {
		case strings.HasPrefix(entry.Name(), "."):
			removeIfAbandoned(filepath.Join(d.path(folder), entry.Name()))
		case strings.HasPrefix(entry.Name(), prefix):
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func removeIfAbandoned(path string) {
	info, err := os.Lstat(path)
	if err == nil && strings.Contains(info.Name(), ".age") && time.Since(info.ModTime()) > abandonedAfter {
		_ = os.Remove(path) // It only takes up room.
	}
}

func (d directory) Delete(_ context.Context, name string) error {
	if err := os.Remove(d.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.Remove(filepath.Dir(d.path(name))) // It fails unless that was the folder's last object.
	return nil
}
