package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	recordFile = "controlplane.json"
	// servedFile repeats the record's ServedAs. While either is there, etcd is known to hold a cluster.
	servedFile = "served-as"
)

// record is the desired state of a control plane, and what is known of its data. It is a stored format.
type record struct {
	desired.Spec
	Ports map[shoot.Component]int `json:"ports"`
	// ServedAs is the version as which kube-apiserver was last ready, or empty if it never was.
	ServedAs   string          `json:"servedAs,omitempty"`
	ServedWith *desired.Served `json:"servedWith,omitempty"`

	// options are the directory's, from when the control plane is hosted.
	options Options
}

// errLost describes a file or folder that could not be read, and the cure.
func errLost(path string, cause error) error {
	if errors.Is(cause, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing; restore it from a backup", path)
	}
	return fmt.Errorf("%s is damaged (%w); restore it from a backup", path, cause)
}

// errForeign describes a folder that holds another cluster than the expected one.
func errForeign(dir string, found record) error {
	return fmt.Errorf("%s holds another cluster (UID %q); move it away, and restore this cluster's own from a backup",
		dir, found.Owner.UID)
}

// absent is false for a path that cannot be looked at, which may well exist.
func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// readRecord reads the record of the control plane in a directory.
func readRecord(dir string) (record, error) {
	if absent(dir) {
		return record{}, errLost(dir, fs.ErrNotExist)
	}
	var r record
	path := filepath.Join(dir, recordFile)
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err == nil && (r.KubernetesVersion == "" || r.Ports[shoot.APIServer] == 0) {
		err = errors.New("it has no version or no port")
	}
	if err != nil {
		return record{}, errLost(path, err)
	}
	return r.withServedFile(dir), nil
}

// withServedFile takes ServedAs from servedFile if it can, because earlier releases wrote only that file.
func (r record) withServedFile(dir string) record {
	text, _ := os.ReadFile(filepath.Join(dir, servedFile)) // Without it, the record counts.
	servedAs := strings.TrimSpace(string(text))
	if _, err := version.ParseSemantic(servedAs); err != nil {
		return r
	}
	if r.ServedAs == "" && r.ServedWith == nil {
		r.ServedWith = r.Served() // Those releases did not store which settings had served.
	}
	r.ServedAs = servedAs
	return r
}

// write stores servedFile after the record. So if that file has a version and the record has none, an earlier release
// wrote it.
func (r record) write(dir string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, recordFile), append(text, '\n')); err != nil {
		return err
	}
	if r.ServedAs == "" {
		return nil
	}
	return writeFile(filepath.Join(dir, servedFile), []byte(r.ServedAs+"\n"))
}
