package process

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/domain/shoot"
)

type readiness = map[shoot.Component]shoot.Readiness

// plane is the children of one control plane, with one set of flags. A change of
// flags makes a new plane, which follows the old one.
type plane struct {
	dir      *Directory
	store    store
	settings blueprint.Plane
	log      *slog.Logger
	// notify is called, without the lock, after each change of readiness.
	notify func()
	// clear is closed once the plane that this one follows has stopped.
	clear <-chan struct{}

	// starting has a place for each Shoot's API server that may be starting at once. It is nil for the garden, which waits for none.
	starting chan struct{}
	// stops is in the order of starting. Only the plane's owner touches it.
	stops []func()

	mu      sync.Mutex
	files   blueprint.Files
	ready   readiness
	changed chan struct{} // closed and replaced at each change of readiness
	renewed chan struct{} // closed and replaced at each renewal of certificates
}

func newPlane(dir *Directory, s store, r record, files blueprint.Files, log *slog.Logger, notify func()) *plane {
	unobstructed := make(chan struct{})
	close(unobstructed)
	return &plane{
		dir: dir, store: s, settings: s.plane(r), files: files, log: log.With("controlPlane", s.plane(r).Name), notify: notify, clear: unobstructed,
		ready: readiness{}, changed: make(chan struct{}), renewed: make(chan struct{}),
	}
}

// start returns at once. Each component starts when the one before it is ready.
func (p *plane) start(components ...shoot.Component) {
	for _, component := range components {
		p.spawn(func(ctx context.Context) {
			if p.awaitTurn(ctx, component) {
				child{plane: p, component: component}.supervise(ctx)
			}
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
	order := shoot.Components()
	i := slices.Index(order, component)
	if i == 0 {
		// The upkeep of the plane before may have put its own files back while it was stopping.
		p.renewOrLog()
	}
	return i == 0 || p.await(ctx, func(all readiness) bool { return all[order[i-1]].Ready })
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

func (p *plane) currentFiles() (blueprint.Files, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.files, p.renewed
}

func (p *plane) report(component shoot.Component, r shoot.Readiness) {
	p.mu.Lock()
	p.ready[component] = r
	close(p.changed)
	p.changed = make(chan struct{})
	p.mu.Unlock()
	p.notify()
}
