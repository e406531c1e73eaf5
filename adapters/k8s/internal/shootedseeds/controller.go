package shootedseeds

import (
	"context"
	"maps"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Add adds the controller "shooted-seed-registration". Its keys are Shoots in the namespace garden, and a Seed that is
// made of one has the same name.
func Add(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	spec := controller.For(object.Shoot, s, pass)
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		m := mapper{garden: g.Garden, parent: site.Name}
		cache := g.Garden.Cache()
		return []controller.Watch{
			kit.Map(cache, &gardenv1beta1.Shoot{}, m.ofHostedShoot, shoots.HostedOn(site), filter.Updates(candidateChanged)),
			kit.Map(cache, &gardenv1beta1.Shoot{}, m.ofDeletedShoot, filter.OnlyDeletions[*gardenv1beta1.Shoot]()),
			kit.Map(cache, &gardenv1beta1.Seed{}, m.ofSeed, filter.Updates(seeds.Changed)),
			kit.Map(cache, &gardenv1beta1.ControllerInstallation{}, m.ofInstallation,
				filter.Updates(filter.SpecChanged[*gardenv1beta1.ControllerInstallation])),
			kit.Map(cache, kube.Metadata(object.Secret), ofSecret),
		}
	})
	return err
}

// candidateChanged is true for a Shoot that can be a Seed, if anything has changed that the Seed is made from.
func candidateChanged(before, after *gardenv1beta1.Shoot) bool {
	if after.Namespace != constants.GardenNamespace {
		return false
	}
	was, is := shoots.StatusOf(before.Status), shoots.StatusOf(after.Status)
	return shoots.Edited(before, after) ||
		!maps.Equal(before.Labels, after.Labels) ||
		was.Operation.State != is.Operation.State ||
		was.ObservedGeneration != is.ObservedGeneration ||
		was.URL != is.URL
}

func inGarden(names ...string) []object.Key {
	return convert.KeysIn(constants.GardenNamespace, names...)
}

// mapper maps objects to the Shoots whose Seeds they concern.
type mapper struct {
	garden *kube.Cluster
	// parent is the Seed whose site the watches belong to.
	parent seed.Name
}

// shootOfSeed returns the Shoot that a Seed was made of, or none for any other Seed.
func (m mapper) shootOfSeed(ctx context.Context, name string) ([]object.Key, error) {
	stored := &gardenv1beta1.Seed{}
	err := m.garden.Cache().Get(ctx, client.ObjectKey{Name: name}, stored)
	if err != nil || stored.Annotations[shootspec.SeedOwner] == "" {
		return nil, client.IgnoreNotFound(err)
	}
	return inGarden(name), nil
}

// ofHostedShoot returns the Shoot itself if it can be a Seed, and the Shoot that its own Seed was made of.
func (m mapper) ofHostedShoot(ctx context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
	keys, err := m.shootOfSeed(ctx, string(m.parent))
	if s.Namespace == constants.GardenNamespace {
		keys = append(keys, convert.Key(s))
	}
	return keys, err
}

// ofDeletedShoot is for a Seed whose removal waits for its last Shoot.
func (m mapper) ofDeletedShoot(ctx context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
	if s.Spec.SeedName == nil {
		return nil, nil
	}
	return m.shootOfSeed(ctx, *s.Spec.SeedName)
}

// ofSeed returns the Shoot of the same name. For the parent it also returns the Shoots on it, whose Seeds inherit
// from it.
func (m mapper) ofSeed(ctx context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) {
	if s.Name != string(m.parent) {
		return inGarden(s.Name), nil
	}
	children, err := shoots.BySeed.KeysIn(ctx, m.garden, constants.GardenNamespace, s.Name)
	return append(children, inGarden(s.Name)...), err
}

func (m mapper) ofInstallation(ctx context.Context, i *gardenv1beta1.ControllerInstallation) ([]object.Key, error) {
	return m.shootOfSeed(ctx, catalogs.SeedOf(i))
}

func ofSecret(_ context.Context, secret *metav1.PartialObjectMetadata) ([]object.Key, error) {
	return inGarden(seeds.OfSecret(secret)...), nil
}
