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

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/internal/subscribers"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Host implements ports.ControlPlanes with child processes.
type Host struct {
	dir         *Directory
	log         *slog.Logger
	subscribers subscribers.Set
	limit       int
	startSlots  chan struct{}
	// stopping counts the planes that are being stopped in the background.
	stopping sync.WaitGroup
	polling  sync.WaitGroup
	// routes has a route for each shoot.TechnicalID. It is apart from the lock, so that no connection waits for the disk.
	routes sync.Map

	mu       sync.Mutex
	hosted   map[shoot.TechnicalID]*hosted
	unusable map[shoot.TechnicalID]*unusable
	// awake has the planes that may be running, so that counting them does not visit every hibernated one.
	awake map[shoot.TechnicalID]*plane
	// waiting are the Shoots that have been told that there is no room.
	waiting     map[object.Key]bool
	stopPolling context.CancelFunc
}

// hosted is a control plane that the host has opened, whether it runs or not.
type hosted struct {
	owner desired.Owner
	store *store
	plane *plane
	// removing is true from Remove until the data is gone or removeErr is set.
	removing  bool
	removeErr error
}

// NewHost returns the host of the Shoots in a directory. It starts no control plane while limit of them run.
func NewHost(dir *Directory, limit int, log *slog.Logger) *Host {
	return &Host{
		dir:        dir,
		limit:      limit,
		log:        log,
		startSlots: make(chan struct{}, runtime.GOMAXPROCS(0)),
		hosted:     map[shoot.TechnicalID]*hosted{},
		unusable:   map[shoot.TechnicalID]*unusable{},
		awake:      map[shoot.TechnicalID]*plane{},
		waiting:    map[object.Key]bool{},
	}
}

// StopServing stops all but each control plane's etcd, from which a backup can then take the last writes.
// Only Stop may follow.
func (h *Host) StopServing() {
	h.mu.Lock()
	planes := slices.Collect(maps.Values(h.awake))
	h.mu.Unlock()
	var stopping sync.WaitGroup
	for _, p := range planes {
		stopping.Go(p.stopServing)
	}
	stopping.Wait()
}

// Stop stops every control plane and keeps its data.
func (h *Host) Stop() {
	h.mu.Lock()
	if h.stopPolling != nil {
		h.stopPolling()
		h.stopPolling = nil
	}
	h.mu.Unlock()
	h.polling.Wait()
	h.stopping.Wait()

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.hosted {
		p.store.stopListening()
		h.stopping.Go(p.plane.stop)
	}
	h.stopping.Wait()
	clear(h.hosted)
	clear(h.unusable)
	clear(h.awake)
	h.routes.Clear()
}

// Ensure implements ports.ControlPlanes. A damaged control plane can be told to stop, and Ensure fails all the same.
func (h *Host) Ensure(_ context.Context, spec shoot.ControlPlaneSpec) error {
	if err := desired.CheckName(spec.ID.Name); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.startPolling()
	current := h.find(spec.ID)
	if current != nil && current.removing {
		return errors.New("the control plane is being removed")
	}
	s, err := h.storeFor(spec, current)
	if err != nil {
		return err
	}
	if s == nil {
		return h.create(spec)
	}
	damage := s.inspectIfChanged()
	if damage != nil && !spec.Hibernated {
		return damage
	}
	r := s.current().record
	wanted, err := r.NextOrRollback(spec, r.ServedAs, r.ServedWith)
	switch {
	case err != nil:
		return err
	case h.lacksRoom(spec.ID, wanted):
		return shoot.ErrNoRoom
	case current != nil && reflect.DeepEqual(wanted, r.Spec):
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
	return nil, h.retireEarlier(spec.ID.Name, r)
}

// isUnused is true if a folder is absent, or is what an earlier release left of a creation that was cut short.
func isUnused(dir string) bool {
	return absent(filepath.Join(dir, recordFile)) && absent(filepath.Join(dir, components.DataDir))
}

func (h *Host) create(spec shoot.ControlPlaneSpec) error {
	wanted, err := desired.Spec{}.Next(spec, "")
	if err != nil {
		return err
	}
	if h.lacksRoom(spec.ID, wanted) {
		return shoot.ErrNoRoom
	}
	ports, err := h.dir.withPorts(wanted, nil, true)
	if err != nil {
		return err
	}
	s, err := createStore(h.pathOf(spec.ID.Name), record{Spec: wanted, Ports: ports})
	if err != nil {
		h.dir.ports.release(ports)
		return err
	}
	return h.launch(s, wanted, nil)
}

// launch stores the spec and runs it. Whatever must restart for that is stopped first.
func (h *Host) launch(s *store, wanted desired.Spec, before *hosted) error {
	had := s.current().record.Ports
	if err := h.storeSpec(s, wanted, before == nil || before.plane.idle()); err != nil {
		return err
	}
	if before != nil { // A record that has just been read may be old, and name ports that are another's by now.
		h.dir.ports.releaseDropped(had, s.current().record.Ports)
	}
	h.run(s, before)
	return nil
}

// storeSpec records the spec with the ports that it needs. It needs no lock for a store that is not hosted yet.
func (h *Host) storeSpec(s *store, wanted desired.Spec, stopped bool) error {
	ports, err := h.dir.withPorts(wanted, s.current().record.Ports, stopped)
	if err != nil {
		return err
	}
	h.dir.ports.keep(ports)
	return s.edit(func(r *record) { r.Spec, r.Ports, r.options = wanted, ports, h.dir.options })
}

// run starts what the store's record asks for.
func (h *Host) run(s *store, before *hosted) {
	wanted, ports := s.current().record.Spec, s.current().record.Ports
	name := shoot.TechnicalID(s.name())
	h.routes.Store(name, route{port: ports[shoot.APIServer], runs: !wanted.Hibernated, store: s})
	owner := wanted.Owner.Key()
	p := newPlane(h.dir, s, h.log, func() { h.subscribers.Notify(owner) })
	if before != nil && before.plane.hasComponentsOf(p) {
		before.plane.reconfigure(wanted, p.config)
		return
	}
	if before != nil && wanted.KeepEtcd && !before.plane.spec.Hibernated {
		before.plane.keepOnlyEtcd(wanted)
		return
	}
	p.startSlots = h.startSlots
	p.damage = textOf(s.current().problem)
	if before != nil {
		stopped := make(chan struct{})
		p.previousStopped = stopped
		h.stopping.Go(func() {
			before.plane.stop()
			close(stopped)
			h.notifyStopped(owner)
		})
	}
	switch {
	case !wanted.Hibernated:
		p.log.Info("Starting a control plane", "kubernetes", wanted.KubernetesVersion)
		p.start(p.config.Components()...)
	case wanted.KeepEtcd:
		p.start(components.DataStore())
	}
	h.hosted[name] = &hosted{owner: wanted.Owner, store: s, plane: p}
	h.awake[name] = p
	delete(h.unusable, name)
}

// spareForEtcd is how many control planes may run etcd alone beyond the limit, so that a full host can save sleepers.
const spareForEtcd = 2

func (h *Host) lacksRoom(id shoot.ControlPlaneID, wanted desired.Spec) bool {
	full := wanted.RunsEtcd() && h.noRoom(id) != ""
	if !full || !wanted.KeepEtcd {
		return full
	}
	return len(h.awake) >= h.limit+spareForEtcd || h.projectIsFull(id, spareForEtcd) != ""
}

// noRoom says why a control plane that is not running could not start.
func (h *Host) noRoom(id shoot.ControlPlaneID) string {
	maps.DeleteFunc(h.awake, func(_ shoot.TechnicalID, p *plane) bool { return p.idle() })
	p := h.find(id)
	running := p != nil && !p.plane.idle()
	why := h.projectIsFull(id, 0)
	if len(h.awake) >= h.limit {
		why = fmt.Sprintf("it runs its limit of %d control planes", h.limit)
	}
	if running || why == "" {
		delete(h.waiting, id.Shoot)
		return ""
	}
	h.waiting[id.Shoot] = true
	return why
}

// notifyStopped notifies the Shoot whose processes have ended, and the Shoots that wait for room.
func (h *Host) notifyStopped(stopped object.Key) {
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
		if u := h.findUnusable(id); u != nil {
			observed.Damage = u.err.Error()
		}
		return observed, nil
	}
	found := p.store.current()
	observed.Exists = true
	observed.Running = !p.plane.idle()
	observed.Quiesced = found.record.KeepEtcd && p.plane.runsOnlyEtcd()
	observed.Seed, observed.Copy = found.record.Seed, found.record.Copy
	observed.KubernetesVersion = found.record.KubernetesVersion
	observed.HasServed = found.record.ServedAs != ""
	observed.LastServed = found.record.ServedWith.SettingsFor(observed.KubernetesVersion)
	observed.Access = found.record.plane(p.store.path).Access(found.files)
	if shared := h.dir.options.Address; shared.Host != "" {
		observed.Access.SharedURL = shared.ShootURL(id.Name)
	}
	observed.Expiry = components.Expiry(found.files)
	observed.Components, _ = p.plane.observe()
	observed.Failures = p.plane.currentFailures()
	observed.EtcdMaintenanceFailure = p.plane.currentEtcdFailure()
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

func (h *Host) findUnusable(id shoot.ControlPlaneID) *unusable {
	if u := h.unusable[id.Name]; u != nil && (u.owner.UID == "" || u.owner.UID == id.UID) {
		return u
	}
	return nil
}

// pathOf takes a name that has passed desired.CheckName, or that of a folder.
func (h *Host) pathOf(name shoot.TechnicalID) string { return h.dir.join(shootsDir, string(name)) }
