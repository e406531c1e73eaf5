package process

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/domain/shoot"
)

type readiness = map[shoot.Component]shoot.Readiness

// plane runs the components of one control plane with one set of flags. A change of flags makes a new plane, which
// starts once the previous one has stopped.
type plane struct {
	dir    *Directory
	store  *store
	spec   desired.Spec
	config components.Plane
	log    *slog.Logger
	// notify is called, without the lock, after each change of readiness or damage.
	notify func()
	// previousStopped is closed once the previous plane has stopped.
	previousStopped <-chan struct{}

	// startSlots is the semaphore that all Shoots share for costly starts. It is nil for the garden, which never waits.
	startSlots chan struct{}
	// stops has a function for each goroutine, in the order of their start. Only the plane's owner touches it.
	stops []func()

	mu        sync.Mutex
	processes map[shoot.Component]process
	ready     readiness
	// started has the components that have ever been ready in this plane, in the order in which they first were.
	started []shoot.Component
	// failures counts each component's exits since it was last ready.
	failures map[shoot.Component]int
	// damage is what was last reported about the store.
	damage string
	// etcdFailure is why the last maintenance of etcd has failed, if it has.
	etcdFailure string
	changed     chan struct{} // closed and replaced at each change of readiness or damage
}

// process is a component that runs.
type process struct {
	// files are those with which it has started.
	files certificates.Files
	end   context.CancelCauseFunc
}

// newPlane returns a plane for the store's current record. It starts nothing.
func newPlane(dir *Directory, s *store, log *slog.Logger, notify func()) *plane {
	noPrevious := make(chan struct{})
	close(noPrevious)
	r := s.current().record
	return &plane{
		dir:             dir,
		store:           s,
		spec:            r.Spec,
		config:          r.plane(s.name()),
		log:             log.With("controlPlane", s.name()),
		notify:          notify,
		previousStopped: noPrevious,
		processes:       map[shoot.Component]process{},
		ready:           readiness{},
		failures:        map[shoot.Component]int{},
		changed:         make(chan struct{}),
	}
}

func (p *plane) isForShoot() bool { return p.startSlots != nil }

// start returns at once. Each component starts when those that it needs are ready.
func (p *plane) start(chosen ...components.Component) {
	for _, component := range chosen {
		p.list(component.Name)
		p.spawn(func(ctx context.Context) {
			child{plane: p, component: component}.supervise(ctx)
			p.report(component.Name, shoot.Readiness{})
		})
		if component.StoresData {
			p.spawn(func(ctx context.Context) { p.maintain(ctx, component.Name) })
		}
	}
}

// list has Observe report the component from now on.
func (p *plane) list(component shoot.Component) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ready[component] = shoot.Readiness{}
}

func (p *plane) spawn(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	p.stops = append(p.stops, func() {
		cancel()
		running.Wait()
	})
}

// awaitDependencies reports whether the component may start. It returns false if the context ends first.
func (p *plane) awaitDependencies(ctx context.Context, component components.Component) bool {
	select {
	case <-p.previousStopped:
		return p.await(ctx, component.CanStart)
	case <-ctx.Done():
		return false
	}
}

// markStarted notes that a component is ready. It returns true once, when the last component is ready for the
// first time.
func (p *plane) markStarted(name shoot.Component) (wasLast bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.started, name) {
		p.started = append(p.started, name)
	}
	return slices.Index(p.started, name) == len(p.config.Components())-1
}

// await reports whether the condition came true before the context ended.
func (p *plane) await(ctx context.Context, met func(readiness) bool) bool {
	for {
		ready, changed := p.observe()
		if met(ready) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// stop stops each component before those that it needs, so that it can finish its writes.
func (p *plane) stop() {
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
	<-p.previousStopped
}

// idle is true if no process of this plane or of the previous one runs or is about to.
func (p *plane) idle() bool {
	select {
	case <-p.previousStopped:
		return len(p.stops) == 0
	default:
		return false
	}
}

func (p *plane) observe() (readiness, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.ready), p.changed
}

func (p *plane) currentFailures() map[shoot.Component]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.failures)
}

func (p *plane) currentDamage() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.damage
}

// update makes a change under the lock, and announces it unless change returns false.
func (p *plane) update(change func() bool) {
	p.mu.Lock()
	changed := change()
	if changed {
		close(p.changed)
		p.changed = make(chan struct{})
	}
	p.mu.Unlock()
	if changed {
		p.notify()
	}
}

func (p *plane) report(component shoot.Component, r shoot.Readiness) {
	p.update(func() bool {
		before := p.ready[component]
		p.ready[component] = r
		if r.Ready {
			delete(p.failures, component)
		}
		return r != before
	})
}

// reportFailure is for a component that has exited, or could not be started.
func (p *plane) reportFailure(component shoot.Component, problem string) {
	p.update(func() bool {
		p.ready[component] = shoot.Readiness{Problem: problem}
		p.failures[component]++
		return true
	})
}

// reportDamage takes nil for a store that is intact.
func (p *plane) reportDamage(problem error) {
	p.update(func() bool {
		before := p.damage
		p.damage = textOf(problem)
		return p.damage != before
	})
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// register lets interrupt end a component's process, until unregister is called.
func (p *plane) register(component shoot.Component, running process) (unregister func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.processes[component] = running
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.processes, component)
	}
}

// interruption is why a process was ended on purpose. It is no failure of that process.
type interruption struct{ error }

// interrupt ends the chosen processes, and reports whether there were any. Each restarts as soon as it may.
func (p *plane) interrupt(cause error, chosen func(process) bool) (changed bool) {
	p.update(func() bool {
		for component, running := range p.processes {
			if chosen(running) {
				running.end(interruption{cause})
				p.ready[component] = shoot.Readiness{Problem: cause.Error()}
				changed = true
			}
		}
		return changed
	})
	return changed
}
