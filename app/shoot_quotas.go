package app

import (
	controllermanager "github.com/gardener/gardener/pkg/apis/config/controllermanager/v1alpha1"
	"go.uber.org/fx"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// ShootQuotas runs the controller that deletes Shoots at the end of their Quota's lifetime, if Config.Controllers
// lists ShootQuotaController. It provides service.Lifetimes as a [Provided]. It is no part of All.
func ShootQuotas() fx.Option {
	return module(shootQuotasModule, fx.Provide(k8s.NewLifetimes, newLifetimes))
}

func newLifetimes(c common, lifetimes ports.Lifetimes) Provided[*service.Lifetimes] {
	return provide(&service.Lifetimes{
		Lifetimes:  lifetimes,
		Events:     c.Events,
		Clock:      c.Clock,
		SyncPeriod: c.Setup.config.ShootQuotaSyncPeriod,
	})
}

// readShootQuota lists a value that it cannot use as ignored, because an earlier release ignored the whole section.
func (c *Config) readShootQuota(r *keyReader, file *controllermanager.ShootQuotaControllerConfiguration) {
	c.readWorkersIfAny(r, "shootQuota", file.ConcurrentSyncs, ShootQuotaController)
	if file.SyncPeriod.Duration > 0 {
		readPeriod(r, "controllers.shootQuota.syncPeriod", file.SyncPeriod, &c.ShootQuotaSyncPeriod)
	}
}
