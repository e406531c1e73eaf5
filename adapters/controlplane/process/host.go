package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/order"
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
	subscribers order.Subscribers
	limit       int
	starting    chan struct{}
	// stopping counts the planes that are being stopped in the background.
	stopping sync.WaitGroup

	mu     sync.Mutex
	hosted map[shoot.TechnicalID]*hosted
	// waiting are the Shoots that have been told that there is no room.
	waiting map[object.Key]bool
}

type hosted struct {
	record record
	plane  *plane
	// removing is true from Remove until the data is gone or removeErr is set.
	removing  bool
	removeErr error
}

// NewHost returns the host of the Shoots in a directory. It starts no control plane while limit of them run.
func NewHost(dir *Directory, limit int, log *slog.Logger) *Host {
	return &Host{
		dir: dir, limit: limit, log: log, waiting: map[object.Key]bool{}, hosted: map[shoot.TechnicalID]*hosted{},
		starting: make(chan struct{}, runtime.GOMAXPROCS(0)),
	}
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
	if _, err := controlplane.NextVersion(r.KubernetesVersion, ""); err != nil {
		return err
	}
	return h.launch(s, r, nil)
}

// Stop stops every control plane and keeps its data.
func (h *Host) Stop() {
	h.stopping.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.hosted {
		h.stopping.Go(p.plane.stop)
	}
	h.stopping.Wait()
	clear(h.hosted)
}

// Ensure implements ports.ControlPlanes.
func (h *Host) Ensure(_ context.Context, spec shoot.ControlPlaneSpec) error {
	s, err := h.storeOf(spec.ID)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	current := h.find(spec.ID)
	stored, err := h.recordFor(s, spec, current)
	if err != nil {
		return err
	}
	wanted, err := stored.follow(spec, s)
	switch {
	case err != nil:
		return err
	case !wanted.Hibernated && h.noRoom(spec.ID) != "":
		return shoot.ErrNoRoom
	case current != nil && reflect.DeepEqual(wanted, current.record):
		return nil
	}
	return h.launch(s, wanted, current)
}

// recordFor returns what is stored for the spec's Shoot; a record without ports if it is new.
func (h *Host) recordFor(s store, spec shoot.ControlPlaneSpec, current *hosted) (record, error) {
	if current != nil {
		return current.record, nil
	}
	r, err := s.read()
	switch ours := r.Owner.UID == spec.ID.UID; {
	case err != nil || ours:
		return r, err
	case spec.Established:
		return r, fmt.Errorf("the cluster's data in %s is missing; restore it from a backup, or delete the Shoot", s)
	case r.Ports != nil:
		return record{}, h.setAside(spec.ID.Name, s, r)
	}
	return r, nil
}

// launch stores the record and runs it, after stopping what ran before if that differs.
func (h *Host) launch(s store, r record, before *hosted) (err error) {
	if before == nil || before.plane.idle() {
		if r, err = h.dir.withPorts(r); err != nil {
			return err
		}
	}
	files, err := s.write(r, time.Now())
	if err != nil {
		return err
	}
	if before != nil && before.record.Hibernated == r.Hibernated && before.plane.settings.SameAs(s.plane(r)) {
		before.record = r
		return nil
	}
	p := newPlane(h.dir, s, r, files, h.log, func() { h.subscribers.Notify(r.Owner.Key()) })
	if p.starting = h.starting; before != nil {
		stopped := make(chan struct{})
		p.clear = stopped
		h.stopping.Go(func() {
			before.plane.stop()
			close(stopped)
			h.announceRoom(r.Owner.Key())
		})
	}
	if !r.Hibernated {
		p.log.Info("Starting a control plane", "kubernetes", r.KubernetesVersion)
		p.start(shoot.Components()...)
	}
	h.hosted[shoot.TechnicalID(p.settings.Name)] = &hosted{record: r, plane: p}
	return nil
}

// noRoom says why a control plane that is not running could not start.
func (h *Host) noRoom(id shoot.ControlPlaneID) string {
	running := 0
	for _, p := range h.hosted {
		if !p.plane.idle() {
			running++
		}
	}
	if p := h.find(id); running < h.limit || p != nil && !p.plane.idle() {
		delete(h.waiting, id.Shoot)
		return ""
	}
	h.waiting[id.Shoot] = true
	return fmt.Sprintf("it runs its limit of %d control planes", h.limit)
}

// announceRoom tells a Shoot that its processes have ended, and those that wait for room.
func (h *Host) announceRoom(stopped object.Key) {
	h.mu.Lock()
	keys := append(slices.Collect(maps.Keys(h.waiting)), stopped)
	clear(h.waiting)
	h.mu.Unlock()
	for _, key := range keys {
		h.subscribers.Notify(key)
	}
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
	h.log.Warn("Keeping the data of a Shoot that vanished without a deletion", "shoot", r.Owner.Key(), "directory", kept)
	return os.Rename(string(s), kept)
}

// Observe implements ports.ControlPlanes.
func (h *Host) Observe(_ context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.find(id)
	if p == nil {
		return shoot.ControlPlane{NoRoom: h.noRoom(id)}, nil
	}
	ready, _ := p.plane.observe()
	files, _ := p.plane.currentFiles()
	return shoot.ControlPlane{
		Exists: true, Running: !p.plane.idle(), NoRoom: h.noRoom(id), KubernetesVersion: p.record.KubernetesVersion,
		Components: ready, Access: p.plane.settings.Access(files), Expiry: files.Expiry(),
	}, nil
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
		h.stopping.Go(func() { h.remove(id, p) })
	}
	return nil
}

func (h *Host) remove(id shoot.ControlPlaneID, p *hosted) {
	defer h.announceRoom(id.Shoot)
	p.plane.stop()
	err := p.plane.store.remove()
	h.mu.Lock()
	defer h.mu.Unlock()
	if p.removing, p.removeErr = false, err; err == nil {
		delete(h.hosted, id.Name)
	}
}

// Subscribe implements ports.ControlPlanes.
func (h *Host) Subscribe(ctx context.Context, changed func(object.Key)) {
	h.subscribers.Add(ctx, changed)
}

func (h *Host) find(id shoot.ControlPlaneID) *hosted {
	if p := h.hosted[id.Name]; p != nil && p.record.Owner.UID == id.UID {
		return p
	}
	return nil
}

func (h *Host) storeOf(id shoot.ControlPlaneID) (store, error) {
	if err := order.CheckName(id.Name); err != nil {
		return "", err
	}
	return store(h.dir.join(shootsDir, string(id.Name))), nil
}
