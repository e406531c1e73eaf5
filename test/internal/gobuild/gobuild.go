// Package gobuild builds programs for tests. The tests of several packages run at once, and share what it builds.
package gobuild

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// NoSymbols halves the time of a link. It does not change how packages compile, so the build cache still serves.
const NoSymbols = "-ldflags=-s"

// Go runs the go command with the user's own settings and the given variables, and returns its standard output.
func Go(ctx context.Context, env []string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "go", args...)
	command.Env = append(os.Environ(), env...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return out, nil
}

// Locked creates the directory, and calls build while no other process builds there.
func Locked(dir string, build func() error) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // Nothing was written.
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return build()
}

// Path returns where InCheckout puts a program. It is fixed, so that the go command links only after a change.
func Path(root, program string) string {
	return filepath.Join(root, ".bin", path.Base(program))
}

// InCheckout builds a program, such as "cmd/espalier", of the checkout at root, and returns its path.
func InCheckout(ctx context.Context, root, program string) (string, error) {
	if err := openSource(root); err != nil {
		return "", err
	}
	binary := Path(root, program)
	return binary, Locked(filepath.Dir(binary), func() error {
		_, err := Go(ctx, nil, "build", "-C", root, NoSymbols, "-o", binary, "./"+program)
		return err
	})
}

// openSource opens each directory of the source. `go test` reuses a result unless something that the test has opened
// has changed, and it does not see what the go command reads.
func openSource(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
