// Package app runs Espalier's controllers inside an fx application: Core, and
// beside it a module for each group of controllers that the application wants.
//
// The modules set no global, flag or signal handler, and open no port but those
// in Config.Addresses. Several applications may run them in one process.
package app

import (
	"slices"

	"go.uber.org/fx"
	"k8s.io/utils/clock"

	"github.com/espalier-project/espalier/adapters/controlplane/pods"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/metrics"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// Core connects to the garden. It provides *Runtime, the ports that several groups of controllers share, and
// service.Troubles as a [Provided]. Replace any port or service with fx.Decorate. From the application, it takes:
//
//   - a *rest.Config of the garden, or a manager.Manager with k8s.NewScheme's kinds, which the application starts
//   - a Config, or else DefaultConfig
//   - a *slog.Logger, or else slog's default
//   - a prometheus.Registerer or *prometheus.Registry, or else a registry of its own
func Core() fx.Option {
	return fx.Module("core", fx.Provide(
		newSetup, newControllers, newRuntime,
		func() *k8s.Sites { return &k8s.Sites{} },
		func(s *k8s.Sites) ports.Sites { return s },
		func(s *setup) (*k8s.Cluster, error) { return k8s.NewCluster(s.manager) },
		func(s *setup) (ports.Metrics, error) { return metrics.New(s.registry) },
		func() ports.Clock { return clock.RealClock{} },
		k8s.NewEvents, k8s.NewShoots, k8s.NewCatalogs, k8s.NewInstallations, k8s.NewInventory, k8s.NewTroubles, newPods,
		newTroubles,
		func() ports.ShootClusters { return k8s.NewShootClusters(UserAgent()) },
	), fx.Invoke(func(*Runtime) {}))
}

func newControllers(
	s *setup,
	garden *k8s.Cluster,
	sites *k8s.Sites,
	measure ports.Metrics,
	troubles Provided[*service.Troubles],
) *k8s.Controllers {
	return &k8s.Controllers{
		Manager:  s.manager,
		Garden:   garden,
		Sites:    sites,
		Lease:    s.lease,
		Metrics:  measure,
		Log:      s.log,
		Troubles: troubles.Service,
	}
}

// newPods is not called if the application replaces the port outright. No Seed is then watched for pods.
func newPods(s *setup) (_ ports.ControlPlanes, err error) {
	s.pods, err = pods.New(s.config.Pods, s.log)
	return s.pods, err
}

// startup sets up what the controllers of all modules share: the metrics that count objects, and the connections to
// the Seeds. It runs when the application starts, because only then is it known which controllers have been added.
type startup struct {
	fx.In
	Controllers *k8s.Controllers
	Common      common
	Planes      ports.ControlPlanes
	Inventory   ports.Inventory
}

func (s startup) run() error {
	added := s.Common.Setup.addedControllers()
	surveyor := s.surveyor(added)
	surveyor.EachShoot = s.Common.Setup.config.ShootMetrics
	s.Common.Metrics.Survey(surveyor.Take)
	if !slices.ContainsFunc(added, func(c controllerSpec) bool { return c.program == gardenletProgram }) {
		return nil
	}
	return s.connectSeeds(added)
}

func (s startup) surveyor(added []controllerSpec) *service.Surveyor {
	surveyor := &service.Surveyor{Inventory: s.Inventory, Sites: s.Common.Sites, Clock: s.Common.Clock}
	for _, c := range added {
		surveyor.Kinds = append(surveyor.Kinds, c.metrics...)
		surveyor.Scheduler = surveyor.Scheduler || c.program == schedulerProgram
	}
	return surveyor
}

func (s startup) connectSeeds(added []controllerSpec) error {
	config := s.Common.Setup.config
	serving := k8s.Serving{
		Own:        config.Seed,
		OwnCluster: config.SeedCluster,
		Selector:   config.SeedSelector,
		DNSTTL:     config.DNSTTL,
		Events:     s.Common.Events,
	}
	if slices.ContainsFunc(added, func(c controllerSpec) bool { return c.controlPlanes }) {
		serving.Planes = s.Planes
		if s.Common.Setup.pods != nil {
			serving.Attach = s.Common.Setup.pods.Serve
		}
	}
	settings := k8s.Settings{Name: "seed-connection", Workers: 5, SyncTimeout: config.CacheSyncTimeout}
	return s.Controllers.AddSites(settings, serving)
}
