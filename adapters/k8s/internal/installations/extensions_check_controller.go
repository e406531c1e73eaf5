package installations

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

// AddExtensionsCheck adds the controller "seed-extensions-check", which keeps a Seed's condition ExtensionsReady.
func AddExtensionsCheck(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	garden := g.Garden
	everySeed := func(ctx context.Context) ([]object.Key, error) {
		return kube.ListKeys(ctx, garden.Cache(), &gardenv1beta1.SeedList{})
	}
	return controller.Add(g, controller.For(object.Seed, s, pass),
		kit.Self[object.Key](garden.Cache(), &gardenv1beta1.Seed{}),
		controller.QueueAll(garden, &gardenv1beta1.ControllerRegistration{}, everySeed),
		catalogs.InstallationsBySeed.QueueReferred(garden),
	)
}
