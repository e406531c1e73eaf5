package process

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
)

// plane is the children of one control plane.
type plane struct {
	dir      *Directory
	store    store
	settings controlplane.Plane
	files    controlplane.Files
	// notify is called, without the lock, after each change of health.
	notify func()

	// stops is in the order of starting. Only the plane's owner touches it.
	stops []func()

	mu      sync.Mutex
	health  map[shoot.Component]shoot.Health
	changed chan struct{} // closed and replaced at each change of health
}

func newPlane(dir *Directory, s store, r record, files controlplane.Files, notify func()) *plane {
	return &plane{
		dir: dir, store: s, settings: s.plane(r), files: files, notify: notify,
		health: map[shoot.Component]shoot.Health{}, changed: make(chan struct{}),
	}
}

// start returns at once. Each component starts when the one before it is ready.
func (p *plane) start(components ...shoot.Component) error {
	for _, component := range components {
		probe, err := p.settings.Probe(component, p.files)
		if err != nil {
			return err
		}
		c := child{
			dir: p.dir, store: p.store, component: component, flags: p.settings.Flags(component), probe: probe,
			report: func(h shoot.Health) { p.setHealth(component, h) },
		}
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() {
			if p.awaitPredecessor(ctx, component) {
				c.supervise(ctx)
			}
		})
		p.stops = append(p.stops, func() { cancel(); running.Wait(); c.report(shoot.Health{}) })
	}
	return nil
}

func (p *plane) awaitPredecessor(ctx context.Context, component shoot.Component) bool {
	order := controlplane.Components()
	i := slices.Index(order, component)
	return i == 0 || p.await(ctx, func(all map[shoot.Component]shoot.Health) bool { return all[order[i-1]].Ready })
}

// await reports whether the condition came true before the context ended.
func (p *plane) await(ctx context.Context, met func(map[shoot.Component]shoot.Health) bool) bool {
	for {
		health, changed := p.observe()
		if met(health) {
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
	p.stops = nil
}

func (p *plane) observe() (map[shoot.Component]shoot.Health, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.health), p.changed
}

func (p *plane) setHealth(component shoot.Component, h shoot.Health) {
	p.mu.Lock()
	p.health[component] = h
	close(p.changed)
	p.changed = make(chan struct{})
	p.mu.Unlock()
	p.notify()
}
