package process

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/order"
)

// A directory has one of these suffixes while it is being made or removed,
// so that a crash cannot leave half a control plane under its own name.
const (
	newSuffix     = ".new"
	removedSuffix = ".removed"
)

// store is the directory of one control plane. It writes keys only when it creates the
// directory, and writes nothing while keys or data are missing or damaged.
type store struct {
	path string

	mu     sync.Mutex
	record record
	// files are the last that were whole, or nil.
	files blueprint.Files
	etcd  etcdData
	// problem is what the last inspection found, and inspected what the files looked like before it.
	problem   error
	inspected fingerprint
}

// createStore fails if there is anything at the path.
func createStore(path string, r record) (*store, error) {
	draft := path + newSuffix
	if err := os.RemoveAll(draft); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(draft, blueprint.FilesDir), privateDir); err != nil {
		return nil, err
	}
	roots, err := r.plane(filepath.Base(path)).NewRoots(time.Now())
	if err != nil {
		return nil, err
	}
	for name, content := range roots {
		if err := writeFile(filepath.Join(draft, blueprint.FilesDir, name), content); err != nil {
			return nil, err
		}
	}
	if err := r.write(draft); err != nil {
		return nil, err
	}
	return newStore(path, r), os.Rename(draft, path)
}

func newStore(path string, r record) *store {
	return &store{path: path, record: r, etcd: etcdData{dir: filepath.Join(path, blueprint.DataDir)}}
}

func (s *store) name() string { return filepath.Base(s.path) }

func (s *store) join(names ...string) string {
	return filepath.Join(append([]string{s.path}, names...)...)
}

func (s *store) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// stored is what a store last found.
type stored struct {
	record  record
	files   blueprint.Files
	problem error
}

func (s *store) current() stored {
	defer s.lock()()
	return stored{s.record, s.files, s.problem}
}

// inspect checks keys and data and, if they are whole, brings every other file up to date.
func (s *store) inspect() error {
	defer s.lock()()
	return s.checkAndMend()
}

// inspectIfChanged costs little, so that it can be called for thousands of stores.
func (s *store) inspectIfChanged() error {
	defer s.lock()()
	if s.problem == nil && s.fingerprint() == s.inspected {
		return nil
	}
	return s.checkAndMend()
}

// edit changes the record. If that cannot be written it stays as it was, unless the damage is what keeps it
// from being written: a damaged control plane must be able to stop, and its record follows once it is whole.
func (s *store) edit(change func(*record)) error {
	defer s.lock()()
	s.inspected = s.fingerprint()
	files, damage := s.check()
	before := s.record
	change(&s.record)
	if damage != nil {
		s.problem = damage
		return nil
	}
	if s.problem = s.mend(files); s.problem != nil {
		s.record = before
	}
	return s.problem
}

func (s *store) checkAndMend() error {
	s.inspected = s.fingerprint()
	files, err := s.check()
	if err == nil {
		err = s.mend(files)
	}
	s.problem = err
	return err
}

// check returns the stored keys and certificates, unless something is lost that cannot be made again.
func (s *store) check() (blueprint.Files, error) {
	for _, dir := range []string{s.path, s.join(blueprint.FilesDir)} {
		if _, err := os.Stat(dir); err != nil {
			return nil, lost(dir, err)
		}
	}
	if err := s.checkOwner(); err != nil {
		return nil, err
	}
	s.record = s.record.withServedFile(s.path)
	if s.record.ServedAs != "" {
		if err := s.etcd.check(); err != nil {
			return nil, err
		}
	}
	return s.readFiles()
}

// checkOwner finds the backup of another control plane in the place of this one.
func (s *store) checkOwner() error {
	found, err := readRecord(s.path)
	if err == nil && found.Owner != s.record.Owner {
		return errForeign(s.path, found)
	}
	return nil // A record that cannot be read is written again.
}

func (s *store) readFiles() (blueprint.Files, error) {
	files := blueprint.Files{}
	for _, name := range s.record.plane(s.name()).Stored() {
		path := s.join(blueprint.FilesDir, name)
		switch content, err := os.ReadFile(path); {
		case err == nil:
			files[name] = content
		case !errors.Is(err, fs.ErrNotExist):
			return nil, lost(path, err)
		}
	}
	if err := files.CheckRoots(); err != nil {
		// The error begins with the file's name.
		return nil, fmt.Errorf("%s%c%w", s.join(blueprint.FilesDir), filepath.Separator, err)
	}
	return files, nil
}

// mend writes the record and whatever derives from the keys, where that is missing, damaged or out of date.
func (s *store) mend(found blueprint.Files) error {
	plane := s.record.plane(s.name())
	plane.RecallLeaves(found, s.files)
	files, err := plane.Complete(found, time.Now())
	if err != nil {
		return err
	}
	for name, content := range blueprint.WithoutRoots(files) {
		if err := writeFile(s.join(blueprint.FilesDir, name), content); err != nil {
			return err
		}
	}
	s.files = files
	if plane.Garden {
		if err := writeFile(s.join("..", kubeconfigFile), files[blueprint.AdminKubeconfig]); err != nil {
			return err
		}
	}
	s.etcd.noteLogs()
	return s.record.write(s.path)
}

// noteServed records that kube-apiserver is ready as a version. From now on etcd may hold users' data.
func (s *store) noteServed(version string) error {
	defer s.lock()()
	if _, err := s.check(); err != nil {
		return err
	}
	s.record.ServedAs = version
	s.etcd.noteLogs()
	return s.record.write(s.path)
}

// noteSettings records that all components are ready as ordered.
func (s *store) noteSettings(o order.Order) error {
	return s.edit(func(r *record) { r.ServedWith = o.Served() })
}

// remove destroys the control plane in a directory.
func remove(dir string) error {
	doomed := dir + removedSuffix
	if err := os.RemoveAll(doomed); err != nil {
		return err
	}
	if err := os.Rename(dir, doomed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(doomed)
}

// fingerprint changes when any file does that a control plane cannot do without.
type fingerprint string

func (s *store) fingerprint() fingerprint {
	paths := append(s.etcd.paths(), s.join(recordFile), s.join(servedFile))
	for _, name := range blueprint.Roots() {
		paths = append(paths, s.join(blueprint.FilesDir, name))
	}
	sum := sha256.New()
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			_, _ = fmt.Fprintln(sum, path, info.Size(), info.Mode(), info.ModTime().UnixNano()) // A hash takes every write.
		}
	}
	return fingerprint(sum.Sum(nil))
}
