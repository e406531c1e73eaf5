// Package process runs control planes as child processes, and keeps their data
// in a directory. Children never outlive their parent, however it ends.
//
//   - directory.go: the locked data directory. options.go has the operator's choices, and ports.go allocates ports.
//   - host.go: ports.ControlPlanes for Shoots, with removal.go. restore.go starts the stored control planes again.
//   - garden.go: the garden's own control plane.
//   - plane.go: one control plane's running components. child.go keeps one running, probing.go and reports.go track
//     its readiness, and maintenance.go checks the files and defragments etcd.
//   - store.go: one control plane's folder, with its record.go. store_etcd.go and etcd_data.go guard etcd's files, and
//     shrink.go frees the unused end of its log.
//   - data.go, rotation.go, sleep.go and sharing.go: backups, rotation of keys, waking on request and the shared port.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/adapters/internal/childlog"
)

// formatVersion covers the directory's layout and every file that we write in it.
const formatVersion = 1

const (
	formatFile     = "format"
	lockFile       = "lock"
	kubeconfigFile = "kubeconfig"
	gardenDir      = "garden"
	shootsDir      = "shoots"
	orphansDir     = "orphans"
	logsDir        = "logs"
	workDir        = "tmp"

	privateDir  = 0o700
	privateFile = 0o600
)

// lockTimeout allows for the children of a killed parent, which hold the lock until they have exited.
const lockTimeout = 3 * time.Second

// Directory is a locked data directory.
type Directory struct {
	path string
	// command, followed by a component's name, starts that component.
	command []string
	// locks are on the lock file, which every release takes, and on the directory, in case that file is removed.
	locks   []*os.File
	ports   portAllocator
	options Options
	// childStdin and parentEnd are the ends of a pipe. Children exit when their standard input ends, which it does when
	// parentEnd is closed: by Close or, after SIGKILL, by the kernel.
	childStdin, parentEnd *os.File
}

// Open creates or opens a data directory and locks it. command, followed by a
// component's name and flags, must run that component until its standard input ends.
// "espalier", "child" does.
func Open(ctx context.Context, path string, command ...string) (*Directory, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &Directory{path: path, command: command}
	if err := d.open(ctx); err != nil {
		_ = d.Close()
		if _, denied := errors.AsType[*fs.PathError](err); denied {
			return nil, fmt.Errorf("cannot use directory %s: %w; choose a writable one with --dir", path, err)
		}
		return nil, err
	}
	return d, nil
}

func (d *Directory) open(ctx context.Context) (err error) {
	if err := os.MkdirAll(d.path, privateDir); err != nil {
		return err
	}
	// Nothing may be touched in a directory that is not ours to use.
	if err := d.checkFormat(); err != nil {
		return err
	}
	if err := d.acquire(ctx, d.path, os.O_RDONLY); err != nil {
		return err
	}
	if err := d.acquire(ctx, d.join(lockFile), os.O_CREATE|os.O_RDWR); err != nil {
		return err
	}
	if err := os.Chmod(d.path, privateDir); err != nil {
		return err
	}
	if err := writeFile(d.join(formatFile), fmt.Appendln(nil, formatVersion)); err != nil {
		return err
	}
	d.childStdin, d.parentEnd, err = os.Pipe()
	return err
}

func (d *Directory) checkFormat() error {
	text, err := os.ReadFile(d.join(formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return d.checkUnused()
	}
	if err != nil {
		return err
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case err != nil || format < 1:
		return fmt.Errorf("%s is damaged (it holds no format version); "+
			"restore it from a backup, or choose another directory with --dir", d.join(formatFile))
	case format > formatVersion:
		return fmt.Errorf("directory %s has format %d, but this Espalier reads only up to %d; "+
			"use a newer Espalier, or another directory with --dir", d.path, format, formatVersion)
	}
	return nil
}

func (d *Directory) checkUnused() error {
	if info, err := os.Stat(d.path); err == nil && info.Mode()&fs.ModeSticky != 0 {
		return fmt.Errorf("directory %s is shared with other users; choose a directory inside it with --dir", d.path)
	}
	others, _ := d.shootDirs() // The loop below refuses a folder that cannot be read.
	for _, dir := range append(others, d.join(gardenDir)) {
		if _, err := readRecord(dir); err == nil {
			return fmt.Errorf("%s is missing; restore it from a backup, or write %d into it",
				d.join(formatFile), formatVersion)
		}
	}
	for _, name := range []string{kubeconfigFile, gardenDir, shootsDir, orphansDir} {
		if _, err := os.Lstat(d.join(name)); err == nil {
			return fmt.Errorf("directory %s is not Espalier's, and its %q would be overwritten; "+
				"choose an empty one with --dir", d.path, name)
		}
	}
	return nil
}

func (d *Directory) acquire(ctx context.Context, path string, mode int) error {
	lock, err := os.OpenFile(path, mode, privateFile)
	if err != nil {
		return err
	}
	d.locks = append(d.locks, lock)
	tryLock := func(context.Context) (bool, error) {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, os.NewSyscallError("locking "+path, err)
	}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, lockTimeout, true, tryLock)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("directory %s is in use by another Espalier; "+
			"stop that one, or choose another directory with --dir", d.path)
	}
	return err
}

// Path returns the directory's absolute path.
func (d *Directory) Path() string { return d.path }

// WorkDir returns a folder for files that need not outlive the process, from which they can be moved into place.
func (d *Directory) WorkDir() string { return d.join(workDir, "espalier") }

// Log returns a rotated log file of the parent's own.
func (d *Directory) Log() io.WriteCloser {
	return childlog.Rotated(d.join(logsDir, "espalier.log"), privateFile)
}

// Close unlocks the directory. Any child that still runs exits.
func (d *Directory) Close() error {
	var errs []error
	for _, f := range append([]*os.File{d.parentEnd, d.childStdin}, d.locks...) {
		if f != nil {
			errs = append(errs, f.Close())
		}
	}
	return errors.Join(errs...)
}

func (d *Directory) join(names ...string) string {
	return filepath.Join(append([]string{d.path}, names...)...)
}

// shootDirs returns the paths of the Shoots' control planes, and of any that is half made or half removed.
func (d *Directory) shootDirs() ([]string, error) {
	entries, err := os.ReadDir(d.join(shootsDir))
	if errors.Is(err, fs.ErrNotExist) { // It appears with the first Shoot.
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if entry.IsDir() || entry.Type() == fs.ModeSymlink {
			paths = append(paths, d.join(shootsDir, entry.Name()))
		}
	}
	return paths, err
}

// writeFile replaces a file in one step, and only if its content differs. It creates no folder,
// because a new one would be in the way of the operator who restores the lost one.
func writeFile(path string, content []byte) error {
	if current, err := os.ReadFile(path); err == nil && bytes.Equal(current, content) {
		return nil
	}
	return renameio.WriteFile(path, content, privateFile, renameio.WithTempDir(filepath.Dir(path)))
}
