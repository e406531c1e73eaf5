package provider

import (
	"context"
	"sync"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/answer"
	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// A pass takes time for each node, so a cluster's events within this period lead to only one pass.
const eventBatchPeriod = 250 * time.Millisecond

// simulation gives the simulated Workers on all of our Seeds their nodes.
type simulation struct {
	group      *controller.Group
	controller *kit.Controller[controller.SeedKey]
	// services has a *service.Workers for the seed.Name of each open site.
	services sync.Map
}

// AddSimulated adds the controller of simulated Workers.
func AddSimulated(g *controller.Group, settings controller.Settings) (err error) {
	s := &simulation{group: g}
	spec := controller.Spec[controller.SeedKey]{
		Settings: settings,
		Pass:     s.pass,
		Subjects: seeds.ShootOrSeed(g.Sites, func(k controller.SeedKey) controller.SeedKey { return k }),
		Options:  kit.Options[controller.SeedKey]{MaxBackoff: 5 * time.Second},
	}
	s.controller, err = controller.AddOnSeeds(g, spec, s.serve)
	return err
}

func (s *simulation) pass(ctx context.Context, k controller.SeedKey) (time.Duration, error) {
	workers, open := s.services.Load(k.Seed)
	if !open {
		return 0, nil
	}
	return workers.(*service.Workers).Reconcile(ctx, k.Key)
}

// serve makes the site's service, and returns its watches.
func (s *simulation) serve(site controller.Site) []kit.Watch[controller.SeedKey] {
	shoots := &clusters{seed: site.Cluster, manager: s.group.Manager}
	shoots.subscribe(site.Lifetime, func(worker object.Key) {
		s.controller.EnqueueAfter(controller.SeedKey{Seed: site.Name, Key: worker}, eventBatchPeriod)
	})
	simulated := port{
		clusters:  shoots,
		finalizer: answer.SimulatorFinalizer,
		worker: func(ctx context.Context, key object.Key) (scriptedWorker, error) {
			return s.worker(ctx, site, key)
		},
	}
	// The clock is the real one, because its times are compared with those of the Shoot's API server.
	workers := &service.Workers{Workers: simulated, Machines: noHost{}, Clock: clock.RealClock{}}
	s.services.Store(site.Name, workers)
	context.AfterFunc(site.Lifetime, func() { s.services.CompareAndDelete(site.Name, workers) })

	workersIn := func(ctx context.Context, in kube.NamespaceOrAll) ([]controller.SeedKey, error) {
		keys, err := kube.ListKeys(ctx, site.Cluster.Cache(), &extensionsv1alpha1.WorkerList{}, in)
		return site.Keys(keys...), err
	}
	ofSeed := func(ctx context.Context, _ *gardenv1beta1.Seed) ([]controller.SeedKey, error) {
		return workersIn(ctx, "")
	}
	ofCluster := func(ctx context.Context, c *metav1.PartialObjectMetadata) ([]controller.SeedKey, error) {
		return workersIn(ctx, kube.NamespaceOrAll(c.Name))
	}
	itself := func(_ context.Context, w *extensionsv1alpha1.Worker) ([]controller.SeedKey, error) {
		return site.Keys(convert.Key(w)), nil
	}
	return []kit.Watch[controller.SeedKey]{
		kit.Map(s.group.Garden.Cache(), &gardenv1beta1.Seed{}, ofSeed, seeds.Is(site), filter.Updates(seeds.Edited)),
		kit.Map(site.Cluster.Cache(), extensions.BlankCluster(), ofCluster),
		kit.Map(site.Cluster.Cache(), &extensionsv1alpha1.Worker{}, itself),
	}
}

// worker leaves a Worker that is being deleted to the controller "simulator", since nothing has to be destroyed.
func (s *simulation) worker(ctx context.Context, site controller.Site, key object.Key) (scriptedWorker, error) {
	stored := &extensionsv1alpha1.Worker{}
	if err := site.Cluster.Get(ctx, ports.Cached, client.ObjectKey(key), stored); err != nil || stored.UID == "" {
		return scriptedWorker{}, err
	}
	catalog, err := catalogs.New(s.group.Garden).Catalog(ctx, site.Name)
	if err != nil || !catalog.Simulates(extension.Resource{Kind: extension.Worker, Type: stored.Spec.Type}) {
		return scriptedWorker{}, err
	}
	stored = &extensionsv1alpha1.Worker{}
	if err := site.Cluster.Get(ctx, ports.Live, client.ObjectKey(key), stored); err != nil || stored.UID == "" {
		return scriptedWorker{}, err
	}
	owner, err := answer.ShootOf(ctx, site.Cluster.Live, stored)
	if err != nil || stored.DeletionTimestamp != nil || !simulator.GetsNodes(stored, owner) {
		return scriptedWorker{}, err
	}
	w, err := workerOf(stored, owner, simulator.IsRequested(stored))
	for i, pool := range stored.Spec.Pools {
		simulatePool(&w.Pools[i], pool, stored.Spec.Region)
	}
	cue := simulator.CueFor(extension.Worker, stored, owner, time.Now())
	w.Simulation = &machine.Simulation{Held: cue.Holds(), HeldFor: cue.Left, Unhealthy: cue.Unhealthy}
	return scriptedWorker{Worker: w, script: cue.Script}, err
}

// noHost is the ports.Machines of machines that are only Nodes.
type noHost struct{}

func (noHost) Observe(context.Context, machine.ClusterID) (machine.Host, error) {
	return machine.Host{}, nil
}
func (noHost) Apply(context.Context, machine.ClusterID, machine.HostChange) error { return nil }
func (noHost) Subscribe(context.Context, func(object.Key))                        {}
