package installations

import (
	"context"
	"errors"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

// AddPlanner adds the controller "controllerregistration". Its keys are Seeds, for which it creates and deletes
// installations.
func AddPlanner(g *controller.Group, s controller.Settings, planner *service.Planner) error {
	garden := g.Garden
	everySeed := seedKeys(garden)
	installationChanged := func(before, after apiInstallation) bool {
		return filter.SpecChanged(before, after) ||
			filter.LabelsOrFinalizersChanged(before, after) ||
			catalogs.RequiredChanged(before, after)
	}
	entryChanged := func(before, after *gardenv1beta1.BackupEntry) bool {
		return filter.SpecChanged(before, after) || !ptr.Equal(before.Status.SeedName, after.Status.SeedName)
	}
	// A change to a Secret or ConfigMap that a ControllerDeployment refers to concerns every Seed.
	watchReferred := func(kind object.Kind) controller.Watch {
		seedsOf := func(ctx context.Context, o *metav1.PartialObjectMetadata) ([]object.Key, error) {
			if o.Namespace != constants.GardenNamespace {
				return nil, nil
			}
			users, err := deploymentsByResource.Keys(ctx, garden, object.Ref{Kind: kind, Key: convert.Key(o)}.String())
			if len(users) == 0 {
				return nil, err
			}
			return everySeed(ctx)
		}
		return kit.Map(garden.Cache(), kube.Metadata(kind), seedsOf)
	}
	return controller.Add(g, controller.For(object.Seed, s, controller.Paced(planner.Reconcile)),
		kit.Self[object.Key](garden.Cache(), &gardenv1beta1.Seed{}, filter.Updates(seeds.Edited)),
		controller.QueueAll(garden, &gardenv1beta1.ControllerRegistration{}, everySeed),
		controller.QueueAll(garden, &gardenv1.ControllerDeployment{}, everySeed),
		catalogs.InstallationsBySeed.QueueReferred(garden, filter.Updates(installationChanged)),
		shootsByEitherSeed.QueueReferred(garden, filter.Updates(mayNeedOtherExtensions)),
		bucketsBySeed.QueueReferred(garden, filter.Updates(filter.SpecChanged[*gardenv1beta1.BackupBucket])),
		entriesBySeed.QueueReferred(garden, filter.Updates(entryChanged)),
		watchReferred(object.Secret),
		watchReferred(object.ConfigMap),
	)
}

func seedKeys(garden *kube.Cluster) func(context.Context) ([]object.Key, error) {
	return func(ctx context.Context) ([]object.Key, error) {
		return kube.ListKeys(ctx, garden.Cache(), &gardenv1beta1.SeedList{})
	}
}

// mayNeedOtherExtensions is true if the Shoot may now order other types of extension object, or on another Seed.
func mayNeedOtherExtensions(before, after *gardenv1beta1.Shoot) bool {
	equal := equality.Semantic.DeepEqual
	return !ptr.Equal(before.Spec.SeedName, after.Spec.SeedName) ||
		!ptr.Equal(before.Status.SeedName, after.Status.SeedName) ||
		before.Status.TechnicalID != after.Status.TechnicalID ||
		!equal(before.Spec.Provider.Workers, after.Spec.Provider.Workers) ||
		!equal(before.Spec.Extensions, after.Spec.Extensions) ||
		!equal(before.Spec.DNS, after.Spec.DNS)
}

// AddFinalizers adds the two companions of "controllerregistration" that keep a Seed and a ControllerRegistration from
// being deleted while they have installations.
func AddFinalizers(g *controller.Group, s controller.Settings, planner *service.Planner) error {
	comesOrGoes := filter.NoUpdates[apiInstallation]()
	return errors.Join(
		addFinalizer(g, s.Companion("-seed-finalizer", s.Workers), planner, object.Seed,
			catalogs.InstallationsBySeed.QueueReferred(g.Garden, comesOrGoes)),
		addFinalizer(g, s.Companion("-finalizer", s.Workers), planner, object.ControllerRegistration,
			byRegistration.QueueReferred(g.Garden, comesOrGoes)),
	)
}

// AddDeployments adds the controller "controllerdeployment". It keeps a ControllerDeployment from being deleted while a
// ControllerRegistration refers to it.
func AddDeployments(g *controller.Group, s controller.Settings, planner *service.Planner) error {
	return addFinalizer(g, s, planner, object.ControllerDeployment, registrationsByDeployment.QueueReferred(g.Garden))
}

func addFinalizer(
	g *controller.Group, s controller.Settings, planner *service.Planner, kind object.Kind, holders controller.Watch,
) error {
	pass := func(ctx context.Context, key object.Key) (time.Duration, error) {
		return planner.Hold(ctx, object.Ref{Kind: kind, Key: key})
	}
	changed := func(before, after client.Object) bool {
		return convert.Meta(before).Terminating != convert.Meta(after).Terminating ||
			filter.LabelsOrFinalizersChanged(before, after)
	}
	itself := kit.Self[object.Key](g.Garden.Cache(), blankOf(kind), filter.Updates(changed))
	return controller.Add(g, controller.For(kind, s, pass), holders, itself)
}
