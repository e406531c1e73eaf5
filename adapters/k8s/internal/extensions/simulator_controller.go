package extensions

import (
	"context"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// simulatedKey names an extension object on a Seed.
type simulatedKey struct {
	seed seed.Name
	kind extension.Kind
	key  object.Key
}

func (s simulatedKey) String() string { return string(s.kind) + " " + s.key.String() }

// AddSimulator adds the controller "simulator". It answers the extension objects of the types that their Seed is
// annotated to simulate.
func AddSimulator(g *controller.Group, s controller.Settings) error {
	sim := simulation{garden: g.Garden, sites: g.Sites}
	locate := func(k simulatedKey) controller.SeedKey { return controller.SeedKey{Seed: k.seed, Key: k.key} }
	spec := controller.Spec[simulatedKey]{Settings: s, Pass: sim.answer, Subjects: seeds.ShootOrSeed(g.Sites, locate)}
	_, err := controller.AddOnSeeds(g, spec, sim.watches)
	return err
}

type simulation struct {
	garden *kube.Cluster
	sites  *controller.Sites
}

func (s simulation) watches(site controller.Site) []kit.Watch[simulatedKey] {
	ofSeed := func(ctx context.Context, _ *gardenv1beta1.Seed) ([]simulatedKey, error) {
		return s.objectsIn(ctx, site, "")
	}
	ofCluster := func(ctx context.Context, c *metav1.PartialObjectMetadata) ([]simulatedKey, error) {
		return s.objectsIn(ctx, site, kube.NamespaceOrAll(c.Name))
	}
	watches := []kit.Watch[simulatedKey]{
		kit.Map(s.garden.Cache(), &gardenv1beta1.Seed{}, ofSeed, seeds.Is(site), filter.Updates(seeds.Edited)),
		kit.Map(site.Cluster.Cache(), BlankCluster(), ofCluster),
	}
	for _, kind := range extension.ShootKinds() {
		itself := func(_ context.Context, o extensionsv1alpha1.Object) ([]simulatedKey, error) {
			return []simulatedKey{{site.Name, kind, convert.Key(o)}}, nil
		}
		watches = append(watches, kit.Map(site.Cluster.Cache(), Blank(site.Cluster, kind), itself))
	}
	return watches
}

// objectsIn returns the extension objects in a namespace, or none if the Seed simulates nothing.
func (s simulation) objectsIn(
	ctx context.Context, site controller.Site, in kube.NamespaceOrAll,
) ([]simulatedKey, error) {
	host := &gardenv1beta1.Seed{}
	err := s.garden.Cache().Get(ctx, client.ObjectKey{Name: string(site.Name)}, host)
	if err != nil || host.Annotations[seeds.SimulatedTypes] == "" {
		return nil, client.IgnoreNotFound(err)
	}
	var all []simulatedKey
	for _, kind := range extension.ShootKinds() {
		keys, err := kube.ListKeys(ctx, site.Cluster.Cache(), BlankList(site.Cluster, kind), in)
		if err != nil {
			return all, err
		}
		for _, key := range keys {
			all = append(all, simulatedKey{site.Name, kind, key})
		}
	}
	return all, nil
}

func (s simulation) answer(ctx context.Context, k simulatedKey) (time.Duration, error) {
	site, open := s.sites.Find(k.seed)
	if !open {
		return 0, nil
	}
	o := Blank(site.Cluster, k.kind)
	if err := site.Cluster.Get(ctx, ports.Cached, client.ObjectKey(k.key), o); err != nil || o.GetUID() == "" {
		return 0, err
	}
	catalog, err := catalogs.New(s.garden).Catalog(ctx, site.Name)
	if err != nil || !catalog.Simulates(extension.Resource{Kind: k.kind, Type: o.GetExtensionSpec().GetExtensionType()}) {
		return 0, err
	}
	provider := simulator.Simulator{Client: site.Cluster.Cached, Live: site.Cluster.Live}
	again, err := provider.Answer(ctx, k.kind, o, time.Now())
	return again, kube.AsConflict(err)
}
