// Package backupconfig turns flags into a store (store.go), and keeps what the directory of `up` remembers about its
// backups (settings.go).
package backupconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/espalier-project/espalier/adapters/backups"
	"github.com/espalier-project/espalier/domain/backup"
)

// Locate takes a URL or the path of a directory, and returns a URL that does not depend on the working directory.
func Locate(store string) (string, error) {
	if store == "" || strings.Contains(store, "://") {
		return store, nil
	}
	path, err := filepath.Abs(store)
	return (&url.URL{Scheme: "file", Path: path}).String(), err
}

// Open returns a store with the key from a file. It returns an absent store for an empty URL.
func Open(location, keyFile string, retention map[string]string) (backup.Store, error) {
	store := backup.Store{}
	var err error
	if store.Retention, err = backup.ParseRetention(retention); err != nil {
		return store, fmt.Errorf("--backup-retention: %w", err)
	}
	if store.URL, err = Locate(location); err != nil || !store.Exists() {
		return backup.Store{}, err
	}
	if keyFile == "" {
		return store, errors.New("a store needs a key; name its file with --backup-key")
	}
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return store, fmt.Errorf("cannot read the backup key: %w", err)
	}
	store.Key = string(key)
	return store, backups.Check(store)
}

// RequireBackups fails for a store that has none, which is most likely a mistyped one.
func RequireBackups(ctx context.Context, store backup.Store) error {
	used, err := backups.IsUsed(ctx, store)
	if err == nil && !used {
		return fmt.Errorf("%s is no store with backups: it is empty, or does not exist", store.URL)
	}
	return err
}

// CreateKey writes a new key for a store, unless the file exists.
func CreateKey(ctx context.Context, path, storeURL string) (created bool, err error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return false, nil // Open reports one that cannot be read.
	}
	key, err := backups.NewKey()
	ctx, cancel := context.WithTimeout(ctx, backup.AtRisk)
	defer cancel()
	// A store that cannot be reached counts as new, so that it does not keep the garden from starting.
	if used, _ := backups.IsUsed(ctx, backup.Store{URL: storeURL, Key: key}); used {
		return false, fmt.Errorf("the backup key %s does not exist, and the store already has backups under a key", path)
	}
	if err == nil {
		err = renameio.WriteFile(path, []byte(key), 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return false, fmt.Errorf("cannot create the backup key %s: %w", path, err)
	}
	return true, nil
}

// isInside reports whether an absolute path is the folder itself, or below it.
func isInside(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// directoryOf returns "" for a store that is no directory.
func directoryOf(storeURL string) string {
	if u, err := url.Parse(storeURL); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return ""
}
