// Package durable makes changes to a folder outlast a loss of power.
package durable

import (
	"errors"
	"os"
)

// SyncDirs returns once the files that were created, renamed or deleted in these folders are so on the disk.
func SyncDirs(paths ...string) error {
	for _, path := range paths {
		dir, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}
