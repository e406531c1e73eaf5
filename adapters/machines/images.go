package machines

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/util/wait"
)

const imagesPeriod = time.Second

// imageCopier keeps copies of the user's image archives in a folder that machines can read. They cannot have the
// originals: `docker save` writes files that only their owner may read, and the user's folder may hold anything else.
type imageCopier struct {
	// from is empty if there are no archives.
	from, to string

	starting sync.Once
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	failure string
}

// start returns once the archives that are there have been copied. It calls changed whenever the problem changes.
func (c *imageCopier) start(changed func()) {
	c.starting.Do(func() {
		pass := func(context.Context) {
			if c.setFailure(c.copyAll()) {
				changed()
			}
		}
		pass(context.Background())
		if c.from == "" {
			return
		}
		ctx, cancel := context.WithCancel(context.Background())
		c.cancel = cancel
		c.running.Go(func() { wait.UntilWithContext(ctx, pass, imagesPeriod) })
	})
}

func (c *imageCopier) stop() {
	c.starting.Do(func() {})
	if c.cancel != nil {
		c.cancel()
	}
	c.running.Wait()
}

func (c *imageCopier) setFailure(err error) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.failure
	c.failure = ""
	if err != nil {
		c.failure = fmt.Sprintf("copying the images for nodes fails: %v", err)
	}
	return c.failure != before
}

func (c *imageCopier) problem() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure
}

func (c *imageCopier) copyAll() error {
	names, err := c.archives()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.to, 0o755); err != nil {
		return err
	}
	copies, err := os.ReadDir(c.to)
	failures := []error{err}
	for _, old := range copies {
		if !slices.Contains(names, old.Name()) {
			failures = append(failures, os.Remove(filepath.Join(c.to, old.Name())))
		}
	}
	for _, name := range names {
		failures = append(failures, copyIfChanged(filepath.Join(c.from, name), filepath.Join(c.to, name)))
	}
	return errors.Join(failures...)
}

func (c *imageCopier) archives() ([]string, error) {
	if c.from == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(c.from)
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		hasSuffix := func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) }
		if !strings.HasPrefix(name, ".") && slices.ContainsFunc([]string{".tar", ".tar.gz", ".tgz", ".tar.zst"}, hasSuffix) {
			names = append(names, name)
		}
	}
	return names, err
}

// copyIfChanged gives the copy the original's time. An archive that was still being written is thus copied again.
func copyIfChanged(from, to string) error {
	original, err := os.Stat(from)
	if err != nil {
		return err
	}
	if !original.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file", from)
	}
	if old, err := os.Stat(to); err == nil && isSame(old, original) {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // It was only read.
	draft, err := renameio.NewPendingFile(to,
		renameio.WithTempDir(filepath.Dir(to)), renameio.WithStaticPermissions(0o644))
	if err != nil {
		return err
	}
	defer draft.Cleanup() //nolint:errcheck // The next pass removes what is left.
	if _, err := io.Copy(draft, source); err != nil {
		return err
	}
	if err := os.Chtimes(draft.Name(), time.Time{}, original.ModTime()); err != nil {
		return err
	}
	return draft.CloseAtomicallyReplace()
}

func isSame(a, b fs.FileInfo) bool { return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) }
