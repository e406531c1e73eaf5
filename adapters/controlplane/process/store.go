package process

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/wake"
)

// A directory has one of these suffixes while it is being made or removed,
// so that a crash cannot leave half a control plane under its own name.
const (
	newSuffix     = ".new"
	removedSuffix = ".removed"
	// replacedSuffix is on the old directory of a restore, until the new one is in its place.
	replacedSuffix = ".replaced"
)

// store is the directory of one control plane. It writes keys only when it creates the directory or
// rotates them, and writes nothing while keys or data are missing or damaged.
type store struct {
	path string
	// listener is set while requests to the hibernated control plane are awaited.
	listener atomic.Pointer[wake.Listener]

	mu     sync.Mutex
	record record
	// files are the last that were intact, or nil.
	files certificates.Files
	// derived is what files were last completed for.
	derived derivation
	etcd    etcdData
	// problem is what the last inspection found, and inspected what the files looked like before it.
	problem   error
	inspected fingerprint
	// retired is true once the path may be another store's.
	retired bool
}

// derivation is a control plane's settings, and the minute in which its certificates were checked.
type derivation struct {
	plane  components.Plane
	minute int64
}

// createStore fails if there is anything at the path.
func createStore(path string, r record) (*store, error) {
	roots, err := certificates.NewRoots(filepath.Base(path), time.Now())
	if err != nil {
		return nil, err
	}
	draft, err := draftStore(path, r, roots)
	if err != nil {
		return nil, err
	}
	return newStore(path, r), os.Rename(draft, path)
}

// draftStore returns a folder that becomes a control plane's when it is renamed to the path.
func draftStore(path string, r record, roots certificates.Files) (draft string, err error) {
	draft = path + newSuffix
	if err := os.RemoveAll(draft); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Join(draft, components.FilesDir), privateDir); err != nil {
		return "", err
	}
	for name, content := range roots {
		if err := writeFile(filepath.Join(draft, components.FilesDir, name), content); err != nil {
			return "", err
		}
	}
	return draft, r.write(draft)
}

func newStore(path string, r record) *store {
	return &store{path: path, record: r, etcd: etcdData{dir: filepath.Join(path, components.DataDir)}}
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
	files   certificates.Files
	problem error
}

func (s *store) current() stored {
	defer s.lock()()
	return stored{s.record, s.files, s.problem}
}

// inspect checks keys and data and, if they are intact, brings every other file up to date.
func (s *store) inspect() error {
	defer s.lock()()
	return s.checkAndWrite()
}

// inspectIfChanged costs little, so that it can be called for thousands of stores.
func (s *store) inspectIfChanged() error {
	defer s.lock()()
	if s.retired || s.problem == nil && s.fingerprint() == s.inspected {
		return nil
	}
	return s.checkAndWrite()
}

// retire ends the store's own activity. The poller may still hold it, and must write nothing more.
func (s *store) retire() {
	s.stopListening()
	defer s.lock()()
	s.retired = true
}

// edit changes the record and writes it. If the write fails, the change is undone. In a damaged store the change is
// kept in memory, and written after the repair, because a damaged control plane must be able to stop.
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
	s.problem = s.writeDerived(files)
	if s.problem != nil {
		s.record = before
	}
	return s.problem
}

func (s *store) checkAndWrite() error {
	s.inspected = s.fingerprint()
	files, err := s.check()
	if err == nil {
		err = s.writeDerived(files)
	}
	s.problem = err
	return err
}

// check returns the stored keys and certificates, unless something is lost that cannot be made again.
func (s *store) check() (certificates.Files, error) {
	for _, dir := range []string{s.path, s.join(components.FilesDir)} {
		if _, err := os.Stat(dir); err != nil {
			return nil, errLost(dir, err)
		}
	}
	if err := s.checkOwner(); err != nil {
		return nil, err
	}
	if err := s.replayJournal(); err != nil {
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

func (s *store) readFiles() (certificates.Files, error) {
	files := certificates.Files{}
	for _, name := range s.record.plane(s.path).Stored() {
		path := s.join(components.FilesDir, name)
		content, err := os.ReadFile(path)
		switch {
		case err == nil:
			files[name] = content
		case !errors.Is(err, fs.ErrNotExist):
			return nil, errLost(path, err)
		}
	}
	if s.hasUnchanged(files, certificates.Roots()) {
		return files, nil
	}
	if err := files.CheckRoots(); err != nil {
		// The error begins with the file's name.
		return nil, fmt.Errorf("%s%c%w", s.join(components.FilesDir), filepath.Separator, err)
	}
	return files, nil
}

// hasUnchanged reports whether the named files are as when they were last intact.
func (s *store) hasUnchanged(found certificates.Files, names []string) bool {
	differs := func(name string) bool { return !bytes.Equal(found[name], s.files[name]) }
	return s.files != nil && !slices.ContainsFunc(names, differs)
}

// complete parses unchanged files only once a minute, because that is most of what an idle control plane costs.
func (s *store) complete(wanted derivation, found certificates.Files) (certificates.Files, error) {
	if reflect.DeepEqual(wanted, s.derived) && s.hasUnchanged(found, wanted.plane.Stored()) {
		return s.files, nil
	}
	found.RestoreLeaves(wanted.plane.Leaves(), s.files)
	return wanted.plane.Complete(found, time.Now())
}

// writeDerived writes the record and every file that derives from the roots, unless they are up to date.
func (s *store) writeDerived(found certificates.Files) error {
	plane := s.record.plane(s.path)
	wanted := derivation{plane: plane, minute: time.Now().Unix() / 60}
	files, err := s.complete(wanted, found)
	if err != nil {
		return err
	}
	for name, content := range files.WithoutRoots() {
		if err := writeFile(s.join(components.FilesDir, name), content); err != nil {
			return err
		}
	}
	s.files, s.derived = files, wanted
	if plane.Garden {
		if err := writeFile(s.join("..", kubeconfigFile), files[components.AdminKubeconfig]); err != nil {
			return err
		}
	}
	s.etcd.recordLogSizes()
	return s.record.write(s.path)
}

// recordServedAs records that kube-apiserver is ready as a version. From now on etcd may hold users' data.
func (s *store) recordServedAs(version string) error {
	defer s.lock()()
	if _, err := s.check(); err != nil {
		return err
	}
	s.record.ServedAs = version
	s.etcd.recordLogSizes()
	return s.record.write(s.path)
}

// recordSettings records that all components are ready with the spec's settings.
func (s *store) recordSettings(spec desired.Spec) error {
	return s.edit(func(r *record) { r.ServedWith = spec.Served() })
}

// remove destroys the control plane in a directory.
func remove(dir string) error {
	renamed := dir + removedSuffix
	if err := os.RemoveAll(renamed); err != nil {
		return err
	}
	if err := os.Rename(dir, renamed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(renamed)
}

// fingerprint sums up the sizes, modes and times of the files that cannot be made again, and of the record.
type fingerprint string

func (s *store) fingerprint() fingerprint {
	paths := append(s.etcd.paths(), s.join(recordFile), s.join(servedFile))
	for _, name := range certificates.Roots() {
		paths = append(paths, s.join(components.FilesDir, name))
	}
	sum := sha256.New()
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			// Writing to a hash never fails.
			_, _ = fmt.Fprintln(sum, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return fingerprint(sum.Sum(nil))
}
