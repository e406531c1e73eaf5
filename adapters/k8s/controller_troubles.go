package k8s

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
)

// subjects says on which object of the garden it is reported that the passes over a key keep failing.
// No controller can be added without one.
type subjects[K comparable] struct {
	kinds []object.Kind
	of    func(context.Context, K) object.Ref
	// onSeeds is true if other processes may run the same controller for other Seeds.
	onSeeds bool
}

// each is for a controller whose keys name objects of one kind.
func each(kind object.Kind) subjects[object.Key] {
	return subjects[object.Key]{
		kinds: []object.Kind{kind},
		of:    func(_ context.Context, key object.Key) object.Ref { return object.Ref{Kind: kind, Key: key} },
	}
}

func seedRef(name seed.Name) object.Ref {
	return object.Ref{Kind: object.Seed, Key: object.Key{Name: string(name)}}
}

// shootOrSeed is for a controller whose keys name objects in a Seed's cluster, where no user of the garden looks.
// One in a Shoot's namespace is reported on that Shoot.
func shootOrSeed[K comparable](sites *Sites, place func(K) seedKey) subjects[K] {
	of := func(ctx context.Context, key K) object.Ref {
		ctx, cancel := context.WithTimeout(ctx, time.Second) // The Seed's cache may have stopped before it was filled.
		defer cancel()
		where, namespace := place(key), &corev1.Namespace{}
		on, open := sites.find(where.Seed)
		if !open || on.cache().Get(ctx, client.ObjectKey{Name: where.Key.Namespace}, namespace) != nil {
			return seedRef(where.Seed)
		}
		if owners, err := shootOfNamespace(ctx, namespace); err == nil && len(owners) > 0 {
			return object.Ref{Kind: object.Shoot, Key: owners[0]}
		}
		return seedRef(where.Seed)
	}
	return subjects[K]{kinds: []object.Kind{object.Shoot, object.Seed}, of: of}
}

// reporter runs service.Troubles for all controllers.
type reporter struct {
	*service.Troubles
	// started is closed once Wake works.
	started <-chan struct{}

	mu sync.Mutex
	// These have the kinds of each controller's subjects.
	inGarden, onSeeds map[string][]object.Kind
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

// addReporter runs the given service.Troubles, or one of its own.
func (c *Controllers) addReporter() error {
	if c.Troubles == nil {
		c.Troubles = &service.Troubles{Troubles: NewTroubles(c.Garden), Events: NewEvents(c.Garden), Clock: systemClock{}}
	}
	r := &reporter{Troubles: c.Troubles, inGarden: map[string][]object.Kind{}, onSeeds: map[string][]object.Kind{}}
	reports, err := kit.New(c.Manager, kit.Options[object.TroubleKey]{
		Name: "trouble", Workers: 5, Logger: c.Log, Reconcile: whileLeading(c, r.Reconcile), Routine: isRoutine,
		PassTimeout: passTimeout, MaxBackoff: 20 * time.Second,
	})
	if err != nil {
		return err
	}
	r.started = reports.Started()
	r.Wake = reports.Enqueue
	recalls, err := kit.New(c.Manager, kit.Options[seed.Name]{
		Name: "trouble-recall", Logger: c.Log, Reconcile: whileLeading(c, r.recall), Routine: isRoutine,
		PassTimeout: passTimeout,
	}, kit.Func(func(_ context.Context, enqueue func(seed.Name)) { enqueue("") }))
	if err != nil {
		return err
	}
	c.reporter = r
	c.added = append(c.added, started{"trouble", r.started})
	if c.Sites != nil {
		c.Sites.followers = append(c.Sites.followers, func(on site) error {
			return watchOn(on, recalls, kit.Func(func(_ context.Context, enqueue func(seed.Name)) { enqueue(on.name) }))
		})
	}
	return nil
}

func (r *reporter) register(controller string, kinds []object.Kind, onSeeds bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if onSeeds {
		r.onSeeds[controller] = kinds
	} else {
		r.inGarden[controller] = kinds
	}
}

// recall is for the garden's controllers at the start, and for a Seed's whenever it is reached.
func (r *reporter) recall(ctx context.Context, on seed.Name) (time.Duration, error) {
	select {
	case <-r.started:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	r.mu.Lock()
	controllers := maps.Clone(r.onSeeds)
	if on == "" {
		controllers = maps.Clone(r.inGarden)
	}
	r.mu.Unlock()
	return 0, r.Recall(ctx, on, controllers)
}

// observer tells service.Troubles about the passes of one controller.
type observer[K comparable] struct {
	troubles   *service.Troubles
	controller string
	subjects   subjects[K]
}

// observe returns the longest that the next pass may wait after a failure.
func (o observer[K]) observe(ctx context.Context, p kit.Pass[K]) time.Duration {
	key := object.TroubleKey{About: o.subjects.of(ctx, p.Key), Source: o.controller}
	if _, named := any(p.Key).(object.Key); !named && p.Err != nil { // The subject alone does not say what has failed.
		p.Err = fmt.Errorf("%v: %w", p.Key, p.Err)
	}
	return o.troubles.Observe(key, fmt.Sprint(p.Key), o.troubles.Clock.Now().Add(-p.Took), p.Err)
}

// timed counts a pass that hangs as failed, long before its timeout would end it.
func (o observer[K]) timed(pass passOver[K]) passOver[K] {
	return func(ctx context.Context, key K) (time.Duration, error) {
		observed := make(chan struct{})
		timer := time.AfterFunc(service.SlowPass, func() {
			defer close(observed)
			slow := fmt.Errorf("a pass has not finished after %v", service.SlowPass)
			o.observe(ctx, kit.Pass[K]{Key: key, Took: service.SlowPass, Err: slow})
		})
		defer func() {
			if !timer.Stop() { // The pass's own result must have the last word.
				<-observed
			}
		}()
		return pass(ctx, key)
	}
}
