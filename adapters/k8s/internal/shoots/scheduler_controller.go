package shoots

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

// AddScheduler adds the controller "scheduler".
func AddScheduler(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	garden := g.Garden
	awaitsSeed := predicate.NewTypedPredicateFuncs(func(s *gardenv1beta1.Shoot) bool { return FromAPI(s).AwaitsSeed() })
	unscheduled := func(ctx context.Context) ([]object.Key, error) { return BySeed.Keys(ctx, garden, "") }
	return controller.Add(g, controller.For(object.Shoot, s, pass),
		kit.Self[object.Key](garden.Cache(), &gardenv1beta1.Shoot{}, awaitsSeed, filter.Updates(Edited)),
		controller.QueueAll(garden, &gardenv1beta1.Seed{}, unscheduled, filter.Updates(seeds.Changed)),
		controller.QueueAll(garden, &gardenv1beta1.Shoot{}, unscheduled, filter.OnlyDeletions[*gardenv1beta1.Shoot]()),
		controller.QueueAll(garden, &gardenv1beta1.CloudProfile{}, unscheduled),
		controller.AwaitCache(garden, &gardenv1beta1.NamespacedCloudProfile{}),
	)
}
