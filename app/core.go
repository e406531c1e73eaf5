// Package app runs Espalier's controllers inside an fx application: Core, and
// beside it a module for each group of controllers that the application wants.
//
// The modules set no global, flag or signal handler, and open no port but those
// in Config.Addresses. Several applications may run them in one process.
package app

import (
	"time"

	"go.uber.org/fx"

	"github.com/espalier-project/espalier/adapters/controlplane/pods"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/metrics"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// Core connects to the garden, and provides *Runtime and the ports that several groups of
// controllers share. Replace any port with fx.Decorate. From the application, it takes:
//
//   - a *rest.Config of the garden; or else a manager.Manager with k8s.NewScheme's kinds, which the application starts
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
		func() ports.Clock { return wallClock{} },
		k8s.NewEvents, k8s.NewShoots, k8s.NewCatalogs, k8s.NewInstallations, k8s.NewInventory, k8s.NewTroubles, newPods,
		newTroubles,
		func() ports.ShootClusters { return k8s.NewShootClusters(UserAgent()) },
	), fx.Invoke(func(*Runtime) {}))
}

// reporting has a type of ours, so that it collides with no service that the application provides.
type reporting struct{ *service.Troubles }

func newTroubles(stored ports.Troubles, events ports.Events, clock ports.Clock) reporting {
	return reporting{&service.Troubles{Troubles: stored, Events: events, Clock: clock, Wake: func(object.TroubleKey) {}}}
}

func newControllers(s *setup, garden *k8s.Cluster, sites *k8s.Sites, measure ports.Metrics, r reporting) *k8s.Controllers {
	return &k8s.Controllers{
		Manager: s.manager, Garden: garden, Sites: sites, Lease: s.lease, Metrics: measure, Log: s.log, Troubles: r.Troubles,
	}
}

// newPods is not called if the application replaces the port outright. No Seed is then watched for pods.
func newPods(s *setup) (_ ports.ControlPlanes, err error) {
	s.pods, err = pods.New(s.config.Pods, s.log)
	return s.pods, err
}

// groundwork is what the controllers of all modules rest on. It is laid at the start, when it is known which they are.
type groundwork struct {
	fx.In
	Shared    shared
	Planes    ports.ControlPlanes
	Inventory ports.Inventory
}

func (g groundwork) lay() error {
	s, added := g.Shared, Config{Controllers: g.Shared.Setup.added}
	s.Metrics.Survey(g.surveyor(added).Take)
	if !added.Runs(SeedControllers()...) {
		return nil
	}
	c := s.Setup.config
	serving := k8s.Serving{Own: c.Seed, OwnCluster: c.SeedCluster, Selector: c.SeedSelector, DNSTTL: c.DNSTTL, Events: s.Events}
	if added.Runs(ShootController, CareController, HostingController, ManagedController) {
		if serving.Planes = g.Planes; s.Setup.pods != nil {
			serving.Attach = s.Setup.pods.Serve
		}
	}
	return s.Controllers.AddSites(k8s.Settings{Name: "seed-connection", Workers: 5, SyncTimeout: c.CacheSyncTimeout}, serving)
}

// surveyor counts only kinds that a running controller has in its cache anyway.
func (g groundwork) surveyor(added Config) *service.Surveyor {
	surveyor := &service.Surveyor{Inventory: g.Inventory, Sites: g.Shared.Sites, Clock: g.Shared.Clock, Scheduler: added.Runs(SchedulerController)}
	for controller, kinds := range map[Controller][]object.Kind{
		ProjectController: {object.Project}, ShootController: {object.Shoot}, MonitorController: {object.Seed}, QuotaController: {object.Quota},
		SecretBindingController: {object.SecretBinding, object.Secret}, CredentialsBindingController: {object.CredentialsBinding},
		PlannerController: {object.ControllerInstallation, object.ControllerRegistration},
	} {
		if added.Runs(controller) {
			surveyor.Kinds = append(surveyor.Kinds, kinds...)
		}
	}
	return surveyor
}

type wallClock struct{}

func (wallClock) Now() time.Time { return time.Now() }
