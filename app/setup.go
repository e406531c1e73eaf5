package app

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"reflect"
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

// given is what an application may bring. Core says what stands in for each.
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
	// connections is nil if the manager is the application's, and lease unless there is an election.
	connections *connrotation.Dialer
	lease       *k8s.Lease
	pods        *pods.Hosts
	added       []Controller
}

func newSetup(g given) (*setup, error) {
	host, err := os.Hostname()
	s := &setup{
		config: g.Config, log: cmp.Or(g.Log, slog.Default()), manager: g.Manager, self: object.Operator{ID: rand.Text(), Name: host, Version: Version()},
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
		return nil, errors.New("a manager of the application's own must hold the election itself; leave Config.LeaderElect false")
	case g.Manager != nil:
		return s, nil
	case g.Garden == nil:
		return nil, errors.New("the application provides neither a *rest.Config nor a manager.Manager for the garden")
	}
	return s, s.connect(rest.CopyConfig(g.Garden))
}

// connect has connections of its own, so that it can close them all at the end.
func (s *setup) connect(garden *rest.Config) (err error) {
	s.connections = connrotation.NewDialer((&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext)
	if garden.Dial != nil {
		s.connections = connrotation.NewDialer(garden.Dial)
	}
	garden.UserAgent, garden.Dial, garden.WarningHandlerWithContext = UserAgent(), s.connections.DialContext, rest.NoWarnings{}
	if s.config.LeaderElect {
		if s.lease, err = k8s.NewLease(s.leaseCluster(garden), s.config.Election, s.self.Name+"_"+s.self.ID); err != nil {
			return err
		}
		garden.Wrap(s.lease.Fence)
	}
	garden.QPS, garden.Burst = s.config.QPS, s.config.Burst
	s.manager, err = manager.New(garden, manager.Options{
		Scheme: k8s.NewScheme(), Cache: k8s.CacheOptions(), Logger: logr.FromSlogHandler(s.log.Handler()), Metrics: metricsserver.Options{BindAddress: "0"},
	})
	return err
}

func (s *setup) leaseCluster(garden *rest.Config) *rest.Config {
	if s.config.SeedCluster == nil || s.config.Runs(GardenControllers()...) {
		return garden
	}
	cluster := rest.CopyConfig(s.config.SeedCluster)
	cluster.UserAgent, cluster.Dial = garden.UserAgent, garden.Dial
	return cluster
}

// ifRuns calls add with the controller's settings if it is to run.
func (s *setup) ifRuns(name Controller, add func(k8s.Settings) error) error {
	if !s.config.Runs(name) {
		return nil
	}
	s.added = append(s.added, name)
	return add(k8s.Settings{Name: string(name), Workers: s.config.Workers[name], SyncTimeout: s.config.CacheSyncTimeout})
}
