package installations

import (
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

// AddExtensionsCheck adds the controller "seed-extensions-check", which keeps a Seed's condition ExtensionsReady.
func AddExtensionsCheck(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	garden := g.Garden
	rights := slices.Concat(
		controller.RightsTo(object.Seed, "list", "watch"),
		[]controller.Right{{Verb: "patch", Kind: object.Seed, Subresource: "status"}},
		controller.RightsTo(object.ControllerRegistration, "list", "watch"),
		controller.RightsTo(object.ControllerInstallation, "list", "watch"),
	)
	return controller.AddWhenAllowed(g, controller.For(object.Seed, s, pass), rights,
		controller.AwaitCache(garden, &gardenv1beta1.ControllerRegistration{}),
		controller.AwaitCache(garden, &gardenv1beta1.ControllerInstallation{}),
		kit.Self[object.Key](garden.Cache(), &gardenv1beta1.Seed{}),
		controller.QueueAll(garden, &gardenv1beta1.ControllerRegistration{}, seedKeys(garden)),
		catalogs.InstallationsBySeed.QueueReferred(garden),
	)
}
