package controller

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
)

// Subjects says on which object of the garden it is reported that the passes over a key keep failing.
type Subjects[K comparable] struct {
	// Kinds are all that Of can return.
	Kinds []object.Kind
	Of    func(context.Context, K) object.Ref
}

// scope says which objects a controller works on.
type scope int

const (
	inGarden scope = iota
	// onSeeds is for a controller that other processes may run too, for other Seeds.
	onSeeds
)

// reporter runs service.Troubles for all controllers.
type reporter struct {
	*service.Troubles
	// started is closed once Wake works.
	started <-chan struct{}

	mu sync.Mutex
	// kinds has the kinds of each controller's subjects, by the controller's name.
	kinds map[scope]map[string][]object.Kind
}

// addReporter adds two controllers. One writes the reports. The other recalls the reports of an earlier process, so
// that they are taken back when the failure has ended.
func (g *Group) addReporter() error {
	r := &reporter{Troubles: g.Troubles, kinds: map[scope]map[string][]object.Kind{inGarden: {}, onSeeds: {}}}
	reports, err := kit.New(g.Manager, kit.Options[object.TroubleKey]{
		Name:        "trouble",
		Workers:     5,
		Logger:      g.Log,
		Reconcile:   whileLeading(g, r.Reconcile),
		Routine:     isRoutine,
		PassTimeout: passTimeout,
		MaxBackoff:  20 * time.Second,
	})
	if err != nil {
		return err
	}
	r.started = reports.Started()
	r.Wake = reports.Enqueue
	recalls, err := kit.New(g.Manager, kit.Options[seed.Name]{
		Name:        "trouble-recall",
		Logger:      g.Log,
		Reconcile:   whileLeading(g, r.recall),
		Routine:     isRoutine,
		PassTimeout: passTimeout,
	}, QueueAtStart[seed.Name](""))
	if err != nil {
		return err
	}
	g.reporter = r
	g.Await("trouble", r.started)
	if g.Sites != nil {
		g.Sites.watchStarters = append(g.Sites.watchStarters, func(site Site) error {
			return WatchOn(site, recalls, QueueAtStart(site.Name))
		})
	}
	return nil
}

func (r *reporter) register(where scope, name string, kinds []object.Kind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kinds[where][name] = kinds
}

// recall is called with "" for the garden's controllers at the start, and with a Seed's name whenever it is reached.
func (r *reporter) recall(ctx context.Context, on seed.Name) (time.Duration, error) {
	select {
	case <-r.started:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	where := onSeeds
	if on == "" {
		where = inGarden
	}
	r.mu.Lock()
	controllers := maps.Clone(r.kinds[where])
	r.mu.Unlock()
	return 0, r.Recall(ctx, on, controllers)
}

// observer tells service.Troubles about the passes of one controller.
type observer[K comparable] struct {
	troubles   *service.Troubles
	controller string
	subjects   Subjects[K]
}

// observe returns the longest that the next pass may wait after a failure.
func (o observer[K]) observe(ctx context.Context, p kit.Pass[K]) time.Duration {
	key := object.TroubleKey{About: o.subjects.Of(ctx, p.Key), Source: o.controller}
	switch any(p.Key).(type) {
	case object.Key, object.Ref:
	default: // The key names something other than the subject, so the message has to say what has failed.
		if p.Err != nil {
			p.Err = fmt.Errorf("%v: %w", p.Key, p.Err)
		}
	}
	return o.troubles.Observe(key, fmt.Sprint(p.Key), o.troubles.Clock.Now().Add(-p.Took), p.Err)
}

// reportingSlowness counts a pass that hangs as failed, long before its timeout would end it.
func (o observer[K]) reportingSlowness(pass Pass[K]) Pass[K] {
	return func(ctx context.Context, key K) (time.Duration, error) {
		observed := make(chan struct{})
		timer := time.AfterFunc(service.SlowPass, func() {
			defer close(observed)
			slow := fmt.Errorf("a pass has not finished after %v", service.SlowPass)
			o.observe(ctx, kit.Pass[K]{Key: key, Took: service.SlowPass, Err: slow})
		})
		defer func() {
			if !timer.Stop() { // The pass's own result must be observed last.
				<-observed
			}
		}()
		return pass(ctx, key)
	}
}
