package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Remove implements ports.ControlPlanes.
func (h *Host) Remove(_ context.Context, id shoot.ControlPlaneID) error {
	if desired.CheckName(id.Name) != nil {
		return nil // Ensure refuses such a name, so nothing has been stored under it.
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.find(id)
	switch {
	case p == nil:
		return h.removeUnhosted(id)
	case p.removeErr != nil:
		err := p.removeErr
		p.removeErr = nil
		return err
	case !p.removing:
		p.removing = true
		h.stopping.Go(func() { h.removeHosted(id, p) })
	}
	return nil
}

func (h *Host) removeUnhosted(id shoot.ControlPlaneID) error {
	if h.hosted[id.Name] != nil { // It belongs to another Shoot of the same name.
		return nil
	}
	if h.findUnusable(id) != nil {
		delete(h.unusable, id.Name)
	}
	return h.destroy(id)
}

func (h *Host) removeHosted(id shoot.ControlPlaneID, p *hosted) {
	defer h.notifyStopped(id.Shoot)
	p.plane.stop()
	err := h.destroy(id)
	h.mu.Lock()
	defer h.mu.Unlock()
	p.removing, p.removeErr = false, err
	if err == nil {
		h.forget(id.Name)
	}
}

// destroy removes a folder only if its record proves that it is the Shoot's, because nobody has confirmed the deletion
// of any other cluster.
func (h *Host) destroy(id shoot.ControlPlaneID) error {
	path := h.pathOf(id.Name)
	if err := settleReplaced(path); err != nil { // The next start would put what a restore has left in its place.
		return err
	}
	r, err := readRecord(path)
	switch {
	case absent(path):
		return os.RemoveAll(path + removedSuffix)
	case err != nil:
		return h.moveToOrphans(id.Name, r)
	case r.Owner.UID != id.UID:
		return nil
	}
	if err := remove(path); err != nil {
		return err
	}
	h.dir.ports.release(r.Ports)
	return nil
}

// retireEarlier frees a name for a new Shoot. An earlier Shoot of that name may have vanished without a deletion; its
// control plane is stopped, and its data is kept.
func (h *Host) retireEarlier(name shoot.TechnicalID, earlier record) error {
	if p := h.hosted[name]; p != nil {
		if p.removing {
			return errors.New("an earlier control plane of this name is still being removed")
		}
		p.plane.stop()
		h.forget(name)
	}
	if absent(h.pathOf(name)) {
		return nil
	}
	return h.moveToOrphans(name, earlier)
}

// moveToOrphans keeps a folder in orphansDir, for the operator to restore or delete.
func (h *Host) moveToOrphans(name shoot.TechnicalID, r record) error {
	owner := string(r.Owner.UID)
	if desired.CheckName(shoot.TechnicalID(owner)) != nil {
		owner = "unknown-" + rand.Text()[:8]
	}
	kept := h.dir.join(orphansDir, fmt.Sprintf("%s-%s", name, owner))
	if !absent(kept) {
		kept += "-" + rand.Text()[:8]
	}
	if err := os.MkdirAll(filepath.Dir(kept), privateDir); err != nil {
		return err
	}
	h.log.Warn("Keeping data whose deletion nobody has confirmed", "shoot", r.Owner.Key(), "directory", kept)
	return os.Rename(h.pathOf(name), kept)
}

func (h *Host) forget(name shoot.TechnicalID) {
	if p := h.hosted[name]; p != nil {
		p.store.retire()
	}
	delete(h.hosted, name)
	delete(h.awake, name)
	h.routes.Delete(name)
}
