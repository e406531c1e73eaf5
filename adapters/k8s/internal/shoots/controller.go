package shoots

import (
	"context"
	"reflect"
	"slices"
	"sync"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
)

// AddShoots adds the controller "shoot", and two companions with half as many workers each: "shoot-seeds" for the
// Shoots that are Seeds, and "shoot-controllerinstallation" for service.Updates.
func AddShoots(g *controller.Group, s controller.Settings, lifecycle *service.Shoots, updates service.Updates) error {
	g.Sites.BeforeOpening(func(ctx context.Context, name seed.Name) {
		if err := lifecycle.AbortStale(ctx, name); err != nil && ctx.Err() == nil {
			g.Log.Error("Could not abort every stale operation; each is retried on its own", "seed", name, "error", err)
		}
	})
	completePolicy := sync.OnceFunc(func() { // Only at the start is it known which controllers run.
		lifecycle.Policy.Started = lifecycle.Clock.Now()
		lifecycle.Policy.HeartbeatElsewhere = !g.GivesHeartbeats
		if !g.GivesHeartbeats {
			g.Log.Warn("The controller seed does not run here. " +
				"No Shoot starts unless another process runs it for the same Seeds")
		}
	})
	add := func(s controller.Settings, pass controller.Pass[object.Key]) (*kit.Controller[object.Key], error) {
		spec := controller.For(object.Shoot, s, pass)
		spec.Options.Prepare = func(context.Context) error {
			completePolicy()
			return nil
		}
		return controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
			if lifecycle.Backups == nil {
				return lifecycleWatches(g.Garden, site)
			}
			return append(lifecycleWatches(g.Garden, site), kit.Func(lifecycle.Backups.Backups.Subscribe))
		})
	}

	half := s.Workers/2 + 1
	pools := &workerPools{shoots: lifecycle.Shoots, pass: lifecycle.Reconcile}
	ordinary, err := add(s, pools.passFor(ordinaryShoots))
	if err != nil {
		return err
	}
	usedAsSeeds, err := add(s.Companion("-seeds", half), pools.passFor(shootsUsedAsSeeds))
	if err != nil {
		return err
	}
	updates.Wake = func(key object.Key) {
		ordinary.Enqueue(key)
		usedAsSeeds.Enqueue(key)
	}
	return addUpdates(g, s.Companion("-controllerinstallation", half), updates)
}

// addUpdates watches for installations that are new, or whose Seed or registration has another spec.
func addUpdates(g *controller.Group, s controller.Settings, updates service.Updates) error {
	type apiInstallation = *gardenv1beta1.ControllerInstallation
	newOrChanged := predicate.TypedFuncs[apiInstallation]{
		CreateFunc: func(e event.TypedCreateEvent[apiInstallation]) bool { return !e.IsInInitialList },
		DeleteFunc: func(event.TypedDeleteEvent[apiInstallation]) bool { return false },
		UpdateFunc: func(e event.TypedUpdateEvent[apiInstallation]) bool {
			changed := func(label string) bool { return e.ObjectOld.Labels[label] != e.ObjectNew.Labels[label] }
			return changed(catalogs.SeedHash) || changed(catalogs.RegistrationHash)
		},
	}
	spec := controller.For(object.ControllerInstallation, s, updates.Reconcile)
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		blank := &gardenv1beta1.ControllerInstallation{}
		return []controller.Watch{kit.Self[object.Key](g.Garden.Cache(), blank, catalogs.InstalledOn(site), newOrChanged)}
	})
	return err
}

// lifecycleWatches has whatever can start one of a Shoot's operations, or let one go on.
func lifecycleWatches(garden *kube.Cluster, site controller.Site) []controller.Watch {
	shootOfSeed := func(_ context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) {
		return convert.KeysIn(constants.GardenNamespace, s.Name), nil
	}
	return slices.Concat(
		watchExtensionObjects(site, changedBeyondHealth),
		backgroundWatches(garden, site),
		[]controller.Watch{
			watchEdits(garden, site),
			kit.Func(site.Ports.ControlPlanes.Subscribe),
			// A deletion waits for the Seed that was made of the Shoot, and for the Shoot's namespace.
			kit.Map(garden.Cache(), &gardenv1beta1.Seed{}, shootOfSeed, filter.OnlyDeletions[*gardenv1beta1.Seed]()),
			kit.Map(site.Cluster.Cache(), &corev1.Namespace{}, seeds.ShootOfNamespace,
				filter.OnlyDeletions[*corev1.Namespace]()),
			controller.AwaitCache(garden, &gardenv1beta1.Project{}),
			controller.AwaitCache(garden, &gardenv1beta1.CloudProfile{}),
			controller.AwaitCache(garden, &gardenv1beta1.NamespacedCloudProfile{}),
			controller.AwaitCache(site.Cluster, extensions.BlankCluster()),
		},
	)
}

func changedBeyondHealth(before, after shoot.ExtensionObject) bool {
	before.Revision, after.Revision = "", ""
	before.Reports, after.Reports = nil, nil
	return !reflect.DeepEqual(before, after)
}

// backgroundWatches can each wake all of a Seed's Shoots, and so queue them behind users' edits.
func backgroundWatches(garden *kube.Cluster, site controller.Site) []controller.Watch {
	hostedExcept := func(ctx context.Context, leftOut func(*gardenv1beta1.Shoot) bool) ([]object.Key, error) {
		hosted, err := BySeed.Peek(ctx, garden, string(site.Name))
		return convert.Keys(slices.DeleteFunc(hosted, leftOut)), err
	}
	unfinished := func(ctx context.Context) ([]object.Key, error) { return hostedExcept(ctx, hasSucceeded) }
	// An update is mapped for the Seed as it was, too. So both the start and the end of an emergency stop wake all.
	affectedByEdit := func(ctx context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) {
		stopped := seeds.FromAPI(s).EmergencyStop
		return hostedExcept(ctx, func(hosted *gardenv1beta1.Shoot) bool { return !stopped && hasTimer(hosted) })
	}
	changedBeyondRequired := func(before, after *gardenv1beta1.ControllerInstallation) bool {
		others := func(i *gardenv1beta1.ControllerInstallation) []object.Condition {
			isRequired := func(c object.Condition) bool { return c.Type == extension.Required }
			return slices.DeleteFunc(convert.Conditions(i.Status.Conditions), isRequired)
		}
		return !catalogs.RequiredChanged(before, after) || !slices.Equal(others(before), others(after))
	}
	return convert.Each([]controller.Watch{
		kit.Map(garden.Cache(), &gardenv1beta1.Seed{}, affectedByEdit,
			seeds.Is(site), filter.NoCreations[*gardenv1beta1.Seed](), filter.Updates(seeds.Edited)),
		controller.QueueAll(garden, &gardenv1beta1.Seed{}, unfinished, seeds.Is(site), filter.Updates(seeds.Changed)),
		controller.QueueAll(garden, &gardenv1beta1.ControllerRegistration{}, unfinished),
		controller.QueueAll(garden, &gardenv1beta1.ControllerInstallation{}, unfinished,
			catalogs.InstalledOn(site), filter.Updates(changedBeyondRequired)),
	}, kit.Background[object.Key])
}

func hasSucceeded(s *gardenv1beta1.Shoot) bool {
	return operationOf(s.Status.LastOperation).State == shoot.Succeeded
}

// hasTimer is true for a Shoot that is already queued for the time of its next operation. Waking all of those inside
// their maintenance window would start all their operations at once.
func hasTimer(s *gardenv1beta1.Shoot) bool {
	return hasSucceeded(s) && !object.Truthy(s.Annotations[constants.ShootIgnore])
}
