package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/order"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Host implements ports.ControlPlanes with child processes.
type Host struct {
	dir         *Directory
	log         *slog.Logger
	subscribers order.Subscribers
	limit       int
	starting    chan struct{}
	// stopping counts the planes that are being stopped in the background.
	stopping   sync.WaitGroup
	patrolling sync.WaitGroup

	mu       sync.Mutex
	hosted   map[shoot.TechnicalID]*hosted
	unopened map[shoot.TechnicalID]*unopened
	// awake has the planes that may be running, so that counting those does not take a look at every sleeper.
	awake map[shoot.TechnicalID]*plane
	// waiting are the Shoots that have been told that there is no room.
	waiting   map[object.Key]bool
	endPatrol context.CancelFunc
}

type hosted struct {
	owner order.Owner
	store *store
	plane *plane
	// removing is true from Remove until the data is gone or removeErr is set.
	removing  bool
	removeErr error
}

// NewHost returns the host of the Shoots in a directory. It starts no control plane while limit of them run.
func NewHost(dir *Directory, limit int, log *slog.Logger) *Host {
	return &Host{
		dir: dir, limit: limit, log: log, starting: make(chan struct{}, runtime.GOMAXPROCS(0)),
		hosted: map[shoot.TechnicalID]*hosted{}, unopened: map[shoot.TechnicalID]*unopened{},
		awake: map[shoot.TechnicalID]*plane{}, waiting: map[object.Key]bool{},
	}
}

// Stop stops every control plane and keeps its data.
func (h *Host) Stop() {
	h.mu.Lock()
	if h.endPatrol != nil {
		h.endPatrol()
		h.endPatrol = nil
	}
	h.mu.Unlock()
	h.patrolling.Wait()
	h.stopping.Wait()

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.hosted {
		h.stopping.Go(p.plane.stop)
	}
	h.stopping.Wait()
	clear(h.hosted)
	clear(h.unopened)
	clear(h.awake)
}

// Ensure implements ports.ControlPlanes. A damaged control plane can be told to stop, and Ensure fails all the same.
func (h *Host) Ensure(_ context.Context, spec shoot.ControlPlaneSpec) error {
	if err := order.CheckName(spec.ID.Name); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.startPatrol()
	current := h.find(spec.ID)
	if current != nil && current.removing {
		return errors.New("the control plane is being removed")
	}
	s, err := h.storeFor(spec, current)
	if err != nil {
		return err
	} else if s == nil {
		return h.create(spec)
	}
	damage := s.inspectIfChanged()
	if damage != nil && !spec.Hibernated {
		return damage
	}
	r := s.current().record
	wanted, err := r.FollowOrReturn(spec, r.ServedAs, r.ServedWith)
	switch {
	case err != nil:
		return err
	case !wanted.Hibernated && h.noRoom(spec.ID) != "":
		return shoot.ErrNoRoom
	case current != nil && reflect.DeepEqual(wanted, r.Order):
		return damage
	}
	return errors.Join(h.launch(s, wanted, current), damage)
}

// storeFor returns nil only for a Shoot that has never had a control plane.
func (h *Host) storeFor(spec shoot.ControlPlaneSpec, current *hosted) (*store, error) {
	if current != nil {
		return current.store, nil
	}
	path := h.pathOf(spec.ID.Name)
	r, err := readRecord(path)
	switch {
	case err == nil && r.Owner.UID == spec.ID.UID:
		return newStore(path, r), nil
	case err == nil && spec.Established:
		return nil, errForeign(path, r)
	case err != nil && (spec.Established || !isUnused(path)):
		return nil, err
	}
	return nil, h.makeWay(spec.ID.Name, r)
}

// isUnused is true if a folder is absent, or is what an earlier release left of a creation that was cut short.
func isUnused(dir string) bool {
	return absent(filepath.Join(dir, recordFile)) && absent(filepath.Join(dir, blueprint.DataDir))
}

func (h *Host) create(spec shoot.ControlPlaneSpec) error {
	wanted, err := order.Order{}.Follow(spec, "")
	if err != nil {
		return err
	}
	if !wanted.Hibernated && h.noRoom(spec.ID) != "" {
		return shoot.ErrNoRoom
	}
	ports, err := h.dir.withPorts(nil)
	if err != nil {
		return err
	}
	s, err := createStore(h.pathOf(spec.ID.Name), record{Order: wanted, Ports: ports})
	if err != nil {
		h.dir.ports.release(ports)
		return err
	}
	return h.launch(s, wanted, nil)
}

// launch stores the order and runs it, after stopping what ran before if that differs.
func (h *Host) launch(s *store, wanted order.Order, before *hosted) (err error) {
	ports := s.current().record.Ports
	if !wanted.Hibernated && (before == nil || before.plane.idle()) {
		if ports, err = h.dir.withPorts(ports); err != nil {
			return err
		}
	}
	if err := s.edit(func(r *record) { r.Order, r.Ports = wanted, ports }); err != nil {
		return err
	}
	owner := wanted.Owner.Key()
	p := newPlane(h.dir, s, h.log, func() { h.subscribers.Notify(owner) })
	if before != nil && before.plane.order.Hibernated == wanted.Hibernated && before.plane.settings.SameAs(p.settings) {
		return nil
	}
	p.starting, p.damage = h.starting, textOf(s.current().problem)
	if before != nil {
		stopped := make(chan struct{})
		p.clear = stopped
		h.stopping.Go(func() {
			before.plane.stop()
			close(stopped)
			h.announceRoom(owner)
		})
	}
	if !wanted.Hibernated {
		p.log.Info("Starting a control plane", "kubernetes", wanted.KubernetesVersion)
		p.start(shoot.Components()...)
	}
	name := shoot.TechnicalID(s.name())
	h.hosted[name], h.awake[name] = &hosted{owner: wanted.Owner, store: s, plane: p}, p
	delete(h.unopened, name)
	return nil
}

// noRoom says why a control plane that is not running could not start.
func (h *Host) noRoom(id shoot.ControlPlaneID) string {
	maps.DeleteFunc(h.awake, func(_ shoot.TechnicalID, p *plane) bool { return p.idle() })
	if p := h.find(id); len(h.awake) < h.limit || p != nil && !p.plane.idle() {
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

// Observe implements ports.ControlPlanes.
func (h *Host) Observe(_ context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	observed := shoot.ControlPlane{NoRoom: h.noRoom(id)}
	p := h.find(id)
	if p == nil {
		if u := h.findUnopened(id); u != nil {
			observed.Damage = u.err.Error()
		}
		return observed, nil
	}
	found := p.store.current()
	observed.Exists, observed.Running = true, !p.plane.idle()
	observed.KubernetesVersion = found.record.KubernetesVersion
	observed.LastServed = found.record.ServedWith.SettingsFor(observed.KubernetesVersion)
	observed.Access, observed.Expiry = p.plane.settings.Access(found.files), found.files.Expiry()
	observed.Components, _ = p.plane.observe()
	observed.Failures = p.plane.currentFailures()
	if !p.removing {
		observed.Damage = textOf(found.problem)
	}
	return observed, nil
}

// Subscribe implements ports.ControlPlanes.
func (h *Host) Subscribe(ctx context.Context, changed func(object.Key)) {
	h.subscribers.Add(ctx, changed)
}

func (h *Host) find(id shoot.ControlPlaneID) *hosted {
	if p := h.hosted[id.Name]; p != nil && p.owner.UID == id.UID {
		return p
	}
	return nil
}

func (h *Host) findUnopened(id shoot.ControlPlaneID) *unopened {
	if u := h.unopened[id.Name]; u != nil && (u.owner.UID == "" || u.owner.UID == id.UID) {
		return u
	}
	return nil
}

// pathOf takes a name that has passed order.CheckName, or that of a folder.
func (h *Host) pathOf(name shoot.TechnicalID) string { return h.dir.join(shootsDir, string(name)) }
