// Package kit is a generic controller on controller-runtime's manager and
// queue. Watches turn events into keys; workers hand each key to a reconcile
// function, never the same key to two at once. A failure or panic is retried
// with backoff, and a success resets it.
package kit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Result says what follows a successful pass.
type Result struct {
	// Again, if positive, queues the key again after that time. An event may
	// bring it sooner.
	Again time.Duration
}

// Options configures a controller for keys of type K. Every field is optional.
type Options[K comparable] struct {
	// Name appears in logs and errors. The default is "controller".
	Name string
	// Workers is the number of passes that may run at once. The default is 1.
	Workers int
	// Logger defaults to the manager's.
	Logger *slog.Logger

	// Reconcile makes one pass over a key. The default logs the key.
	Reconcile func(context.Context, K) (Result, error)
	// Before runs ahead of each pass. An error fails the pass without a call to Reconcile.
	Before func(context.Context, K) error
	// After runs at the end of each pass, also one that failed or panicked.
	After func(context.Context, Pass[K])
	// Prepare runs once, after the caches have synced and before any worker
	// starts. An error stops the manager.
	Prepare func(context.Context) error

	// Order sorts the keys that are due when the workers start, within each
	// priority. The default is the order in which they were queued.
	Order func(a, b K) int
	// Routine selects the errors that are logged only at debug level. The default is the API's
	// Conflict and AlreadyExists, which a controller that reads from a cache has to expect.
	Routine func(error) bool

	// SyncTimeout limits the wait for each watch's cache. The default is 2 minutes.
	SyncTimeout time.Duration
	// PassTimeout limits each pass. The default is no limit.
	PassTimeout time.Duration
	// GracePeriod is how long running passes may go on after shutdown has begun,
	// before their context is cancelled. The default is 10 seconds.
	GracePeriod time.Duration
	// MaxBackoff caps the delay between retries, which doubles from 5 ms. The
	// default is 5 minutes.
	MaxBackoff time.Duration
}

// Pass is a finished pass.
type Pass[K comparable] struct {
	Key  K
	Took time.Duration
	Err  error
}

// Controller runs passes over keys of type K. Its methods are safe for concurrent use.
type Controller[K comparable] struct {
	options Options[K]
	log     *slog.Logger
	watches []Watch[K]
	started chan struct{}

	// queue and running are set before started is closed, and never again.
	queue   priorityqueue.PriorityQueue[K]
	running context.Context

	mu       sync.Mutex
	inFlight map[K]time.Time
}

// New adds a controller to the manager, which starts and stops it.
func New[K comparable](mgr manager.Manager, options Options[K], watches ...Watch[K]) (*Controller[K], error) {
	options.Name = cmp.Or(options.Name, "controller")
	options.Workers = max(options.Workers, 1)
	options.SyncTimeout = cmp.Or(options.SyncTimeout, 2*time.Minute)
	options.GracePeriod = cmp.Or(options.GracePeriod, 10*time.Second)
	options.MaxBackoff = cmp.Or(options.MaxBackoff, 5*time.Minute)
	log := cmp.Or(options.Logger, slog.New(logr.ToSlogHandler(mgr.GetLogger())))
	c := &Controller[K]{
		options:  options,
		log:      log.With("controller", options.Name),
		watches:  watches,
		started:  make(chan struct{}),
		inFlight: map[K]time.Time{},
	}
	if options.Reconcile == nil {
		c.options.Reconcile = c.logKey
	}
	if options.Routine == nil {
		c.options.Routine = func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	}
	if err := mgr.Add(manager.RunnableFunc(c.run)); err != nil {
		return nil, fmt.Errorf("adding controller %s: %w", options.Name, err)
	}
	return c, nil
}

// Started is closed once the caches have synced and Prepare has returned.
func (c *Controller[K]) Started() <-chan struct{} { return c.started }

// Enqueue queues a key. It does nothing before the controller has started,
// because the watches then queue every existing object anyway.
func (c *Controller[K]) Enqueue(key K) {
	select {
	case <-c.started:
		c.queue.Add(key)
	default:
	}
}

// EnqueueAfter is Enqueue with a delay. A key that is queued several times is due at the
// earliest of them, so a call from the After hook puts a limit on the backoff.
func (c *Controller[K]) EnqueueAfter(key K, delay time.Duration) {
	select {
	case <-c.started:
		c.queue.AddWithOpts(priorityqueue.AddOpts{After: delay, Priority: new(handler.LowPriority)}, key)
	default:
	}
}

// Watch adds a watch to a running controller, and returns once its cache has
// synced. The context bounds only that wait; the watch lasts until stop is
// called or the controller ends.
func (c *Controller[K]) Watch(ctx context.Context, watch Watch[K]) (stop func(), err error) {
	select {
	case <-c.started:
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for controller %s to start: %w", c.options.Name, ctx.Err())
	}
	lifetime, stop := context.WithCancel(c.running)
	detach := context.AfterFunc(ctx, stop)
	err = c.startWatch(lifetime, watch)
	if !detach() || err != nil {
		stop()
		return nil, cmp.Or(err, ctx.Err())
	}
	return stop, nil
}

func (c *Controller[K]) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[K](5*time.Millisecond, c.options.MaxBackoff)
	c.running = ctx
	c.queue = priorityqueue.New(c.options.Name, func(o *priorityqueue.Opts[K]) { o.RateLimiter = backoff })
	if err := c.prepare(ctx); err != nil {
		c.queue.ShutDown()
		if ctx.Err() != nil {
			return nil // Being stopped during start-up is no failure.
		}
		return fmt.Errorf("controller %s: %w", c.options.Name, err)
	}
	c.sortQueue()
	close(c.started)
	return c.work(ctx)
}

// prepare starts all watches at once, waits for their caches, and runs the Prepare hook.
func (c *Controller[K]) prepare(ctx context.Context) error {
	errs := make([]error, len(c.watches))
	var wg sync.WaitGroup
	for i, watch := range c.watches {
		wg.Go(func() { errs[i] = c.startWatch(ctx, watch) })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if c.options.Prepare == nil {
		return nil
	}
	return c.options.Prepare(ctx)
}

// sortQueue applies Options.Order by taking every due key off the queue and adding it again.
func (c *Controller[K]) sortQueue() {
	if c.options.Order == nil {
		return
	}
	priorities := map[K]int{}
	for range c.queue.Len() {
		key, priority, _ := c.queue.GetWithPriority() // Nobody shuts the queue down before the workers have run.
		priorities[key] = priority
	}
	for _, key := range slices.SortedFunc(maps.Keys(priorities), c.options.Order) {
		c.queue.Done(key)
		c.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(priorities[key])}, key)
	}
}

func (c *Controller[K]) startWatch(ctx context.Context, watch Watch[K]) error {
	return watch.start(ctx, target[K]{queue: c.queue, log: c.log, syncTimeout: c.options.SyncTimeout})
}

// work runs controller-runtime's workers until ctx ends and the last pass is over.
func (c *Controller[K]) work(ctx context.Context) error {
	passes, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	go func() {
		<-ctx.Done()
		select {
		case <-time.After(c.options.GracePeriod):
			abort()
		case <-passes.Done():
		}
	}()
	workers, err := controller.NewTypedUnmanaged(c.options.Name, controller.TypedOptions[K]{
		MaxConcurrentReconciles: c.options.Workers,
		// Names are otherwise unique per process, which would rule out two instances.
		SkipNameValidation: new(true),
		Logger:             logr.Discard(),
		NewQueue: func(string, workqueue.TypedRateLimiter[K]) workqueue.TypedRateLimitingInterface[K] {
			return c.queue
		},
		Reconciler: reconcile.TypedFunc[K](func(_ context.Context, key K) (reconcile.Result, error) {
			select {
			case <-ctx.Done(): // The queue closes a moment after the context.
				return reconcile.Result{}, nil
			default:
				result, err := c.pass(passes, key)
				return reconcile.Result{RequeueAfter: result.Again}, err
			}
		}),
	})
	if err != nil {
		return err
	}
	return workers.Start(ctx)
}
