package process

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// logSizesFile has the size of each write-ahead log. etcd takes a log that has been cut short for a
	// torn write, and starts without the rest. The file is in etcd's folder, so that every backup includes it.
	logSizesFile = "wal-sizes.json"
	// restoredFile marks data that a restore has made, and with which etcd has not been ready yet. Those have no log.
	restoredFile = "restored"
	// etcd removes a write-ahead log only when it has this many newer ones.
	logsKept = 5
)

// etcdData is the data directory of a control plane's etcd.
type etcdData struct {
	dir string
	// running is true while there is an etcd process.
	running bool
	// open are the files that this process writes to, by path. It is nil until the process is ready.
	open map[string]fs.FileInfo
	// shrunk is true if shrinkOnce has run since etcd last did.
	shrunk bool
}

func (e *etcdData) member(names ...string) string {
	return filepath.Join(append([]string{e.dir, "member"}, names...)...)
}

func (e *etcdData) database() string { return e.member("snap", "db") }

// logs returns the paths of the write-ahead logs, oldest first.
func (e *etcdData) logs() []string {
	entries, _ := os.ReadDir(e.member("wal")) // check reports a folder without logs.
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".wal") && !strings.HasPrefix(name, ".") {
			paths = append(paths, e.member("wal", name))
		}
	}
	return paths
}

func (e *etcdData) paths() []string { return append(e.logs(), e.database()) }

// check fails if a part of the data is missing or truncated. It is for an etcd that has held a cluster.
func (e *etcdData) check() error {
	for _, path := range []string{e.dir, e.member(), e.member("snap"), e.database()} {
		if _, err := os.Stat(path); err != nil {
			return errLost(path, err)
		}
	}
	if err := e.checkLogs(); err != nil && absent(e.member(restoredFile)) {
		return err
	}
	if err := e.checkDatabase(); err != nil {
		return errLost(e.database(), err)
	}
	return nil
}

func (e *etcdData) checkLogs() error {
	if _, err := os.Stat(e.member("wal")); err != nil {
		return errLost(e.member("wal"), err)
	}
	logs := e.logs()
	var sizes map[string]int64
	text, _ := os.ReadFile(e.member(logSizesFile))
	_ = json.Unmarshal(text, &sizes) // Without the sizes, less can be checked.
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		path := e.member("wal", name)
		position, present := slices.BinarySearch(logs, path)
		if !present && len(logs)-position < logsKept {
			return errLost(path, fs.ErrNotExist)
		}
	}
	if len(logs) == 0 {
		return errLost(e.member("wal", "*.wal"), fs.ErrNotExist)
	}
	for _, path := range logs {
		info, err := os.Stat(path)
		if err != nil {
			continue // etcd has just removed it.
		}
		// A starting etcd truncates its newest log for a moment, but never to zero bytes.
		least := max(sizes[info.Name()], 1)
		if info.Size() < least {
			return errLost(path, fmt.Errorf("it has been cut to %d bytes", info.Size()))
		}
	}
	return nil
}

// checkDatabase finds a file that is shorter than its own header says.
func (e *etcdData) checkDatabase() error {
	info, err := os.Stat(e.database())
	if err != nil {
		return err
	}
	cutShort := fmt.Errorf("it has been cut to %d bytes", info.Size())
	if info.Size() == 0 {
		return cutShort
	}
	if e.running { // etcd has locked the file.
		open := e.open[e.database()]
		if os.SameFile(open, info) && info.Size() < open.Size() {
			return cutShort
		}
		return nil
	}
	db, err := bbolt.Open(e.database(), privateFile, &bbolt.Options{ReadOnly: true, Timeout: time.Millisecond})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil // Some tool has it open.
	}
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // It was only read.
	return db.View(func(tx *bbolt.Tx) error {
		if info.Size() < tx.Size() {
			return cutShort
		}
		return nil
	})
}

// recordLogSizes writes logSizesFile. Call it only after check has passed, or it would record damage as normal.
func (e *etcdData) recordLogSizes() {
	if e.running && e.open == nil {
		return
	}
	sizes := map[string]int64{}
	for _, path := range e.logs() {
		if info, err := os.Stat(path); err == nil {
			sizes[info.Name()] = info.Size()
		}
	}
	if text, err := json.Marshal(sizes); err == nil && len(sizes) > 0 {
		_ = writeFile(e.member(logSizesFile), text) // A full disk is no reason to stop the cluster.
	}
}

// starting forgets the sizes until etcd is ready, because it shortens a log that ends in a torn write.
func (e *etcdData) starting() error {
	if err := os.Remove(e.member(logSizesFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	e.running, e.open, e.shrunk = true, nil, false
	return nil
}

// adopt moves a restored database into a folder that has no data yet.
func (e *etcdData) adopt(database string) error {
	if err := os.MkdirAll(e.member("snap"), privateDir); err != nil {
		return err
	}
	return cmp.Or(writeFile(e.member(restoredFile), nil), os.Rename(database, e.database()))
}

// becameReady is called before anything writes to etcd.
func (e *etcdData) becameReady() error {
	e.recordOpenFiles()
	return os.RemoveAll(e.member(restoredFile))
}

// recordOpenFiles remembers which files etcd writes to, so that replaced can tell when others take their place.
func (e *etcdData) recordOpenFiles() {
	e.open = map[string]fs.FileInfo{}
	paths := e.paths()
	for _, path := range paths[max(0, len(paths)-2):] { // The newest log, and the database.
		if info, err := os.Stat(path); err == nil {
			e.open[path] = info
		}
	}
}

func (e *etcdData) stopped() { e.running, e.open = false, nil }

// replaced reports whether etcd writes to a file that is no longer the one in the directory.
// What it writes there would be gone at its next start.
func (e *etcdData) replaced() bool {
	for path, open := range e.open {
		if found, err := os.Stat(path); err == nil && !os.SameFile(open, found) {
			return true
		}
	}
	return false
}
