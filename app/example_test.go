package app_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// Run, in place of Err, would start the controllers and wait for a signal.
func ExampleCore() {
	config := app.DefaultConfig()
	config.Staleness.MinimumLifetime = 60 * 24 * time.Hour

	application := fx.New(fx.NopLogger,
		fx.Supply(config, &rest.Config{Host: "https://garden.example.com"}, slog.Default(), prometheus.NewRegistry()),
		app.Core(), app.Projects(), app.Shoots(),
		fx.Decorate(func() ports.ControlPlanes { return fake.NewControlPlanes() }), // Host them your own way.
	)
	fmt.Println(application.Err())
	// Output: <nil>
}

// neverDelete logs the deletion of a Project in place of making it.
type neverDelete struct{ ports.Projects }

func (n neverDelete) Apply(ctx context.Context, change project.Change) error {
	if deletion, ok := change.(project.Delete); ok {
		slog.Info("A stale Project is kept", "project", deletion.Project.Key)
		return nil
	}
	return n.Projects.Apply(ctx, change)
}

// Only the controller of stale Projects gets the wrapped port. The other controllers of the module keep theirs.
func ExampleProvided() {
	type staleness = app.Provided[*service.Staleness]

	application := fx.New(fx.NopLogger,
		fx.Supply(&rest.Config{Host: "https://garden.example.com"}),
		app.Core(), app.Projects(),
		fx.Decorate(func(s staleness) staleness {
			s.Service.Projects = neverDelete{s.Service.Projects}
			return s
		}),
		fx.Invoke(func(s staleness) { fmt.Printf("%T\n", s.Service.Projects) }),
	)
	fmt.Println(application.Err())
	// Output:
	// app_test.neverDelete
	// <nil>
}
