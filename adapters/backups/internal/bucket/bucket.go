// Package bucket stores objects by name, in a directory or in an S3-compatible bucket.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"

	"github.com/espalier-project/espalier/domain/backup"
)

// Bucket has objects whose names are paths with slashes. An object is either whole or absent.
type Bucket interface {
	Put(ctx context.Context, name string, content io.Reader, size int64) error
	// Get fails with fs.ErrNotExist for an absent object.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// List returns the base names of the objects and folders in a folder that begin with the prefix.
	List(ctx context.Context, folder, prefix string) ([]string, error)
	// Delete succeeds for an absent object.
	Delete(ctx context.Context, name string) error
}

// Open checks the store's URL. It does not touch the store.
func Open(store backup.Store) (Bucket, error) {
	u, err := url.Parse(store.URL)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the store's URL is invalid: %w", errors.Unwrap(err))
	case u.User != nil:
		return nil, errors.New("the store's URL may not have credentials, because it is logged and stored")
	case u.Scheme == "s3":
		return openS3(u, store)
	case u.Scheme == "file" && u.Host+u.RawQuery+u.Fragment == "" && filepath.IsAbs(u.Path):
		return newInterruptible(directory(filepath.Clean(u.Path))), nil
	}
	return nil, fmt.Errorf("%q is neither file:///PATH nor s3://BUCKET/PREFIX", store.URL)
}
