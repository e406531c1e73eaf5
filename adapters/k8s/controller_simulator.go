package k8s

import (
	"context"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

type simulated struct {
	on   seed.Name
	kind extension.Kind
	key  object.Key
}

func (s simulated) String() string { return string(s.kind) + " " + s.key.String() }

// AddSimulator answers the extension objects of the types that their Seed is annotated to simulate.
func (c *Controllers) AddSimulator(s Settings) error {
	about := shootOrSeed(c.Sites, func(key simulated) seedKey { return seedKey{key.on, key.key} })
	_, err := onSeeds(c, s, about, kit.Options[simulated]{}, c.simulate, func(on site) []kit.Watch[simulated] {
		watches := []kit.Watch[simulated]{
			kit.Map(c.Garden.cache(), &gardenv1beta1.Seed{}, func(ctx context.Context, _ *gardenv1beta1.Seed) ([]simulated, error) {
				return c.simulatedIn(ctx, on, "")
			}, isSeed(on), when(seedEdited)),
			kit.Map(on.cache(), blankCluster(), func(ctx context.Context, cluster *metav1.PartialObjectMetadata) ([]simulated, error) {
				return c.simulatedIn(ctx, on, cluster.Name)
			}),
		}
		for _, kind := range extension.ShootKinds() {
			watches = append(watches, kit.Map(on.cache(), on.blankExtension(kind), func(_ context.Context, o extensionsv1alpha1.Object) ([]simulated, error) {
				return []simulated{{on.name, kind, keyOf(o)}}, nil
			}))
		}
		return watches
	})
	return err
}

// simulatedIn returns the objects in a namespace or, given "", in all; none if the Seed simulates nothing.
func (c *Controllers) simulatedIn(ctx context.Context, on site, namespace string) (keys []simulated, err error) {
	host := &gardenv1beta1.Seed{}
	if err := c.Garden.cache().Get(ctx, client.ObjectKey{Name: string(on.name)}, host); err != nil || host.Annotations[SimulatedTypes] == "" {
		return nil, client.IgnoreNotFound(err)
	}
	for _, kind := range extension.ShootKinds() {
		found, err := listAs[client.Object](ctx, on.cache(), on.blankExtensions(kind), namespaceOrAll(namespace), client.UnsafeDisableDeepCopy)
		if err != nil {
			return keys, err
		}
		keys = append(keys, convert(found, func(o client.Object) simulated { return simulated{on.name, kind, keyOf(o)} })...)
	}
	return keys, nil
}

func (c *Controllers) simulate(ctx context.Context, s simulated) (time.Duration, error) {
	on, open := c.Sites.find(s.on)
	if !open {
		return 0, nil
	}
	o := on.blankExtension(s.kind)
	if err := on.get(ctx, ports.Cached, client.ObjectKey(s.key), o); err != nil || o.GetUID() == "" {
		return 0, err
	}
	catalog, err := catalogs{c.Garden}.Catalog(ctx, on.name)
	if err != nil || !catalog.Simulates(extension.Resource{Kind: s.kind, Type: o.GetExtensionSpec().GetExtensionType()}) {
		return 0, err
	}
	again, err := simulator.Simulator{Client: on.cached, Live: on.live}.Answer(ctx, s.kind, o, time.Now())
	return again, asConflict(err)
}
