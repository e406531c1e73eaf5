package app_test

import (
	"context"
	"flag"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/gardentest"
)

func TestWhatIsMissingOrWrongIsNamed(t *testing.T) {
	nowhere := &rest.Config{Host: "https://garden.invalid"}
	bare := fx.Provide(func() (manager.Manager, error) {
		return manager.New(nowhere, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	})
	electing := app.DefaultConfig()
	electing.LeaderElect = true
	for want, given := range map[string]fx.Option{
		"neither a *rest.Config nor a manager.Manager": fx.Options(),
		"start from app.DefaultConfig()":               fx.Supply(nowhere, app.Config{Seed: "a"}),
		"start from k8s.NewScheme()":                   bare,
		"must hold the election itself":                fx.Options(bare, fx.Supply(electing)),
	} {
		assert.ErrorContains(t, fx.New(fx.NopLogger, app.All(), given).Err(), want)
	}
}

func TestNoFlagIsAdded(t *testing.T) {
	flag.VisitAll(func(f *flag.Flag) { assert.Regexp(t, `^test(ify)?\.`, f.Name) })
}

// counting wraps the port that it is given.
type counting struct {
	ports.Projects
	writes *atomic.Int64
}

func (c counting) Apply(ctx context.Context, change project.Change) error {
	c.writes.Add(1)
	return c.Projects.Apply(ctx, change)
}

// keyless leaves out the kubeconfigs for extensions, which the fake's CAs could not sign.
type keyless struct {
	ports.Sites
	ports.ShootObjects
}

func (k keyless) Site(name seed.Name) (ports.Site, bool) {
	site, served := k.Sites.Site(name)
	site.ShootObjects = keyless{ShootObjects: site.ShootObjects}
	return site, served
}

func (keyless) ShareAccess(context.Context, shoot.TechnicalID, shoot.Access) error { return nil }

func TestTwoInstancesShareAProcessAndLeaveNothingRunning(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real servers")
	}
	g := gardentest.Start(t, gardentest.Flags("--controllers="))
	log := slog.New(slog.DiscardHandler)
	require.NoError(t, g.Client.List(t.Context(), &gardenv1beta1.ProjectList{})) // It opens the test's own connection.
	before := goleak.IgnoreCurrent()

	t.Log("One is on a manager of the application's own, and wraps a port.")
	m, err := manager.New(g.Config, manager.Options{
		Scheme:  k8s.NewScheme(),
		Cache:   k8s.CacheOptions(),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	require.NoError(t, err)
	var writes atomic.Int64
	var running sync.WaitGroup
	registry := prometheus.NewRegistry()
	first := fxtest.New(t, fx.NopLogger,
		app.Projects(), app.Core(),
		fx.Supply(log, registry),
		fx.Provide(func() manager.Manager { return m }),
		fx.Decorate(func(inner ports.Projects) ports.Projects { return counting{inner, &writes} }),
	).RequireStart()
	ctx, stopManager := context.WithCancel(t.Context())
	running.Go(func() { assert.NoError(t, m.Start(ctx)) })

	t.Log("The other elects a leader, and hosts control planes its own way.")
	config, planes := app.DefaultConfig(), fake.NewControlPlanes()
	config.LeaderElect = true
	second := fxtest.New(t, fx.NopLogger,
		app.Core(), app.Bindings(), app.Seeds(), app.Shoots(), app.Extensions(),
		fx.Supply(config, g.Config, log),
		fx.Decorate(
			func() ports.ControlPlanes { return planes },
			func() ports.ShootClusters { return planes },
			func(s ports.Sites) ports.Sites { return keyless{Sites: s} },
		),
	).RequireStart()

	dev := &gardenv1beta1.Project{
		ObjectMeta: metav1.ObjectMeta{Name: "dev"},
		Spec:       gardenv1beta1.ProjectSpec{Namespace: new("garden-dev")},
	}
	demo := &gardenv1beta1.Shoot{
		ObjectMeta: metav1.ObjectMeta{Namespace: "garden-dev", Name: "demo"},
		Spec: gardenv1beta1.ShootSpec{
			CloudProfile: &gardenv1beta1.CloudProfileReference{Name: "local"},
			Region:       "local",
			Provider:     gardenv1beta1.Provider{Type: "local"},
		},
	}
	require.NoError(t, g.Client.Create(t.Context(), dev))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, client.IgnoreAlreadyExists(g.Client.Create(t.Context(), demo.DeepCopy())))
		stored := &gardenv1beta1.Shoot{}
		require.NoError(c, g.Client.Get(t.Context(), client.ObjectKeyFromObject(demo), stored))
		require.NotNil(c, stored.Status.LastOperation)
		assert.Equal(c, gardenv1beta1.LastOperationStateSucceeded, stored.Status.LastOperation.State)
	}, 2*time.Minute, 50*time.Millisecond)
	assert.Equal(t, 1, planes.Creations())
	assert.Positive(t, writes.Load())
	counted := must(testutil.GatherAndCount(registry, "espalier_controller_running_workers"))
	assert.Equal(t, 4, counted, "the first has only the controllers of its module")

	second.RequireStop()
	first.RequireStop()
	stopManager()
	running.Wait()
	noLeak := func(c *assert.CollectT) { assert.NoError(c, goleak.Find(before)) }
	assert.EventuallyWithT(t, noLeak, time.Minute, 100*time.Millisecond)
}
