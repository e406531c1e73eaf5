package process

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/order"
	"github.com/espalier-project/espalier/domain/shoot"
)

type readiness = map[shoot.Component]shoot.Readiness

// plane is the children of one control plane, with one set of flags. A change of
// flags makes a new plane, which follows the old one.
type plane struct {
	dir      *Directory
	store    *store
	order    order.Order
	settings blueprint.Plane
	log      *slog.Logger
	// notify is called, without the lock, after each change of readiness or damage.
	notify func()
	// clear is closed once the plane that this one follows has stopped.
	clear <-chan struct{}

	// starting has a place for each Shoot's API server that may be starting at once. It is nil for the garden, which waits for none.
	starting chan struct{}
	// stops is in the order of starting. Only the plane's owner touches it.
	stops []func()

	mu        sync.Mutex
	processes map[shoot.Component]process
	ready     readiness
	// failures counts each component's exits since it was last ready.
	failures map[shoot.Component]int
	// damage is what was last announced about the store.
	damage  string
	changed chan struct{} // closed and replaced at each change of readiness or damage
}

// process is a component that runs.
type process struct {
	// files are those with which it has started.
	files blueprint.Files
	end   context.CancelCauseFunc
}

// newPlane returns one that runs as the store's record says now.
func newPlane(dir *Directory, s *store, log *slog.Logger, notify func()) *plane {
	unobstructed := make(chan struct{})
	close(unobstructed)
	r := s.current().record
	return &plane{
		dir: dir, store: s, order: r.Order, settings: r.plane(s.name()),
		log: log.With("controlPlane", s.name()), notify: notify, clear: unobstructed,
		processes: map[shoot.Component]process{}, ready: readiness{}, failures: map[shoot.Component]int{},
		changed: make(chan struct{}),
	}
}

// start returns at once. Each component starts when the one before it is ready.
func (p *plane) start(components ...shoot.Component) {
	for _, component := range components {
		p.spawn(func(ctx context.Context) {
			child{plane: p, component: component}.supervise(ctx)
			p.report(component, shoot.Readiness{})
		})
		if component == shoot.Etcd {
			p.spawn(p.keepUp)
		}
	}
}

func (p *plane) spawn(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	p.stops = append(p.stops, func() { cancel(); running.Wait() })
}

func (p *plane) awaitTurn(ctx context.Context, component shoot.Component) bool {
	select {
	case <-p.clear:
	case <-ctx.Done():
		return false
	}
	all := shoot.Components()
	i := slices.Index(all, component)
	return i == 0 || p.await(ctx, func(ready readiness) bool { return ready[all[i-1]].Ready })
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

// stop ends with etcd, so that the others can finish their writes.
func (p *plane) stop() {
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
	<-p.clear
}

// idle is true if no process of this plane or of the one before it runs or is about to.
func (p *plane) idle() bool {
	select {
	case <-p.clear:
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

// reportDamage takes nil for a store that is whole.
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

// register lets interrupt end a component's process, until forget is called.
func (p *plane) register(component shoot.Component, running process) (forget func()) {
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

// interrupt ends the chosen processes, and reports whether there were any. Each is started again as soon as it may be.
func (p *plane) interrupt(cause error, chosen func(process) bool) (changed bool) {
	p.update(func() bool {
		for component, running := range p.processes {
			if chosen(running) {
				running.end(interruption{cause})
				p.ready[component], changed = shoot.Readiness{Problem: cause.Error()}, true
			}
		}
		return changed
	})
	return changed
}
