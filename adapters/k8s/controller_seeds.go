package k8s

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
)

// A process is unhealthy once its own Seed has missed this many heartbeats in a row.
const missedHeartbeats = 10

// AddSeeds runs service.Seeds.
func (c *Controllers) AddSeeds(s Settings, seeds *service.Seeds) error {
	c.heartbeats.given, c.heartbeats.patience = true, missedHeartbeats*seeds.Period
	o := options{MaxBackoff: seeds.Period, After: c.heartbeats.note}
	_, err := onSeeds(c, s, each(object.Seed), o, seeds.Reconcile, func(on site) []watch {
		return []watch{kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.Seed{}, isSeed(on), when(specChanged[*gardenv1beta1.Seed]))}
	})
	return err
}

// AddMonitor runs service.Monitor.
func (c *Controllers) AddMonitor(s Settings, monitor *service.Monitor) error {
	garden := c.Garden
	// A Seed that is ready needs no pass for each of its Shoots, which would cost a request.
	unreadySeed := func(ctx context.Context, hosted *gardenv1beta1.Shoot) ([]object.Key, error) {
		name, stored := ptr.Deref(hosted.Spec.SeedName, ""), &gardenv1beta1.Seed{}
		err := garden.cache().Get(ctx, client.ObjectKey{Name: name}, stored)
		if name == "" || seedOf(stored).Status.Ready.Status == object.True {
			return nil, nil
		}
		return byName(name), client.IgnoreNotFound(err)
	}
	placed := func(before, after *gardenv1beta1.Shoot) bool {
		return !ptr.Equal(before.Spec.SeedName, after.Spec.SeedName)
	}
	_, err := add(c, s, each(object.Seed), options{Prepare: noteStart(&monitor.Policy.Started, monitor.Clock)}, monitor.Reconcile,
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Seed{}, when(seedChanged)),
		kit.Map(garden.cache(), &gardenv1beta1.Shoot{}, unreadySeed, when(placed)),
	)
	return err
}

// Healthy fails while the process's own Seed is out of reach, or its heartbeats keep failing.
// Another Seed's trouble is reported on that Seed: a restart would not cure it, and would disturb all others.
func (c *Controllers) Healthy() error {
	if c.links == nil {
		return nil
	}
	return errors.Join(c.heartbeats.check(c.links.Own, time.Now()), c.links.check(missedHeartbeats*pingPeriod))
}

// heartbeats remembers the Seeds whose heartbeats are failing.
type heartbeats struct {
	// given is true if this process gives heartbeats at all.
	given    bool
	patience time.Duration
	mu       sync.Mutex
	failing  map[object.Key]failure
}

type failure struct {
	since time.Time
	err   error
}

func (h *heartbeats) note(_ context.Context, pass kit.Pass[object.Key]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if pass.Err == nil {
		delete(h.failing, pass.Key)
		return
	}
	if h.failing == nil {
		h.failing = map[object.Key]failure{}
	}
	first, failedBefore := h.failing[pass.Key]
	if !failedBefore {
		first.since = time.Now().Add(-pass.Took)
	}
	h.failing[pass.Key] = failure{since: first.since, err: pass.Err}
}

func (h *heartbeats) check(of seed.Name, now time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if f := h.failing[object.Key{Name: string(of)}]; now.Sub(f.since) > h.patience {
		return f.err
	}
	return nil
}

func isSeed(on site) predicate.TypedPredicate[*gardenv1beta1.Seed] {
	return predicate.NewTypedPredicateFuncs(func(s *gardenv1beta1.Seed) bool { return s.Name == string(on.name) })
}

// seedChanged is true if the rules would read the Seed differently.
func seedChanged(before, after *gardenv1beta1.Seed) bool {
	return seedEdited(before, after) || seedOf(before).Status != seedOf(after).Status
}

func seedEdited(before, after *gardenv1beta1.Seed) bool {
	return specChanged(before, after) || !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations)
}
