package shoots

import (
	"context"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

// AddHibernation adds the controller "shoot-hibernation", which follows the Shoots' schedules and their use.
func AddHibernation(g *controller.Group, s controller.Settings, calendar *service.Calendar) error {
	spec := controller.For(object.Shoot, s, waitingAtMostAMinute(calendar.Hibernate))
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		return []controller.Watch{watchEdits(g.Garden, site), kit.Func(site.Ports.ControlPlanes.Subscribe)}
	})
	return err
}

// AddMaintenance adds the controller "shoot-maintenance".
func AddMaintenance(g *controller.Group, s controller.Settings, calendar *service.Calendar) error {
	spec := controller.For(object.Shoot, s, waitingAtMostAMinute(calendar.Maintain))
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		return []controller.Watch{
			watchEdits(g.Garden, site),
			controller.AwaitCache(g.Garden, &gardenv1beta1.CloudProfile{}),
			controller.AwaitCache(g.Garden, &gardenv1beta1.NamespacedCloudProfile{}),
		}
	})
	return err
}

// waitingAtMostAMinute cuts long waits short: timers stand still while a machine sleeps, but the calendar does not.
func waitingAtMostAMinute(pass controller.Pass[object.Key]) controller.Pass[object.Key] {
	return func(ctx context.Context, key object.Key) (time.Duration, error) {
		again, err := pass(ctx, key)
		return min(again, time.Minute), err
	}
}
