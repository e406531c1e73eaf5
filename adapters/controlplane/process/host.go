package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// A directory gets this suffix before it is removed, so that a crash cannot
// leave half a control plane to be restored.
const removedSuffix = ".removed"

// Host implements ports.ControlPlanes with child processes.
type Host struct {
	dir         *Directory
	log         *slog.Logger
	subscribers subscribers
	removals    sync.WaitGroup

	mu     sync.Mutex
	hosted map[shoot.TechnicalID]*hosted
}

type hosted struct {
	record record
	plane  *plane
	// removing is true from Remove until the data is gone or removeErr is set.
	removing  bool
	removeErr error
}

// NewHost returns the host of the Shoots in a directory.
func NewHost(dir *Directory, log *slog.Logger) *Host {
	return &Host{dir: dir, log: log, hosted: map[shoot.TechnicalID]*hosted{}}
}

// Restore starts the stored control planes, as a kubelet would its pods. One
// that is damaged holds up no other; Ensure reports it to its Shoot.
func (h *Host) Restore() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.dir.shootStores() {
		if err := h.restore(s); err != nil {
			h.log.Error("Could not restore a control plane", "directory", s, "error", err)
		}
	}
}

func (h *Host) restore(s store) error {
	if filepath.Ext(string(s)) == removedSuffix {
		return os.RemoveAll(string(s))
	}
	r, err := s.read()
	if err != nil || r.Ports == nil {
		return err
	}
	return h.launch(s, r)
}

// Stop stops every control plane and keeps its data.
func (h *Host) Stop() {
	h.removals.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	var stopping sync.WaitGroup
	for _, p := range h.hosted {
		stopping.Go(p.plane.stop)
	}
	stopping.Wait()
	clear(h.hosted)
}

// Ensure implements ports.ControlPlanes.
func (h *Host) Ensure(_ context.Context, spec shoot.ControlPlaneSpec) error {
	s, err := h.storeOf(spec.ID)
	if err != nil {
		return err
	}
	if err := controlplane.CheckVersion(spec.KubernetesVersion); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.find(spec.ID); p != nil {
		return nil
	}
	r, err := s.read()
	if err != nil {
		return err
	}
	if r.Ports != nil && r.Owner.UID != spec.ID.UID {
		if err := h.setAside(spec.ID.Name, s, r); err != nil {
			return err
		}
		r = record{}
	}
	r.Owner, r.KubernetesVersion = ownerOf(spec.ID), spec.KubernetesVersion
	return h.launch(s, r)
}

func (h *Host) launch(s store, r record) error {
	r, err := h.dir.withPorts(r)
	if err != nil {
		return err
	}
	files, err := s.write(r, time.Now())
	if err != nil {
		return err
	}
	p := newPlane(h.dir, s, r, files, func() { h.subscribers.notify(r.Owner.key()) })
	if err := p.start(controlplane.Components()...); err != nil {
		p.stop()
		return err
	}
	h.hosted[shoot.TechnicalID(p.settings.Name)] = &hosted{record: r, plane: p}
	return nil
}

// setAside makes way for a new Shoot when an earlier one of its name vanished
// without a deletion. Nobody confirmed the loss of that one's data, so it is kept.
func (h *Host) setAside(name shoot.TechnicalID, s store, r record) error {
	if p := h.hosted[name]; p != nil {
		if p.removing {
			return errors.New("an earlier control plane of this name is still being removed")
		}
		p.plane.stop()
		delete(h.hosted, name)
	}
	kept := h.dir.join(orphansDir, fmt.Sprintf("%s-%s", name, r.Owner.UID))
	if err := os.MkdirAll(filepath.Dir(kept), privateDir); err != nil {
		return err
	}
	h.log.Warn("Keeping the data of a Shoot that vanished without a deletion", "shoot", r.Owner.key(), "directory", kept)
	return os.Rename(string(s), kept)
}

// Observe implements ports.ControlPlanes.
func (h *Host) Observe(_ context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.find(id)
	if p == nil {
		return shoot.ControlPlane{}, nil
	}
	health, _ := p.plane.observe()
	return shoot.ControlPlane{Exists: true, Components: health, Access: p.plane.settings.Access(p.plane.files)}, nil
}

// Remove implements ports.ControlPlanes.
func (h *Host) Remove(_ context.Context, id shoot.ControlPlaneID) error {
	s, err := h.storeOf(id)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch p := h.find(id); {
	case p == nil:
		// It may be stored without running, because it is damaged.
		if r, _ := s.read(); r.Owner.UID != "" && r.Owner.UID != id.UID {
			return nil
		}
		return s.remove()
	case p.removeErr != nil:
		err, p.removeErr = p.removeErr, nil
		return err
	case !p.removing:
		p.removing = true
		h.removals.Go(func() { h.remove(id, p) })
	}
	return nil
}

func (h *Host) remove(id shoot.ControlPlaneID, p *hosted) {
	defer h.subscribers.notify(id.Shoot)
	p.plane.stop()
	err := p.plane.store.remove()
	h.mu.Lock()
	defer h.mu.Unlock()
	if p.removing, p.removeErr = false, err; err == nil {
		delete(h.hosted, id.Name)
	}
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

// Subscribe implements ports.ControlPlanes.
func (h *Host) Subscribe(ctx context.Context, changed func(object.Key)) {
	h.subscribers.add(ctx, changed)
}

func (h *Host) find(id shoot.ControlPlaneID) *hosted {
	if p := h.hosted[id.Name]; p != nil && p.record.Owner.UID == id.UID {
		return p
	}
	return nil
}

// storeOf makes sure that a name from the API cannot act as a path.
func (h *Host) storeOf(id shoot.ControlPlaneID) (store, error) {
	if problems := validation.IsDNS1123Label(string(id.Name)); len(problems) > 0 {
		return "", shoot.Misconfigured("the technical ID %q is not a DNS label: %s", id.Name, problems[0])
	}
	return store(h.dir.join(shootsDir, string(id.Name))), nil
}
