package k8s

import (
	"context"
	"maps"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

func inGarden(names ...string) []object.Key {
	return convert(names, func(name string) object.Key { return object.Key{Namespace: constants.GardenNamespace, Name: name} })
}

// AddHosting runs service.Hosting.
func (c *Controllers) AddHosting(s Settings, hosting Reconciler) error {
	garden := c.Garden
	// Every Shoot that is or was a Seed, on any Seed or none, is found by the name of its Seed.
	hostOf := func(ctx context.Context, names ...string) ([]object.Key, error) {
		stored := &gardenv1beta1.Seed{}
		for _, name := range names {
			if err := garden.cache().Get(ctx, client.ObjectKey{Name: name}, stored); err != nil || stored.Annotations[shootspec.SeedOwner] == "" {
				return nil, client.IgnoreNotFound(err)
			}
		}
		return inGarden(names...), nil
	}
	return c.addOnSeeds(s, object.Shoot, hosting.Reconcile, func(on site) []watch {
		return []watch{
			kit.Map(garden.cache(), &gardenv1beta1.Shoot{}, func(ctx context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
				keys, err := hostOf(ctx, string(on.name))
				if s.Namespace == constants.GardenNamespace {
					keys = append(keys, keyOf(s))
				}
				return keys, err
			}, hostedOn(on), when(hostChanged)),
			kit.Map(garden.cache(), &gardenv1beta1.Shoot{}, func(ctx context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
				return hostOf(ctx, seedNames(s.Spec.SeedName)...)
			}, notCreated[*gardenv1beta1.Shoot](), when(never[*gardenv1beta1.Shoot])),
			kit.Map(garden.cache(), &gardenv1beta1.Seed{}, func(ctx context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) {
				if s.Name != string(on.name) {
					return inGarden(s.Name), nil
				}
				children, err := shootsBySeed.keys(ctx, garden, constants.GardenNamespace, s.Name)
				return append(children, inGarden(s.Name)...), err
			}, when(seedChanged)),
			kit.Map(garden.cache(), &gardenv1beta1.ControllerInstallation{}, func(ctx context.Context, i apiInstallation) ([]object.Key, error) {
				return hostOf(ctx, referredName(i.Spec.SeedRef))
			}, when(specChanged[apiInstallation])),
			kit.Map(garden.cache(), metadataOf(gvkOf(object.Secret)), func(_ context.Context, o *metav1.PartialObjectMetadata) ([]object.Key, error) {
				return inGarden(seedOfSecret(o)...), nil
			}),
		}
	})
}

func hostChanged(before, after *gardenv1beta1.Shoot) bool {
	was, is := statusOf(before.Status), statusOf(after.Status)
	return after.Namespace == constants.GardenNamespace && (wishesChanged(before, after) || !maps.Equal(before.Labels, after.Labels) ||
		was.Operation.State != is.Operation.State || was.ObservedGeneration != is.ObservedGeneration || was.URL != is.URL)
}
