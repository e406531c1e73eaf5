package app_test

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/app"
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
