package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"go.uber.org/dig"
	"go.uber.org/fx"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/ports"
)

const anyLoopbackPort = "127.0.0.1:0"

// controllerFlags are those that up and run share.
type controllerFlags struct {
	files            []string
	controllers      []string
	address          string
	maxControlPlanes uint
	seedSelector     labels.Selector
	enforceQuotas    bool
	shootMetrics     bool
}

func (f *controllerFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.files, "config", nil,
		"`FILE` with a ControllerManagerConfiguration, a GardenletConfiguration or both; may be repeated")
	flags.StringSliceVar(&f.controllers, "controllers", []string{"*"},
		fmt.Sprintf("controllers to run: '*' is the usual ones, 'NAME' adds one, '-NAME' leaves one out; of %v",
			append(app.AllControllers(), app.ShootQuotaController)))
	flags.BoolVar(&f.enforceQuotas, enforceQuotasFlag, false,
		"run shoot-quota, which deletes Shoots after a Quota's clusterLifetimeDays; up also enforces the Quota's metrics")
	const selectorUsage = "serve the Seeds whose `LABELS` match, such as env=dev; '' is all, which is the default of up"
	flags.Func("seed-selector", selectorUsage, func(text string) (err error) {
		f.seedSelector, err = labels.Parse(text)
		return err
	})
	flags.UintVar(&f.maxControlPlanes, "max-control-planes", 0,
		"how many control planes may run as processes at once (default: as configured, or 20)")
	flags.StringVar(&f.address, "metrics-address", "",
		"`HOST:PORT` for /metrics, /healthz and /readyz (default: as configured, or a free port on loopback, which up keeps)")
	flags.BoolVar(&f.shootMetrics, "shoot-metrics", false, "add a series for each Shoot, with its namespace and name")
}

// load returns the configuration. usual gives the controllers that "*" stands for.
func (f *controllerFlags) load(usual func(app.Loaded) []app.Controller) (app.Config, app.Loaded, error) {
	config := app.DefaultConfig()
	loaded, err := config.Load(f.files...)
	if err != nil {
		return config, loaded, err
	}
	config.Controllers = usual(loaded)
	config.MaxControlPlanes = cmp.Or(int(f.maxControlPlanes), config.MaxControlPlanes)
	config.SeedSelector, config.ShootMetrics = f.seedSelector, f.shootMetrics
	if err := selectControllers(&config, f.controllers, f.enforceQuotas); err != nil {
		return config, loaded, fmt.Errorf("--controllers: %w", err)
	}
	if f.address != "" || len(config.Addresses) == 0 {
		config.Addresses = []string{cmp.Or(f.address, anyLoopbackPort)}
	}
	return config, loaded, nil
}

func warnOfIgnored(cmd *cobra.Command, loaded app.Loaded) {
	if len(loaded.Ignored) > 0 {
		keys := slices.Compact(slices.Sorted(slices.Values(loaded.Ignored)))
		list := screen.OneLine(strings.Join(keys, ", "))
		cmd.PrintErrln("Warning: these configuration keys have no effect in Espalier:", list)
	}
}

func openDirectory(ctx context.Context, path string) (*process.Directory, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return process.Open(ctx, path, self, childCommand)
}

// runControllers starts the controllers, calls ready once they work, and keeps
// them running until the context ends or they fail. Without planes, control planes are pods.
func runControllers(
	ctx context.Context,
	config app.Config,
	garden *rest.Config,
	log *slog.Logger,
	planes ports.ControlPlanes,
	ready func(context.Context, *app.Runtime) error,
	more ...fx.Option,
) (err error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	hosting := fx.Options()
	if planes != nil {
		hosting = fx.Decorate(func() ports.ControlPlanes { return planes })
	}
	var runtime *app.Runtime
	application := fx.New(fx.NopLogger, app.All(), app.ShootQuotas(), fx.Populate(&runtime),
		fx.Supply(config, garden, log, registry), hosting, fx.Options(more...))
	if err := application.Start(ctx); err != nil {
		return dig.RootCause(err)
	}
	defer func() { err = errors.Join(err, application.Stop(context.WithoutCancel(ctx))) }()
	ctx, cancel := runtime.Bind(ctx)
	defer cancel()
	if err := runtime.AwaitReady(ctx); err != nil {
		return err
	}
	if err := ready(ctx, runtime); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}
