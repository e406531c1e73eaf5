package k8s

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

type apiInstallation = *gardenv1beta1.ControllerInstallation

func installedOn(on site) predicate.TypedPredicate[apiInstallation] {
	return predicate.NewTypedPredicateFuncs(func(i apiInstallation) bool { return referredName(i.Spec.SeedRef) == string(on.name) })
}

func requiredFlipped(before, after apiInstallation) bool {
	return conditionOf(before.Status.Conditions, extension.Required).Status != conditionOf(after.Status.Conditions, extension.Required).Status
}

func byName(names ...string) []object.Key {
	return convert(names, func(name string) object.Key { return object.Key{Name: name} })
}

// AddPlanner runs service.Planner's Reconcile.
func (c *Controllers) AddPlanner(s Settings, planner *service.Planner) error {
	garden := c.Garden
	everySeed := func(ctx context.Context, _ client.Object) ([]object.Key, error) {
		all, err := listAs[*gardenv1beta1.Seed](ctx, garden.cache(), &gardenv1beta1.SeedList{}, client.UnsafeDisableDeepCopy)
		return keysOf(all), err
	}
	watches := []watch{
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Seed{}, when(seedEdited)),
		kit.Map[object.Key, client.Object](garden.cache(), &gardenv1beta1.ControllerRegistration{}, everySeed),
		kit.Map[object.Key, client.Object](garden.cache(), &gardenv1.ControllerDeployment{}, everySeed),
		installationsBySeed.watch(garden, when(func(before, after apiInstallation) bool {
			return specChanged(before, after) || marksChanged(before, after) || requiredFlipped(before, after)
		})),
		shootsByEitherSeed.watch(garden, when(needsChanged)),
		bucketsBySeed.watch(garden, when(specChanged[*gardenv1beta1.BackupBucket])),
		entriesBySeed.watch(garden, when(func(before, after *gardenv1beta1.BackupEntry) bool {
			return specChanged(before, after) || !reflect.DeepEqual(before.Status.SeedName, after.Status.SeedName)
		})),
	}
	for _, kind := range []object.Kind{object.Secret, object.ConfigMap} {
		watches = append(watches, kit.Map(garden.cache(), metadataOf(gvkOf(kind)), func(ctx context.Context, o *metav1.PartialObjectMetadata) ([]object.Key, error) {
			if o.Namespace != constants.GardenNamespace {
				return nil, nil
			}
			if users, err := deploymentsByResource.keys(ctx, garden, "", object.Ref{Kind: kind, Key: keyOf(o)}.String()); len(users) == 0 {
				return nil, err
			}
			return everySeed(ctx, o)
		}))
	}
	return c.addPlain(s, object.Seed, planner.Reconcile, watches...)
}

// needsChanged is true if the Shoot may order other types of extension object, or on another Seed.
func needsChanged(before, after *gardenv1beta1.Shoot) bool {
	needs := func(s *gardenv1beta1.Shoot) []any {
		return []any{s.Spec.SeedName, s.Status.SeedName, s.Status.TechnicalID, s.Spec.Provider.Workers, s.Spec.Extensions, s.Spec.DNS}
	}
	return !equality.Semantic.DeepEqual(needs(before), needs(after))
}

// AddHolds runs service.Planner's Hold for Seeds and ControllerRegistrations.
func (c *Controllers) AddHolds(s Settings, planner *service.Planner) error {
	garden, comesOrGoes := c.Garden, when(never[apiInstallation])
	named := func(suffix string) Settings {
		return Settings{Name: s.Name + suffix, Workers: s.Workers, SyncTimeout: s.SyncTimeout}
	}
	return errors.Join(
		c.addHold(named("-seed-finalizer"), planner, object.Seed, installationsBySeed.watch(garden, comesOrGoes)),
		c.addHold(named("-finalizer"), planner, object.ControllerRegistration, installationsByRegistration.watch(garden, comesOrGoes)),
	)
}

// AddDeployments runs service.Planner's Hold for ControllerDeployments.
func (c *Controllers) AddDeployments(s Settings, planner *service.Planner) error {
	return c.addHold(s, planner, object.ControllerDeployment, registrationsByDeployment.watch(c.Garden))
}

func (c *Controllers) addHold(s Settings, planner *service.Planner, kind object.Kind, holders watch) error {
	return c.addPlain(s, kind, func(ctx context.Context, key object.Key) (time.Duration, error) {
		return planner.Hold(ctx, object.Ref{Kind: kind, Key: key})
	}, holders, kit.Self[object.Key](c.Garden.cache(), blankHeld(kind), when(func(before, after client.Object) bool {
		return metaOf(before).Terminating != metaOf(after).Terminating || marksChanged(before, after)
	})))
}

// AddInstaller runs service.Installations' Install.
func (c *Controllers) AddInstaller(s Settings, installations *service.Installations) error {
	garden := c.Garden
	return c.addOnSeeds(s, object.ControllerInstallation, installations.Install, func(on site) []watch {
		return []watch{
			kit.Self[object.Key](garden.cache(), &gardenv1beta1.ControllerInstallation{}, installedOn(on), when(func(before, after apiInstallation) bool {
				return specChanged(before, after) || !reflect.DeepEqual(before.Annotations, after.Annotations) || after.DeletionTimestamp != nil && requiredFlipped(before, after)
			})),
			installationsBySeed.of(garden, &gardenv1beta1.Seed{}, when(func(before, after client.Object) bool {
				was, is := before.(*gardenv1beta1.Seed), after.(*gardenv1beta1.Seed)
				return seedEdited(was, is) || seedOf(was).Status.Cluster != seedOf(is).Status.Cluster
			})),
			// An edit of these two reaches the installation as a new reference.
			installationsByRegistration.of(garden, &gardenv1beta1.ControllerRegistration{}, when(never[client.Object])),
			installationsByDeployment.of(garden, &gardenv1.ControllerDeployment{}, when(never[client.Object])),
			kit.Map[object.Key, client.Object](on.cache(), &resourcesv1alpha1.ManagedResource{}, installationOfRelease, onlyDeleted),
			kit.Map[object.Key, client.Object](on.cache(), metadataOf(gvkOf(object.Secret)), installationOfRelease, onlyDeleted),
			kit.Map[object.Key, client.Object](on.cache(), &corev1.Namespace{}, func(_ context.Context, n client.Object) ([]object.Key, error) {
				if name, isExtensions := strings.CutPrefix(n.GetName(), extension.Installation{}.Namespace()); isExtensions {
					return byName(name), nil
				}
				return nil, nil
			}, onlyDeleted),
		}
	})
}

// AddInstallationCare runs service.Installations' Check.
func (c *Controllers) AddInstallationCare(s Settings, installations *service.Installations) error {
	garden := c.Garden
	return c.addOnSeeds(s, object.ControllerInstallation, installations.Check, func(on site) []watch {
		return []watch{
			kit.Self[object.Key](garden.cache(), &gardenv1beta1.ControllerInstallation{}, installedOn(on)),
			kit.Map[object.Key, client.Object](on.cache(), &resourcesv1alpha1.ManagedResource{}, installationOfRelease),
			installationsByDeployment.of(garden, &gardenv1.ControllerDeployment{}, when(never[client.Object])),
			cacheOnly(garden, &gardenv1beta1.ControllerRegistration{}), cacheOnly(garden, &gardenv1beta1.Seed{}), cacheOnly(on.Cluster, &corev1.Namespace{}),
		}
	})
}

func installationOfRelease(_ context.Context, o client.Object) ([]object.Key, error) {
	if name := o.GetLabels()[installationLabel]; name != "" && o.GetNamespace() == constants.GardenNamespace {
		return byName(name), nil
	}
	return nil, nil
}
