package process

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/shoot"
)

// journalFile has the roots that a rotation is writing. A certificate and its key are two files, and a crash between
// them would leave neither usable. It is a stored format.
const journalFile = "new-keys.json"

// RotateKeys implements ports.KeyRotator.
func (h *Host) RotateKeys(_ context.Context, id shoot.ControlPlaneID, change rotation.Change) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.find(id)
	if p == nil || p.removing || p.store.current().record.Hibernated {
		return "", errors.New("the control plane does not run")
	}
	if err := p.plane.rotate(change); err != nil {
		return "", err
	}
	return p.plane.pendingRestart(), nil
}

// LastRotation returns the ID of the garden's newest CAs, and whether older ones are still accepted.
func (g *Garden) LastRotation() (id rotation.ID, open bool) {
	return g.plane.store.current().files.LastRotation()
}

// Access returns the garden's address and CAs.
func (g *Garden) Access() shoot.Access { return g.plane.config.Access(g.plane.store.current().files) }

// RotateKeys takes the garden's keys to a stage. The components that run and read them restart.
func (g *Garden) RotateKeys(change rotation.Change) error { return g.plane.rotate(change) }

func (p *plane) rotate(change rotation.Change) error {
	if err := p.store.rotate(change); err != nil {
		return err
	}
	p.restartOutdated()
	return nil
}

// pendingRestart names a component that is not ready with the present files, or returns "".
func (p *plane) pendingRestart() string {
	files := p.store.current().files
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.config.Components() {
		running, runs := p.processes[c.Name]
		if !runs || !p.ready[c.Name].Ready || running.isOutdated(files) {
			return fmt.Sprintf("%s is restarting", c.Name)
		}
	}
	return ""
}

func (s *store) rotate(change rotation.Change) error {
	defer s.lock()()
	files, err := s.check()
	if err != nil {
		return err
	}
	rotated, err := files.Rotated(s.name(), change, time.Now())
	if err != nil {
		return err
	}
	changed := certificates.Files{}
	for _, name := range certificates.Roots() {
		if !bytes.Equal(rotated[name], files[name]) {
			changed[name] = rotated[name]
		}
	}
	if len(changed) > 0 {
		text, _ := json.Marshal(changed) // It cannot fail.
		if err := writeFile(s.join(components.FilesDir, journalFile), text); err != nil {
			return err
		}
	}
	return s.checkAndWrite()
}

// replayJournal writes the roots of a rotation, if any are waiting.
func (s *store) replayJournal() error {
	path := s.join(components.FilesDir, journalFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var changed certificates.Files
	if err == nil {
		err = json.Unmarshal(text, &changed)
	}
	if err != nil {
		return errLost(path, err)
	}
	for _, name := range certificates.Roots() { // Only names that we know become paths.
		if content, isChanged := changed[name]; isChanged {
			if err := writeFile(s.join(components.FilesDir, name), content); err != nil {
				return err
			}
		}
	}
	return os.Remove(path)
}
