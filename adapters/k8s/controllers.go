package k8s

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// No pass waits for anything but the API, so one that takes this long is stuck.
const passTimeout = 2 * time.Minute

// Controllers runs the domain's services on a manager. Each Add method gives one
// service its watches; call them before the manager starts.
type Controllers struct {
	Manager manager.Manager
	Garden  *Cluster
	Sites   *Sites
	Metrics ports.Metrics
	Log     *slog.Logger
	// Lease, if set, must be won before anything runs. Its Fence belongs in the manager's clients.
	Lease *Lease
	// Troubles reports the passes that keep failing. The first Add method gives it its Wake, and makes one if it is nil.
	Troubles *service.Troubles

	reporter   *reporter
	added      []started
	heartbeats heartbeats
	links      *links
}

// Settings is what an operator can choose about a controller.
type Settings struct {
	Name    string
	Workers int
	// SyncTimeout limits the wait for the controller's caches; zero is the kit's default.
	SyncTimeout time.Duration
}

// Reconciler is a service of the domain.
type Reconciler interface {
	Reconcile(context.Context, object.Key) (time.Duration, error)
}

type started struct {
	name string
	done <-chan struct{}
}

// Run starts the manager, and returns when the context ends or, with ErrLeaseLost, the Lease is lost.
func (c *Controllers) Run(ctx context.Context) error {
	if c.Lease == nil {
		return c.Manager.Start(ctx)
	}
	c.Log.Info("Waiting for the Lease", "lease", c.Lease.lock.Describe())
	return c.Lease.hold(ctx, c.Manager.Start)
}

// Ready fails while any controller still waits for its caches. A replica that stands by is ready.
func (c *Controllers) Ready() error {
	if c.Lease != nil && !c.Lease.isWon() {
		return nil
	}
	for _, controller := range c.added {
		select {
		case <-controller.done:
		default:
			return fmt.Errorf("controller %s has not started", controller.name)
		}
	}
	return nil
}

// AwaitReady returns once every controller works, or the context ends.
func (c *Controllers) AwaitReady(ctx context.Context) error {
	for _, controller := range c.added {
		select {
		case <-controller.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

type (
	watch      = kit.Watch[object.Key]
	options    = kit.Options[object.Key]
	controller = kit.Controller[object.Key]
	passFunc   = passOver[object.Key]

	passOver[K any] = func(context.Context, K) (time.Duration, error)
)

// add starts from the given options, and adds what all our controllers share.
func add[K comparable](
	c *Controllers, s Settings, about subjects[K], o kit.Options[K], pass passOver[K], watches ...kit.Watch[K],
) (added *kit.Controller[K], err error) {
	if c.reporter == nil {
		if err := c.addReporter(); err != nil {
			return nil, err
		}
	}
	c.reporter.register(s.Name, about.kinds, about.onSeeds)
	failures := observer[K]{troubles: c.Troubles, controller: s.Name, subjects: about}
	o.Name, o.Workers, o.SyncTimeout, o.Logger, o.PassTimeout = s.Name, s.Workers, s.SyncTimeout, c.Log, passTimeout
	o.Reconcile, o.Routine = whileLeading(c, failures.timed(pass)), isRoutine
	after := o.After
	o.After = func(ctx context.Context, p kit.Pass[K]) {
		c.Metrics.Observe(s.Name, p.Took, p.Err != nil && !isRoutine(p.Err))
		if retry := failures.observe(ctx, p); retry > 0 {
			added.EnqueueAfter(p.Key, retry)
		}
		if after != nil {
			after(ctx, p)
		}
	}
	added, err = kit.New(c.Manager, o, watches...)
	if err != nil {
		return nil, err
	}
	c.Metrics.Track(s.Name, func() (ports.Load, error) { return loadOf(added.Snapshot()) })
	c.added = append(c.added, started{s.Name, added.Started()})
	return added, nil
}

// whileLeading cuts a pass short when the Lease is lost. A leader that merely stops lets its passes finish.
func whileLeading[K any](c *Controllers, pass passOver[K]) func(context.Context, K) (kit.Result, error) {
	return func(ctx context.Context, key K) (kit.Result, error) {
		if c.Lease != nil {
			var cancel context.CancelFunc
			ctx, cancel = within(ctx, c.Lease.lock.lost)
			defer cancel()
		}
		again, err := pass(ctx, key)
		return kit.Result{Again: again}, err
	}
}

func isRoutine(err error) bool {
	return errors.Is(err, ports.ErrConflict) || errors.Is(err, context.Canceled)
}

// noteStart is a Prepare hook. A replica may start to work long after it was set up.
func noteStart(started *time.Time, clock ports.Clock) func(context.Context) error {
	once := sync.OnceFunc(func() { *started = clock.Now() })
	return func(context.Context) error { once(); return nil }
}

func (c *Controllers) addPlain(s Settings, kind object.Kind, pass passFunc, watches ...watch) error {
	_, err := add(c, s, each(kind), options{}, pass, watches...)
	return err
}

func loadOf[K comparable](snapshot kit.Snapshot[K]) (ports.Load, error) {
	if !snapshot.Active {
		return ports.Load{}, errors.New("the controller is not running")
	}
	load := ports.Load{Running: snapshot.Running, Queued: snapshot.Queued}
	for _, began := range snapshot.InFlight {
		load.Oldest = max(load.Oldest, time.Since(began))
	}
	return load, nil
}

// when passes creations and deletions, and the updates that changed accepts.
// An informer that has missed a deletion reports the successor as an update.
func when[O client.Object](changed func(before, after O) bool) predicate.TypedPredicate[O] {
	return predicate.TypedFuncs[O]{UpdateFunc: func(e event.TypedUpdateEvent[O]) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || changed(e.ObjectOld, e.ObjectNew)
	}}
}

// specChanged ignores status writes. Deletion raises the generation too.
func specChanged[O client.Object](before, after O) bool {
	return before.GetGeneration() != after.GetGeneration() || metaOf(before).Protected && !metaOf(after).Protected
}

func never[O client.Object](_, _ O) bool { return false }

// notCreated leaves out creations: of an owned object, they are our own doing.
func notCreated[O client.Object]() predicate.TypedPredicate[O] {
	return predicate.TypedFuncs[O]{CreateFunc: func(event.TypedCreateEvent[O]) bool { return false }}
}

var onlyDeleted = predicate.And(notCreated[client.Object](), when(never[client.Object]))

// cacheOnly has a controller wait for a cache that its passes read, but wakes nobody.
func cacheOnly(cluster *Cluster, kind client.Object) watch {
	return kit.Self[object.Key](cluster.cache(), kind, predicate.NewPredicateFuncs(func(client.Object) bool { return false }))
}
