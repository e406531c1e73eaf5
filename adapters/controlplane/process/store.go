package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
)

const (
	recordFile = "controlplane.json"
	// provenFile holds the version as which kube-apiserver was last ready.
	provenFile = "served-as"
)

// store is the directory of one control plane.
type store string

func (s store) join(names ...string) string {
	return filepath.Join(append([]string{string(s)}, names...)...)
}

// read returns a record without ports if there is none. It is the last file
// that a new control plane gets, so such a one has never run.
func (s store) read() (record, error) {
	var r record
	text, err := os.ReadFile(s.join(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		if _, statErr := os.Stat(s.join(blueprint.DataDir)); errors.Is(statErr, fs.ErrNotExist) {
			return r, nil
		}
	}
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return r, fmt.Errorf("%s is missing or damaged; restore it from a backup: %w", s.join(recordFile), err)
	}
	return r, nil
}

func (s store) plane(r record) blueprint.Plane {
	plane := r.Plane(filepath.Base(string(s)))
	plane.Ports = r.Ports
	return plane
}

// write stores the record along with the files that it calls for, and returns those.
func (s store) write(r record, now time.Time) (blueprint.Files, error) {
	var files blueprint.Files
	var err error
	if _, statErr := os.Stat(s.join(recordFile)); errors.Is(statErr, fs.ErrNotExist) {
		files, err = s.plane(r).NewRoots(now)
	} else {
		files, err = s.readFiles()
	}
	if err == nil {
		files, err = s.complete(s.plane(r), files, now)
	}
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return nil, err
	}
	return files, writeFile(s.join(recordFile), append(text, '\n'))
}

// renew replaces the certificates that are due, and returns all files.
func (s store) renew(p blueprint.Plane, now time.Time) (blueprint.Files, error) {
	files, err := s.readFiles()
	if err != nil {
		return nil, err
	}
	return s.complete(p, files, now)
}

func (s store) complete(p blueprint.Plane, files blueprint.Files, now time.Time) (blueprint.Files, error) {
	files, err := p.Complete(files, now)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.join(blueprint.FilesDir), err)
	}
	for name, content := range files {
		if err := writeFile(s.join(blueprint.FilesDir, name), content); err != nil {
			return nil, err
		}
	}
	if p.Garden {
		return files, writeFile(s.join("..", kubeconfigFile), files[blueprint.AdminKubeconfig])
	}
	return files, nil
}

func (s store) readFiles() (blueprint.Files, error) {
	entries, err := os.ReadDir(s.join(blueprint.FilesDir))
	files := blueprint.Files{}
	for _, entry := range entries {
		// A name with a dot is a write in progress, or a file manager's own.
		if name := entry.Name(); err == nil && !strings.HasPrefix(name, ".") {
			files[name], err = os.ReadFile(s.join(blueprint.FilesDir, name))
		}
	}
	return files, err
}

func (s store) prove(version string) error {
	return writeFile(s.join(provenFile), []byte(version+"\n"))
}

// proven is empty for a control plane that has never served.
func (s store) proven() string {
	text, _ := os.ReadFile(s.join(provenFile)) // It is absent until then.
	return strings.TrimSpace(string(text))
}

// checkData keeps etcd from starting afresh where a cluster has been.
func (s store) checkData() error {
	if s.proven() == "" {
		return nil
	}
	for _, part := range []string{"snap", "wal"} {
		if entries, _ := os.ReadDir(s.join(blueprint.DataDir, "member", part)); len(entries) == 0 {
			return fmt.Errorf("the cluster's data in %s is missing; restore it from a backup", s.join(blueprint.DataDir))
		}
	}
	return nil
}

func (d *Directory) shootStores() []store {
	entries, _ := os.ReadDir(d.join(shootsDir)) // It appears with the first Shoot.
	var stores []store
	for _, entry := range entries {
		if entry.IsDir() {
			stores = append(stores, store(d.join(shootsDir, entry.Name())))
		}
	}
	return stores
}

func (s store) remove() error {
	doomed := string(s) + removedSuffix
	if err := os.RemoveAll(doomed); err != nil {
		return err
	}
	if err := os.Rename(string(s), doomed); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.RemoveAll(doomed)
}
