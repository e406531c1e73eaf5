package process

import (
	"bytes"
	"context"
	"io"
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

// plane runs one set of a control plane's components. Hibernating, waking up or a change of that set makes a new
// plane, which starts once the previous one has stopped.
type plane struct {
	dir   *Directory
	store *store
	// config is as when the plane was made. Its addresses and components stay so, and each child has its own settings.
	config components.Plane
	log    *slog.Logger
	// notify is called, without the lock, after each change of readiness or damage.
	notify func()
	// previousStopped is closed once the previous plane has stopped.
	previousStopped <-chan struct{}

	// startSlots is the semaphore that all Shoots share for costly starts. It is nil for the garden, which never waits.
	startSlots chan struct{}
	// audit is set for the garden, whose own API server writes to the same log as its kube-apiserver.
	audit io.WriteCloser
	// stops has a function for each goroutine, in the order of their start. Only the plane's owner touches it.
	stops []func()

	mu   sync.Mutex
	spec desired.Spec
	// children has each component's current child. The child that it has replaced may still be stopping.
	children  map[shoot.Component]*child
	processes map[shoot.Component]process
	ready     readiness
	// started has the components that have been ready with their present settings, in the order in which they first were.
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
	// files are those with which it has started, and restartsFor names those among them that it depends on.
	files       certificates.Files
	restartsFor []string
	end         context.CancelCauseFunc
}

func (p process) isOutdated(current certificates.Files) bool {
	return slices.ContainsFunc(p.restartsFor, func(name string) bool { return !bytes.Equal(p.files[name], current[name]) })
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
		config:          r.plane(s.path),
		log:             log.With("controlPlane", s.name()),
		notify:          notify,
		previousStopped: noPrevious,
		children:        map[shoot.Component]*child{},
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
		p.mu.Lock()
		p.replaceChild(component, p.config)
		p.mu.Unlock()
		p.stops = append(p.stops, func() {
			last := p.childOf(component.Name)
			last.cancel()
			<-last.stopped
		})
		if component.StoresData {
			p.spawn(func(ctx context.Context) { p.maintain(ctx, component.Name) })
		}
	}
}

// reconfigure restarts the components that a new spec concerns, and leaves the others running.
func (p *plane) reconfigure(spec desired.Spec, config components.Plane) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spec = spec
	for name, running := range p.children {
		if spec.KeepEtcd && !running.component.StoresData {
			continue
		}
		// One that keeps exiting may do so because of another's settings, so it begins afresh too.
		if running.component.NeedsRestart(running.config, config) || p.failures[name] > 0 {
			p.log.Info("Restarting a component", "component", name, "kubernetes", spec.KubernetesVersion)
			p.replaceChild(running.component, config)
		}
	}
}

// keepOnlyEtcd stops the other components for good, in the background. A large etcd would take seconds to start again.
func (p *plane) keepOnlyEtcd(spec desired.Spec) {
	p.mu.Lock()
	p.spec = spec
	p.mu.Unlock()
	p.spawn(func(context.Context) {
		p.stopServing()
		p.notify()
	})
}

// stopServing returns once all components but etcd have stopped.
func (p *plane) stopServing() {
	for _, component := range slices.Backward(p.config.Components()) {
		if running := p.childOf(component.Name); running != nil && !component.StoresData {
			running.cancel()
			<-running.stopped
		}
	}
}

func (p *plane) runsOnlyEtcd() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.children {
		if !c.component.StoresData && !isClosed(c.stopped) {
			return false
		}
	}
	return isClosed(p.previousStopped)
}

// replaceChild needs the lock. The new child starts once the old one, if there is any, has stopped.
func (p *plane) replaceChild(component components.Component, config components.Plane) {
	ctx, cancel := context.WithCancel(context.Background())
	old := p.children[component.Name]
	c := &child{plane: p, component: component, config: config, cancel: cancel, stopped: make(chan struct{})}
	p.children[component.Name] = c
	p.ready[component.Name] = shoot.Readiness{}
	delete(p.failures, component.Name)
	p.started = slices.DeleteFunc(p.started, func(name shoot.Component) bool { return name == component.Name })
	go func() {
		defer close(c.stopped)
		if old != nil {
			old.cancel()
			<-old.stopped
		}
		c.supervise(ctx)
		c.report(shoot.Readiness{})
	}()
}

func (p *plane) childOf(component shoot.Component) *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.children[component]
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
func (p *plane) idle() bool { return isClosed(p.previousStopped) && len(p.stops) == 0 }

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// hasComponentsOf reports whether two planes run the same set.
func (p *plane) hasComponentsOf(other *plane) bool {
	sameState := p.spec.Hibernated == other.spec.Hibernated && p.spec.KeepEtcd == other.spec.KeepEtcd
	return sameState && p.config.Nodes == other.config.Nodes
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
