package test

import (
	"context"
	"log/slog"
	"os"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// stalling never returns from making a control plane outside namespace garden.
type stalling struct {
	ports.ControlPlanes
	stalled chan<- object.Key
	release context.Context
}

func (s stalling) Ensure(ctx context.Context, spec shoot.ControlPlaneSpec) error {
	if spec.ID.Shoot.Namespace != "garden" {
		s.stalled <- spec.ID.Shoot
		<-s.release.Done()
	}
	return s.ControlPlanes.Ensure(ctx, spec)
}

func TestSEED3_AShootThatIsASeedRunsWhileAllOtherWorkersAreBusy(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--controllers=project")
	config, stalled := app.DefaultConfig(), make(chan object.Key, 100)
	config.Controllers, config.Workers[app.ShootController] = append(app.SeedControllers(), app.SchedulerController), 1
	application := fxtest.New(t, fx.NopLogger, app.All(), fx.Supply(config, g.config, slog.New(slog.DiscardHandler), prometheus.NewRegistry()),
		fx.Decorate(func() ports.ControlPlanes { return stalling{newHost(t, t.TempDir()), stalled, t.Context()} }))
	t.Cleanup(application.RequireStart().RequireStop)
	g.mustCreate(t, minimalShoot(*g.readyProject(t).Spec.Namespace, "stalled"))
	eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, stalled) })

	for _, o := range parse(t, string(must(os.ReadFile("../examples/seeds.yaml"))(t)))[:3] {
		require.NoError(t, install.Apply(t.Context(), g, o))
	}

	assert.Equal(t, "inner", g.awaitSeed(t, "host", "").Labels["tier"], "it is registered, and this process serves only Seed local")
}
