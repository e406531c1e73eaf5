package app

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/controlplane/pods"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/metrics"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// Core runs a manager for the garden and provides the ports that several groups
// of controllers share. It needs a Config, a *rest.Config, a *slog.Logger and a
// *prometheus.Registry from the application.
func Core() fx.Option {
	return fx.Module("core", fx.Provide(
		newLease, newManager, newControllers, newOperator, newRuntime,
		func() *k8s.Sites { return &k8s.Sites{} },
		func(s *k8s.Sites) ports.Sites { return s },
		func(m manager.Manager) (*k8s.Cluster, error) { return k8s.NewCluster(m) },
		func(r *prometheus.Registry) (ports.Metrics, error) { return metrics.New(r) },
		func() ports.Clock { return wallClock{} },
		k8s.NewEvents, k8s.NewShoots, k8s.NewCatalogs, k8s.NewInstallations, k8s.NewInventory,
		func() ports.ShootClusters { return k8s.NewShootClusters(UserAgent()) },
	), fx.Invoke(addSites, addSurvey, func(*Runtime) {}))
}

// newLease returns nil for a process that elects no leader.
func newLease(config Config, garden *rest.Config, self object.Operator) (*k8s.Lease, error) {
	if !config.LeaderElect {
		return nil, nil
	}
	cluster := rest.CopyConfig(garden)
	if config.SeedCluster != nil && !config.Runs(GardenControllers()...) {
		cluster = rest.CopyConfig(config.SeedCluster)
	}
	cluster.UserAgent = UserAgent()
	return k8s.NewLease(cluster, config.Election, self.Name+"_"+self.ID)
}

func newManager(config Config, garden *rest.Config, lease *k8s.Lease, log *slog.Logger) (manager.Manager, error) {
	garden = rest.CopyConfig(garden)
	garden.UserAgent, garden.QPS, garden.Burst = UserAgent(), config.QPS, config.Burst
	garden.WarningHandlerWithContext = rest.NoWarnings{}
	if lease != nil {
		garden.Wrap(lease.Fence)
	}
	return manager.New(garden, manager.Options{
		Scheme: k8s.NewScheme(), Cache: k8s.CacheOptions(), Logger: logr.FromSlogHandler(log.Handler()),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
}

func newControllers(m manager.Manager, garden *k8s.Cluster, sites *k8s.Sites, lease *k8s.Lease, measure ports.Metrics, log *slog.Logger) *k8s.Controllers {
	return &k8s.Controllers{Manager: m, Garden: garden, Sites: sites, Lease: lease, Metrics: measure, Log: log}
}

func newOperator() (object.Operator, error) {
	host, err := os.Hostname()
	return object.Operator{ID: rand.Text(), Name: host, Version: Version()}, err
}

func addSites(s shared) error {
	c := s.Config
	if !c.Runs(SeedControllers()...) {
		return nil
	}
	if err := c.Pods.Check(); err != nil {
		return err
	}
	return s.Controllers.AddSites(k8s.Settings{Name: "seed-connection", Workers: 5, SyncTimeout: c.CacheSyncTimeout},
		k8s.Serving{Own: c.Seed, OwnCluster: c.SeedCluster, Selector: c.SeedSelector, Planes: s.planeHost(), DNSTTL: c.DNSTTL, Events: s.Events})
}

func (s shared) planeHost() k8s.PlaneHost {
	if s.Planes == nil && !s.Config.Runs(ShootController, CareController, HostingController, ManagedController) {
		return nil
	}
	return func(ctx context.Context, cluster *rest.Config, use func(context.Context, ports.ControlPlanes) error) error {
		if s.Planes != nil {
			return use(ctx, s.Planes)
		}
		return pods.Serve(ctx, cluster, s.Config.Pods, s.Log, use)
	}
}

// addSurvey counts only kinds that a running controller has in its cache anyway.
func addSurvey(s shared, inventory ports.Inventory) {
	surveyor := &service.Surveyor{Inventory: inventory, Sites: s.Sites, Clock: s.Clock, Scheduler: s.Config.Runs(SchedulerController)}
	for controller, kinds := range map[Controller][]object.Kind{
		ProjectController: {object.Project}, ShootController: {object.Shoot}, MonitorController: {object.Seed}, QuotaController: {object.Quota},
		SecretBindingController: {object.SecretBinding, object.Secret}, CredentialsBindingController: {object.CredentialsBinding},
		PlannerController: {object.ControllerInstallation, object.ControllerRegistration},
	} {
		if s.Config.Runs(controller) {
			surveyor.Kinds = append(surveyor.Kinds, kinds...)
		}
	}
	s.Metrics.Survey(surveyor.Take)
}

type wallClock struct{}

func (wallClock) Now() time.Time { return time.Now() }
