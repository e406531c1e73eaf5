package e2e

import (
	"context"
	"log/slog"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// stallingPlanes never returns from making a control plane outside namespace garden.
type stallingPlanes struct {
	ports.ControlPlanes
	stalled chan<- object.Key
	release context.Context
}

func (s stallingPlanes) Ensure(ctx context.Context, spec shoot.ControlPlaneSpec) error {
	if spec.ID.Shoot.Namespace != "garden" {
		s.stalled <- spec.ID.Shoot
		<-s.release.Done()
	}
	return s.ControlPlanes.Ensure(ctx, spec)
}

func TestAShootThatIsASeedRunsWhileAllOtherWorkersAreBusy(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--controllers=project")
	config, stalled := app.DefaultConfig(), make(chan object.Key, 100)
	config.Controllers, config.Workers[app.ShootController] = append(app.SeedControllers(), app.SchedulerController), 1
	application := fxtest.New(t, fx.NopLogger, app.All(),
		fx.Supply(config, g.Config, slog.New(slog.DiscardHandler), prometheus.NewRegistry()),
		fx.Decorate(func() ports.ControlPlanes {
			return stallingPlanes{harness.NewHost(t, t.TempDir()), stalled, t.Context()}
		}))
	t.Cleanup(application.RequireStart().RequireStop)
	g.MustCreate(t, harness.MinimalShoot(*g.ReadyProject(t).Spec.Namespace, "stalled"))
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, stalled) })

	g.ApplyAll(t, harness.ParseFile(t, "../../examples/seeds.yaml")[:3])

	assert.Equal(t, "inner", g.AwaitSeed(t, "host", "").Labels["tier"],
		"it is registered, and this process serves only Seed local")
}
