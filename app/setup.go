package app

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/controlplane/pods"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/object"
)

// given is what an application may provide. The comment on Core has the default of each.
type given struct {
	fx.In
	Config     Config                `optional:"true"`
	Garden     *rest.Config          `optional:"true"`
	Manager    manager.Manager       `optional:"true"`
	Log        *slog.Logger          `optional:"true"`
	Registerer prometheus.Registerer `optional:"true"`
	Registry   *prometheus.Registry  `optional:"true"`
}

// setup is one instance of Espalier. The type is private, so it collides with nothing of the application's.
type setup struct {
	config   Config
	log      *slog.Logger
	registry prometheus.Registerer
	self     object.Operator
	manager  manager.Manager
	// connections is nil if the manager is the application's.
	connections *connrotation.Dialer
	// lease is nil unless there is an election.
	lease *k8s.Lease
	// pods is nil if the application has replaced ports.ControlPlanes.
	pods *pods.Hosts
	// added are the controllers that the modules have added to the manager.
	added []Controller
}

func newSetup(g given) (*setup, error) {
	host, err := os.Hostname()
	s := &setup{
		config:   g.Config,
		log:      cmp.Or(g.Log, slog.Default()),
		manager:  g.Manager,
		self:     object.Operator{ID: rand.Text(), Name: host, Version: Version()},
		registry: cmp.Or[prometheus.Registerer](g.Registerer, cmp.Or(g.Registry, prometheus.NewRegistry())),
	}
	if reflect.ValueOf(s.config).IsZero() {
		s.config = DefaultConfig()
	}
	switch {
	case err != nil:
		return nil, err
	case s.config.Workers == nil:
		return nil, errors.New("the app.Config is incomplete; start from app.DefaultConfig()")
	case g.Manager != nil && s.config.LeaderElect:
		return nil, errors.New("a manager of the application's own must hold the election itself; " +
			"leave Config.LeaderElect false")
	case g.Manager != nil:
		return s, nil
	case g.Garden == nil:
		return nil, errors.New("the application provides neither a *rest.Config nor a manager.Manager for the garden")
	}
	return s, s.connect(rest.CopyConfig(g.Garden))
}

// connect creates the manager. It keeps track of its connections, so that they can all be closed at the end.
func (s *setup) connect(garden *rest.Config) (err error) {
	dialer := &net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}
	s.connections = connrotation.NewDialer(dialer.DialContext)
	if garden.Dial != nil {
		s.connections = connrotation.NewDialer(garden.Dial)
	}
	garden.UserAgent = UserAgent()
	garden.Dial = s.connections.DialContext
	garden.WarningHandlerWithContext = rest.NoWarnings{}
	if s.config.LeaderElect {
		s.lease, err = k8s.NewLease(s.leaseCluster(garden), s.config.Election, s.self.Name+"_"+s.self.ID)
		if err != nil {
			return err
		}
		garden.Wrap(s.lease.Fence)
	}
	garden.QPS, garden.Burst = s.config.QPS, s.config.Burst
	s.manager, err = manager.New(garden, manager.Options{
		Scheme:  k8s.NewScheme(),
		Cache:   k8s.CacheOptions(),
		Logger:  logr.FromSlogHandler(s.log.Handler()),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	return err
}

// leaseCluster is the Seed's cluster for a process that runs none of the garden's controllers, and else the garden.
func (s *setup) leaseCluster(garden *rest.Config) *rest.Config {
	if s.config.SeedCluster == nil || s.config.Runs(GardenControllers()...) || s.config.Runs(ShootQuotaController) {
		return garden
	}
	cluster := rest.CopyConfig(s.config.SeedCluster)
	cluster.UserAgent, cluster.Dial = garden.UserAgent, garden.Dial
	return cluster
}

func (s *setup) settings(name Controller) k8s.Settings {
	return k8s.Settings{Name: string(name), Workers: s.config.Workers[name], SyncTimeout: s.config.CacheSyncTimeout}
}

func (s *setup) addedControllers() []controllerSpec {
	notAdded := func(c controllerSpec) bool { return !slices.Contains(s.added, c.name) }
	return slices.DeleteFunc(slices.Clone(controllerTable), notAdded)
}
