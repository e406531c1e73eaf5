package k8s

import (
	"context"
	"maps"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// AddScheduler runs service.Scheduler.
func (c *Controllers) AddScheduler(s Settings, scheduler Reconciler) error {
	garden := c.Garden
	unscheduled := predicate.NewTypedPredicateFuncs(func(s *gardenv1beta1.Shoot) bool { return shootOf(s).AwaitsSeed() })
	return c.addPlain(s, scheduler.Reconcile,
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Shoot{}, unscheduled, when(specChanged[*gardenv1beta1.Shoot])),
		kit.Map(garden.cache(), &gardenv1beta1.Seed{}, func(ctx context.Context, _ *gardenv1beta1.Seed) ([]object.Key, error) {
			return shootsBySeed.keys(ctx, garden, "", "")
		}, when(seedChanged)),
	)
}

// AddShoots runs service.Shoots for Seeds that live in the given cluster.
func (c *Controllers) AddShoots(s Settings, shoots *service.Shoots, seedCluster *Cluster) error {
	garden := c.Garden
	abortStale := func(ctx context.Context) error {
		if err := shoots.AbortStale(ctx); err != nil {
			c.Log.Error("Could not abort every stale operation; each is retried on its own", "error", err)
		}
		return nil
	}
	_, err := c.add(s, options{Prepare: abortStale}, shoots.Reconcile,
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Shoot{}, onOurSeeds(shoots.Sites), when(wishesChanged)),
		kit.Map(garden.cache(), &gardenv1beta1.Seed{}, func(ctx context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) {
			return shootsBySeed.keys(ctx, garden, "", s.Name)
		}, ourSeeds(shoots.Sites), when(seedChanged)),
		kit.Map(seedCluster.cache(), &corev1.Namespace{}, shootOfNamespace, notCreated[*corev1.Namespace](), when(never[*corev1.Namespace])),
		controlPlaneChanges(shoots.Sites),
		cacheOnly(garden, &gardenv1beta1.Project{}),
		cacheOnly(garden, &gardenv1beta1.CloudProfile{}), cacheOnly(garden, &gardenv1beta1.NamespacedCloudProfile{}),
	)
	return err
}

// AddCare runs service.Care.
func (c *Controllers) AddCare(s Settings, care *service.Care) error {
	operationChanged := func(before, after *gardenv1beta1.Shoot) bool {
		was, is := statusOf(before.Status), statusOf(after.Status)
		return was.Operation.Type != is.Operation.Type || was.Operation.State != is.Operation.State || len(was.Errors) != len(is.Errors) ||
			marksChanged(before, after) && shootOf(after).Label == ""
	}
	return c.addPlain(s, care.Reconcile,
		kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.Shoot{}, onOurSeeds(care.Sites), when(operationChanged)),
		controlPlaneChanges(care.Sites),
	)
}

// wishesChanged also sees what raises no generation: annotations, and a confined Shoot's spec.
func wishesChanged(before, after *gardenv1beta1.Shoot) bool {
	return specChanged(before, after) || !maps.Equal(before.Annotations, after.Annotations) || !equality.Semantic.DeepEqual(before.Spec, after.Spec)
}

// AddHibernation runs service.Calendar's Hibernate.
func (c *Controllers) AddHibernation(s Settings, calendar *service.Calendar) error {
	return c.addPlain(s, wallTime(calendar.Hibernate),
		kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.Shoot{}, onOurSeeds(calendar.Sites), when(wishesChanged)))
}

// AddMaintenance runs service.Calendar's Maintain.
func (c *Controllers) AddMaintenance(s Settings, calendar *service.Calendar) error {
	return c.addPlain(s, wallTime(calendar.Maintain),
		kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.Shoot{}, onOurSeeds(calendar.Sites), when(wishesChanged)),
		cacheOnly(c.Garden, &gardenv1beta1.CloudProfile{}), cacheOnly(c.Garden, &gardenv1beta1.NamespacedCloudProfile{}))
}

// wallTime cuts long waits short: timers stand still while a machine sleeps, but the calendar does not.
func wallTime(pass passFunc) passFunc {
	return func(ctx context.Context, key object.Key) (time.Duration, error) {
		again, err := pass(ctx, key)
		return min(again, time.Minute), err
	}
}

func onOurSeeds(sites ports.Sites) predicate.TypedPredicate[*gardenv1beta1.Shoot] {
	return predicate.NewTypedPredicateFuncs(func(s *gardenv1beta1.Shoot) bool {
		_, served := sites.Site(shootOf(s).Seed)
		return served
	})
}

func controlPlaneChanges(sites ports.Sites) watch {
	return kit.Func(func(ctx context.Context, enqueue func(object.Key)) {
		for _, name := range sites.Served() {
			if site, served := sites.Site(name); served {
				site.ControlPlanes.Subscribe(ctx, enqueue)
			}
		}
	})
}
