package k8s

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
)

// AddScheduler runs service.Scheduler.
func (c *Controllers) AddScheduler(s Settings, scheduler Reconciler) error {
	garden := c.Garden
	unscheduled := predicate.NewTypedPredicateFuncs(func(s *gardenv1beta1.Shoot) bool { return shootOf(s).AwaitsSeed() })
	waiting := func(ctx context.Context, _ client.Object) ([]object.Key, error) {
		return shootsBySeed.keys(ctx, garden, "", "")
	}
	return c.addPlain(s, object.Shoot, scheduler.Reconcile,
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Shoot{}, unscheduled, when(wishesChanged)),
		kit.Map(garden.cache(), &gardenv1beta1.Seed{}, func(ctx context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) { return waiting(ctx, s) }, when(seedChanged)),
		kit.Map[object.Key, client.Object](garden.cache(), &gardenv1beta1.Shoot{}, waiting, onlyDeleted),
		kit.Map[object.Key, client.Object](garden.cache(), &gardenv1beta1.CloudProfile{}, waiting),
		cacheOnly(garden, &gardenv1beta1.NamespacedCloudProfile{}),
	)
}

// AddShoots runs service.Shoots. Shoots that are Seeds, and service.Updates, each get half as many workers again.
func (c *Controllers) AddShoots(s Settings, shoots *service.Shoots, updates service.Updates) error {
	c.Sites.preparers = append(c.Sites.preparers, func(ctx context.Context, name seed.Name) {
		if err := shoots.AbortStale(ctx, name); err != nil && ctx.Err() == nil {
			c.Log.Error("Could not abort every stale operation; each is retried on its own", "seed", name, "error", err)
		}
	})
	completePolicy := sync.OnceFunc(func() { // Only at the start is it known which controllers run.
		shoots.Policy.Started, shoots.Policy.HeartbeatElsewhere = shoots.Clock.Now(), !c.heartbeats.given
		if !c.heartbeats.given {
			c.Log.Warn("The controller seed does not run here. No Shoot starts unless another process runs it for the same Seeds")
		}
	})
	begin := options{Prepare: func(context.Context) error { completePolicy(); return nil }}
	half := func(suffix string) Settings {
		return Settings{Name: s.Name + suffix, Workers: s.Workers/2 + 1, SyncTimeout: s.SyncTimeout}
	}
	both := &lanes{shoots: shoots.Shoots, pass: shoots.Reconcile}
	ordinary, err := onSeeds(c, s, each(object.Shoot), begin, both.lane(false), c.shootWatches)
	if err != nil {
		return err
	}
	hosts, err := onSeeds(c, half("-seeds"), each(object.Shoot), begin, both.lane(true), c.shootWatches)
	if err != nil {
		return err
	}
	updates.Wake = func(key object.Key) { ordinary.Enqueue(key); hosts.Enqueue(key) }
	return c.addOnSeeds(half("-controllerinstallation"), object.ControllerInstallation, updates.Reconcile, func(on site) []watch {
		return []watch{kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.ControllerInstallation{}, installedOn(on), predicate.TypedFuncs[apiInstallation]{
			CreateFunc: func(e event.TypedCreateEvent[apiInstallation]) bool { return !e.IsInInitialList },
			DeleteFunc: func(event.TypedDeleteEvent[apiInstallation]) bool { return false },
			UpdateFunc: func(e event.TypedUpdateEvent[apiInstallation]) bool {
				was, is := e.ObjectOld.Labels, e.ObjectNew.Labels
				return was[seedHash] != is[seedHash] || was[registrationHash] != is[registrationHash]
			},
		})}
	})
}

func (c *Controllers) shootWatches(on site) []watch {
	garden := c.Garden
	allBut := func(ctx context.Context, leftOut func(*gardenv1beta1.Shoot) bool) ([]object.Key, error) {
		hosted, err := shootsBySeed.lookUp(ctx, garden, garden.cache(), "", string(on.name), client.UnsafeDisableDeepCopy)
		return keysOf(slices.DeleteFunc(hosted, leftOut)), err
	}
	unsettled := func(ctx context.Context, _ client.Object) ([]object.Key, error) { return allBut(ctx, hasSucceeded) }
	return append(extensionChanges(on, func(before, after shoot.ExtensionObject) bool {
		before.Revision, before.Reports, after.Revision, after.Reports = "", nil, "", nil
		return !reflect.DeepEqual(before, after)
	}),
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Shoot{}, hostedOn(on), when(wishesChanged)),
		kit.Background(kit.Map(garden.cache(), &gardenv1beta1.Seed{}, func(ctx context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) {
			stopped := seedOf(s).EmergencyStop // An update is mapped for the Seed as it was, too.
			return allBut(ctx, func(hosted *gardenv1beta1.Shoot) bool { return !stopped && awaitsItsTime(hosted) })
		}, isSeed(on), notCreated[*gardenv1beta1.Seed](), when(seedEdited))),
		kit.Background(kit.Map(garden.cache(), &gardenv1beta1.Seed{}, func(ctx context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) {
			return unsettled(ctx, s)
		}, isSeed(on), when(seedChanged))),
		kit.Map[object.Key, client.Object](garden.cache(), &gardenv1beta1.Seed{}, func(_ context.Context, s client.Object) ([]object.Key, error) {
			return inGarden(s.GetName()), nil
		}, onlyDeleted),
		kit.Background(kit.Map[object.Key, client.Object](garden.cache(), &gardenv1beta1.ControllerRegistration{}, unsettled)),
		kit.Background(kit.Map(garden.cache(), &gardenv1beta1.ControllerInstallation{}, func(ctx context.Context, i apiInstallation) ([]object.Key, error) {
			return unsettled(ctx, i)
		}, installedOn(on), when(func(before, after apiInstallation) bool { return !requiredFlipped(before, after) }))),
		kit.Map(on.cache(), &corev1.Namespace{}, shootOfNamespace, notCreated[*corev1.Namespace](), when(never[*corev1.Namespace])),
		kit.Func(on.ports.ControlPlanes.Subscribe),
		cacheOnly(garden, &gardenv1beta1.Project{}), cacheOnly(on.Cluster, blankCluster()),
		cacheOnly(garden, &gardenv1beta1.CloudProfile{}), cacheOnly(garden, &gardenv1beta1.NamespacedCloudProfile{}),
	)
}

func hasSucceeded(s *gardenv1beta1.Shoot) bool {
	return operationOf(s.Status.LastOperation).State == shoot.Succeeded
}

// awaitsItsTime is true for a Shoot that has a timer for its next operation. Waking all
// of those inside their maintenance window would start all their operations at once.
func awaitsItsTime(s *gardenv1beta1.Shoot) bool {
	return hasSucceeded(s) && !object.Truthy(s.Annotations[constants.ShootIgnore])
}

// extensionChanges queues the Shoot of each extension object that goes, or that changes in a way that matters.
func extensionChanges(on site, matters func(before, after shoot.ExtensionObject) bool) []watch {
	return convert(extension.ShootKinds(), func(kind extension.Kind) watch {
		return kit.Map(on.cache(), on.blankExtension(kind), shootAround[extensionsv1alpha1.Object](on), notCreated[extensionsv1alpha1.Object](),
			when(func(before, after extensionsv1alpha1.Object) bool {
				return matters(extensionObjectOf(kind, before), extensionObjectOf(kind, after))
			}))
	})
}

// shootAround maps an object on a Seed to the Shoot in whose namespace it is.
func shootAround[O client.Object](on site) func(context.Context, O) ([]object.Key, error) {
	return func(ctx context.Context, o O) ([]object.Key, error) {
		namespace := &corev1.Namespace{}
		if err := on.cache().Get(ctx, client.ObjectKey{Name: o.GetNamespace()}, namespace); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return shootOfNamespace(ctx, namespace)
	}
}

// AddCare runs service.Care.
func (c *Controllers) AddCare(s Settings, care *service.Care) error {
	operationChanged := func(before, after *gardenv1beta1.Shoot) bool {
		was, is := statusOf(before.Status), statusOf(after.Status)
		return was.Operation.Type != is.Operation.Type || was.Operation.State != is.Operation.State || len(was.Errors) != len(is.Errors) ||
			len(subjectOf(object.Shoot, before).InStatus) != len(subjectOf(object.Shoot, after).InStatus) ||
			marksChanged(before, after) && after.Labels[constants.ShootStatus] == ""
	}
	return c.addOnSeeds(s, object.Shoot, care.Reconcile, func(on site) []watch {
		return append(extensionChanges(on, func(before, after shoot.ExtensionObject) bool { return !slices.Equal(before.Reports, after.Reports) }),
			kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.Shoot{}, hostedOn(on), notCreated[*gardenv1beta1.Shoot](), when(operationChanged)),
			kit.Events(c.Garden.cache(), &gardenv1beta1.Shoot{}, firstChecks(care), hostedOn(on)),
			kit.Map(on.cache(), &resourcesv1alpha1.ManagedResource{}, shootAround[*resourcesv1alpha1.ManagedResource](on), notCreated[*resourcesv1alpha1.ManagedResource]()),
			kit.Func(on.ports.ControlPlanes.Subscribe),
		)
	})
}

// firstChecks has a Shoot that was well when this process found it wait for its turn.
func firstChecks(care *service.Care) handler.TypedFuncs[*gardenv1beta1.Shoot, object.Key] {
	return handler.TypedFuncs[*gardenv1beta1.Shoot, object.Key]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*gardenv1beta1.Shoot], q workqueue.TypedRateLimitingInterface[object.Key]) {
			if found := shootOf(e.Object); found.AtRest() {
				q.AddAfter(found.Key, found.NextCheck(care.Period, care.Clock.Now()))
			} else {
				q.Add(found.Key)
			}
		},
	}
}

// wishesChanged also sees what raises no generation: annotations, and a confined Shoot's spec.
func wishesChanged(before, after *gardenv1beta1.Shoot) bool {
	return specChanged(before, after) || !maps.Equal(before.Annotations, after.Annotations) || !equality.Semantic.DeepEqual(before.Spec, after.Spec)
}

// AddHibernation runs service.Calendar's Hibernate.
func (c *Controllers) AddHibernation(s Settings, calendar *service.Calendar) error {
	return c.addOnSeeds(s, object.Shoot, wallTime(calendar.Hibernate), func(on site) []watch {
		return []watch{kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.Shoot{}, hostedOn(on), when(wishesChanged))}
	})
}

// AddMaintenance runs service.Calendar's Maintain.
func (c *Controllers) AddMaintenance(s Settings, calendar *service.Calendar) error {
	return c.addOnSeeds(s, object.Shoot, wallTime(calendar.Maintain), func(on site) []watch {
		return []watch{
			kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.Shoot{}, hostedOn(on), when(wishesChanged)),
			cacheOnly(c.Garden, &gardenv1beta1.CloudProfile{}), cacheOnly(c.Garden, &gardenv1beta1.NamespacedCloudProfile{}),
		}
	})
}

// wallTime cuts long waits short: timers stand still while a machine sleeps, but the calendar does not.
func wallTime(pass passFunc) passFunc {
	return func(ctx context.Context, key object.Key) (time.Duration, error) {
		again, err := pass(ctx, key)
		return min(again, time.Minute), err
	}
}

func hostedOn(on site) predicate.TypedPredicate[*gardenv1beta1.Shoot] {
	return predicate.NewTypedPredicateFuncs(func(s *gardenv1beta1.Shoot) bool { return ptr.Deref(s.Spec.SeedName, "") == string(on.name) })
}
