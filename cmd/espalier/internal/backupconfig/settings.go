package backupconfig

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/espalier-project/espalier/domain/backup"
)

const settingsFile = "backup.json"

// Settings are what the directory of `up` remembers, so that a start without the flags does not end its backups.
// They are a stored format.
type Settings struct {
	URL       string            `json:"url,omitempty"`
	KeyFile   string            `json:"keyFile,omitempty"`
	Retention map[string]string `json:"retention,omitempty"`
	// ID and Epoch tell this garden from others that have used the store.
	ID    string `json:"id"`
	Epoch int    `json:"epoch,omitempty"`
	// RestoredFrom and RestoredTo are written before a restore begins, so that the next start can finish it.
	RestoredFrom string    `json:"restoredFrom,omitempty"`
	RestoredTo   time.Time `json:"restoredTo,omitzero"`

	dir string
}

// Load returns empty settings for a directory that has none.
func Load(dir string) (Settings, error) {
	s := Settings{ID: rand.Text(), dir: dir}
	text, err := os.ReadFile(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	if err != nil {
		return s, fmt.Errorf("%s is damaged (%w); remove it, and give --backup a new store", s.path(), err)
	}
	return s, nil
}

func (s Settings) path() string { return filepath.Join(s.dir, settingsFile) }

// Save writes nothing for a garden that has never had anything to do with backups.
func (s Settings) Save() error {
	if _, err := os.Stat(s.path()); err != nil && s.URL+s.RestoredFrom == "" {
		return nil // There is no file to bring up to date.
	}
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.path(), append(text, '\n'), 0o600, renameio.WithTempDir(s.dir))
}

// Forget removes the settings of a restore that has failed, so that the directory is empty again.
func (s Settings) Forget() error { return os.RemoveAll(s.path()) }

// Copy is the garden's identity in its store. A copy of the directory has another, and so does not write to the store
// beside the original.
func (s Settings) Copy() backup.Copy {
	dir, err := filepath.EvalSymlinks(s.dir)
	if err != nil {
		dir = s.dir
	}
	sum := sha256.Sum256([]byte(s.ID + dir))
	return backup.Copy{Epoch: s.Epoch, Holder: fmt.Sprintf("%x", sum[:8])}
}

// Check refuses a key that would be lost with what it is to bring back, or that would lie beside what it protects.
func (s Settings) Check() error {
	store := directoryOf(s.URL)
	switch {
	case s.URL == "":
		return nil
	case store != "" && isInside(store, s.dir):
		return fmt.Errorf("the store %s would be lost with the garden's directory; choose one outside of that", store)
	case store != "" && isInside(s.KeyFile, store):
		return fmt.Errorf("the backup key %s is in the store that it protects; keep it elsewhere", s.KeyFile)
	case isInside(s.KeyFile, s.dir):
		return fmt.Errorf("the backup key %s would be lost with the garden's directory; keep it elsewhere", s.KeyFile)
	}
	return nil
}
