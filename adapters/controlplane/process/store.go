package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

const recordFile = "controlplane.json"

// record is what a control plane was told to be. It is a stored format.
type record struct {
	// Owner is absent for the garden.
	Owner             owner                   `json:"shoot,omitzero"`
	KubernetesVersion string                  `json:"kubernetesVersion"`
	Ports             map[shoot.Component]int `json:"ports"`
}

type owner struct {
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	UID       object.UID `json:"uid"`
}

func ownerOf(id shoot.ControlPlaneID) owner {
	return owner{Namespace: id.Shoot.Namespace, Name: id.Shoot.Name, UID: id.UID}
}

func (o owner) key() object.Key { return object.Key{Namespace: o.Namespace, Name: o.Name} }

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
		if _, statErr := os.Stat(s.join(controlplane.DataDir)); errors.Is(statErr, fs.ErrNotExist) {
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

func (s store) plane(r record) controlplane.Plane {
	return controlplane.Plane{Name: filepath.Base(string(s)), Garden: r.Owner == owner{}, KubernetesVersion: r.KubernetesVersion, Ports: r.Ports}
}

// write stores the record along with the files that it calls for, and returns those.
func (s store) write(r record, now time.Time) (controlplane.Files, error) {
	files, err := s.roots(r, now)
	if err != nil {
		return nil, err
	}
	if files, err = s.plane(r).Complete(files, now); err != nil {
		return nil, fmt.Errorf("%s: %w", s.join(controlplane.FilesDir), err)
	}
	for name, content := range files {
		if err := writeFile(s.join(controlplane.FilesDir, name), content); err != nil {
			return nil, err
		}
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return nil, err
	}
	return files, writeFile(s.join(recordFile), append(text, '\n'))
}

// roots returns the stored files, or new ones for a control plane that has no record yet.
func (s store) roots(r record, now time.Time) (controlplane.Files, error) {
	if _, err := os.Stat(s.join(recordFile)); errors.Is(err, fs.ErrNotExist) {
		return s.plane(r).NewRoots(now)
	}
	entries, err := os.ReadDir(s.join(controlplane.FilesDir))
	files := controlplane.Files{}
	for i := 0; err == nil && i < len(entries); i++ {
		files[entries[i].Name()], err = os.ReadFile(s.join(controlplane.FilesDir, entries[i].Name()))
	}
	return files, err
}

// withPorts gives each component a port. One that only the control plane itself
// uses is replaced if it has been taken; the API server's is in kubeconfigs.
func (d *Directory) withPorts(r record) (record, error) {
	reserved := d.reservedPorts()
	ports := map[shoot.Component]int{}
	maps.Copy(ports, r.Ports)
	for _, port := range ports {
		reserved[port] = true
	}
	for _, component := range controlplane.Components() {
		if port := ports[component]; port != 0 && (component == shoot.APIServer || checkFree(port) == nil) {
			continue
		}
		port, err := freePort(reserved)
		if err != nil {
			return r, err
		}
		ports[component], reserved[port] = port, true
	}
	r.Ports = ports
	return r, nil
}

// reservedPorts are those of the directory's control planes, running or not.
func (d *Directory) reservedPorts() map[int]bool {
	reserved := map[int]bool{}
	for _, s := range append(d.shootStores(), store(d.join(gardenDir))) {
		r, _ := s.read() // A damaged record is reported when its control plane is restored.
		for _, port := range r.Ports {
			reserved[port] = true
		}
	}
	return reserved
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
