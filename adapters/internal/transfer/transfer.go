// Package transfer puts a restored database into etcd's data directory, also from another machine.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/espalier-project/espalier/adapters/internal/durable"
)

const (
	memberDir = "member"
	// The data that a restore has replaced stay in this folder until the next one.
	replacedDir = "member.replaced"
	newDir      = "member.new"
)

// Install makes a database the only content of etcd's member folder. fill writes it to a path.
// The old content stays in place until the new is whole.
func Install(dataDir string, fill func(database string) error) error {
	join := func(names ...string) string { return filepath.Join(append([]string{dataDir}, names...)...) }
	_, err := os.Stat(join(memberDir, "wal"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	hasRun := err == nil
	if hasRun { // The volume may not have room for three.
		if err := os.RemoveAll(join(replacedDir)); err != nil {
			return err
		}
	}
	if err := cmp.Or(os.RemoveAll(join(newDir)), os.MkdirAll(join(newDir, "snap"), 0o700)); err != nil {
		return err
	}
	if err := fill(join(newDir, "snap", "db")); err != nil {
		return errors.Join(err, os.RemoveAll(join(newDir)))
	}
	if HasData(dataDir) {
		if err := setAside(join(memberDir), join(replacedDir), hasRun); err != nil {
			return err
		}
	}
	if err := os.Rename(join(newDir), join(memberDir)); err != nil {
		return err
	}
	return durable.SyncDirs(join(memberDir, "snap"), join(memberDir), dataDir)
}

// setAside keeps what etcd has run with. A member without a log is from an earlier try at the same restore.
func setAside(member, replaced string, hasRun bool) error {
	if !hasRun {
		if _, err := os.Stat(replaced); err == nil {
			return os.RemoveAll(member)
		}
	}
	if err := os.RemoveAll(replaced); err != nil {
		return err
	}
	return os.Rename(member, replaced)
}

// HasData is true unless the data directory is known to have no member.
func HasData(dataDir string) bool {
	_, err := os.Stat(filepath.Join(dataDir, memberDir))
	return !errors.Is(err, os.ErrNotExist)
}

// Receiver returns the handler that Send talks to.
func Receiver(dataDir string) http.Handler {
	var oneAtATime sync.Mutex
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /db", func(w http.ResponseWriter, r *http.Request) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		// Reading a body that is shorter than its Content-Length fails.
		if err := Install(dataDir, func(database string) error { return writeFile(database, r.Body) }); err != nil {
			_, _ = io.Copy(io.Discard, r.Body) // The sender reads the answer only after it has sent everything.
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return mux
}

func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Sync(), file.Close())
}

var errRefused = errors.New("the volume does not take the data")

// IsRefusal is true for an error of Send that the receiver has answered with.
func IsRefusal(err error) bool { return errors.Is(err, errRefused) }

// Send returns once the Receiver at an address has installed the database.
func Send(ctx context.Context, address, database string) error {
	file, err := os.Open(database)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	info, err := file.Stat()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "http://"+address+"/db", file)
	if err != nil {
		return err
	}
	request.ContentLength = info.Size()
	direct := &http.Transport{} // It takes no proxy from the environment.
	defer direct.CloseIdleConnections()
	answer, err := direct.RoundTrip(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close() //nolint:errcheck // It was only read.
	if answer.StatusCode == http.StatusOK {
		return nil
	}
	cause, _ := io.ReadAll(io.LimitReader(answer.Body, 1<<10)) // The status alone is an answer.
	return fmt.Errorf("%w: %s", errRefused, strings.TrimSpace(string(cause)))
}
