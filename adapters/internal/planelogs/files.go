package planelogs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/shoot"
)

const followInterval = 250 * time.Millisecond

// FileOf returns the name of a log's newest file. A rotation adds a dash and the time before the extension.
func FileOf(name shoot.Component) string { return string(name) + ".log" }

// FromFiles copies a log from its folder, beginning with the oldest file.
func FromFiles(ctx context.Context, dir string, r Request, to io.Writer) error {
	path := filepath.Join(dir, FileOf(r.Name))
	newest, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) && r.Name == Audit {
		return AbsentError("it has no audit log; spec.kubernetes.kubeAPIServer.auditConfig asks for one")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return AbsentError(fmt.Sprintf("its control plane has written no log %q", r.Name))
	}
	if err != nil {
		return err
	}
	defer func() { _ = newest.Close() }() // It was only read.
	if err := copyRotated(dir, r.Name, newest, to); err != nil {
		return err
	}
	for {
		// Check before the copy: a file that was rotated by then gets no further lines, so none is missed.
		rotated := !isAt(newest, path)
		if _, err := io.Copy(to, newest); err != nil || !r.Follow {
			return err
		}
		if rotated {
			if next, err := os.Open(path); err == nil { // Otherwise it is about to be made.
				_ = newest.Close()
				newest = next
				continue
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
	}
}

// copyRotated leaves out the newest file, which may have been rotated since it was opened.
func copyRotated(dir string, name shoot.Component, newest *os.File, to io.Writer) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !strings.HasPrefix(entry.Name(), string(name)+"-") || isAt(newest, path) {
			continue
		}
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) { // It has just expired.
			continue
		}
		if err != nil {
			return err
		}
		_, err = io.Copy(to, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func isAt(file *os.File, path string) bool {
	open, openErr := file.Stat()
	found, foundErr := os.Stat(path)
	return openErr == nil && foundErr == nil && os.SameFile(open, found)
}
