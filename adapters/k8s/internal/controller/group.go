// Package controller adds to the kit what all of Espalier's controllers share: metrics, leadership, reports of passes
// that keep failing, and watches that come and go with a Seed's cluster.
package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/election"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// No pass waits for anything but the API, so one that takes this long is stuck.
const passTimeout = 2 * time.Minute

type (
	// Watch wakes a controller whose keys name objects.
	Watch = kit.Watch[object.Key]
	// Pass reconciles one key, and returns how soon to do so again.
	Pass[K comparable] = func(context.Context, K) (time.Duration, error)
)

// Settings are what an operator can choose about a controller.
type Settings struct {
	Name    string
	Workers int
	// SyncTimeout limits the wait for the controller's caches; zero is the kit's default.
	SyncTimeout time.Duration
}

// Companion returns the settings of a controller that runs whenever this one does, and is named after it.
func (s Settings) Companion(suffix string, workers int) Settings {
	return Settings{Name: s.Name + suffix, Workers: workers, SyncTimeout: s.SyncTimeout}
}

// Group is the controllers on one manager. Add all of them before the manager starts.
type Group struct {
	Manager manager.Manager
	Garden  *kube.Cluster
	// Sites may be nil if no controller works on Seeds.
	Sites   *Sites
	Metrics ports.Metrics
	Log     *slog.Logger
	// Candidate is nil without leader election.
	Candidate *election.Candidate
	Troubles  *service.Troubles
	// GivesHeartbeats is true if the controller "seed" is in the group.
	GivesHeartbeats bool

	reporter *reporter
	awaited  []startSignal
}

// startSignal is closed once a part of the group works.
type startSignal struct {
	name    string
	started <-chan struct{}
}

// Await keeps the group from being ready until the channel is closed.
func (g *Group) Await(name string, started <-chan struct{}) {
	g.awaited = append(g.awaited, startSignal{name, started})
}

// Ready fails while any controller still waits for its caches.
func (g *Group) Ready() error {
	for _, part := range g.awaited {
		select {
		case <-part.started:
		default:
			return fmt.Errorf("controller %s has not started", part.name)
		}
	}
	return nil
}

// AwaitReady returns once every controller works, or the context ends.
func (g *Group) AwaitReady(ctx context.Context) error {
	for _, part := range g.awaited {
		select {
		case <-part.started:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Spec describes a controller whose keys have the type K.
type Spec[K comparable] struct {
	Settings
	Pass Pass[K]
	// Subjects says on which object it is reported that the passes over a key keep failing.
	Subjects Subjects[K]
	// Options are for the kit. Add fills in those that all controllers share.
	Options kit.Options[K]
}

// For describes a controller whose keys name objects of one kind in the garden.
func For(kind object.Kind, s Settings, pass Pass[object.Key]) Spec[object.Key] {
	refOf := func(_ context.Context, key object.Key) object.Ref { return object.Ref{Kind: kind, Key: key} }
	return Spec[object.Key]{Settings: s, Pass: pass, Subjects: Subjects[object.Key]{Kinds: []object.Kind{kind}, Of: refOf}}
}

// Add adds a controller that watches only the garden.
func Add[K comparable](g *Group, spec Spec[K], watches ...kit.Watch[K]) error {
	_, err := add(g, spec, inGarden, watches)
	return err
}

func add[K comparable](g *Group, spec Spec[K], where scope, watches []kit.Watch[K]) (*kit.Controller[K], error) {
	if g.reporter == nil {
		if err := g.addReporter(); err != nil {
			return nil, err
		}
	}
	g.reporter.register(where, spec.Name, spec.Subjects.Kinds)
	failures := observer[K]{troubles: g.Troubles, controller: spec.Name, subjects: spec.Subjects}

	var added *kit.Controller[K]
	options := spec.Options
	options.Name = spec.Name
	options.Workers = spec.Workers
	options.SyncTimeout = spec.SyncTimeout
	options.Logger = g.Log
	options.PassTimeout = passTimeout
	options.Reconcile = whileLeading(g, failures.reportingSlowness(spec.Pass))
	options.Routine = isRoutine
	options.After = func(ctx context.Context, p kit.Pass[K]) {
		g.Metrics.Observe(spec.Name, p.Took, p.Err != nil && !isRoutine(p.Err))
		if retry := failures.observe(ctx, p); retry > 0 {
			added.EnqueueAfter(p.Key, retry)
		}
		if spec.Options.After != nil {
			spec.Options.After(ctx, p)
		}
	}
	added, err := kit.New(g.Manager, options, watches...)
	if err != nil {
		return nil, err
	}
	g.Metrics.Track(spec.Name, func() (ports.Load, error) { return loadOf(added.Snapshot()) })
	g.Await(spec.Name, added.Started())
	return added, nil
}

// whileLeading cuts a pass short when the Lease is lost. A leader that merely stops lets its passes finish.
func whileLeading[K comparable](g *Group, pass Pass[K]) func(context.Context, K) (kit.Result, error) {
	return func(ctx context.Context, key K) (kit.Result, error) {
		if g.Candidate != nil {
			var cancel context.CancelFunc
			ctx, cancel = g.Candidate.UntilLost(ctx)
			defer cancel()
		}
		again, err := pass(ctx, key)
		return kit.Result{Again: again}, err
	}
}

// isRoutine is true for errors that are no failure: a lost race, or the shutdown.
func isRoutine(err error) bool {
	return errors.Is(err, ports.ErrConflict) || errors.Is(err, context.Canceled)
}

func loadOf[K comparable](state kit.Snapshot[K]) (ports.Load, error) {
	if !state.Active {
		return ports.Load{}, errors.New("the controller is not running")
	}
	load := ports.Load{Running: state.Running, Queued: state.Queued}
	for _, began := range state.InFlight {
		load.Oldest = max(load.Oldest, time.Since(began))
	}
	return load, nil
}

// AwaitCache is a watch that queues nothing. It has a controller wait for a cache that its passes read.
func AwaitCache(c *kube.Cluster, kind client.Object) Watch { return AwaitCacheFor[object.Key](c, kind) }

// AwaitCacheFor is AwaitCache for a controller with other keys.
func AwaitCacheFor[K comparable](c *kube.Cluster, kind client.Object) kit.Watch[K] {
	return kit.Map(c.Cache(), kind, func(context.Context, client.Object) ([]K, error) { return nil, nil })
}

// QueueAtStart is a watch that queues one key when it starts.
func QueueAtStart[K comparable](key K) kit.Watch[K] {
	return kit.Func(func(_ context.Context, enqueue func(K)) { enqueue(key) })
}

// QueueAll is a watch that queues the same keys, whichever object of a kind has changed.
func QueueAll[O client.Object](
	c *kube.Cluster, kind O, keys func(context.Context) ([]object.Key, error), filters ...predicate.TypedPredicate[O],
) Watch {
	return kit.Map(c.Cache(), kind, func(ctx context.Context, _ O) ([]object.Key, error) { return keys(ctx) }, filters...)
}
