package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/backups"
	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

type runFlags struct {
	controllerFlags
	connection connectionFlags
	planes     planeFlags
	election   electionFlags
	store      storeFlags
	seed       string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controllers against an existing garden",
		Long: "Run the garden's controllers against the cluster in the usual kubeconfig.\n" +
			"With --seed, --seed-selector or a flag about control planes, also serve Seeds.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.seed, "seed", "", "`NAME` of the Seed to serve (default: that of seedConfig, or local)")
	f.addTo(cmd)
	f.connection.addTo(cmd)
	f.planes.addTo(cmd)
	f.election.addTo(cmd)
	f.store.addTo(cmd, "`URL` of the store for the Shoots of each Seed that names none: "+storeHelp)
	f.store.addRetentionTo(cmd)
	f.store.addWorkDirTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("seed", "seed-selector")
	return cmd
}

// usualControllers leaves out the scheduler and rollouts where Espalier stands in for one of
// Gardener's programs: that landscape has a scheduler already, and no Rollouts.
func (f *runFlags) usualControllers(loaded app.Loaded) []app.Controller {
	garden := loaded.ControllerManager || !loaded.Gardenlet
	hasSeedFlag := f.seed != "" || f.seedSelector != nil || f.planes.kind != "" || f.planes.podFlag() != ""
	seed := loaded.Gardenlet || hasSeedFlag
	switch {
	case garden && seed:
		return app.AllControllers()
	case seed:
		return app.SeedControllers()
	case loaded.ControllerManager:
		return app.GardenControllers()
	}
	return append(app.GardenControllers(), app.SchedulerController, app.RolloutController)
}

// share describes the part of the work that the flags choose, and is empty if they choose all.
// Its hash is part of a Lease's name, so it must not change between releases.
func (f *runFlags) share() string {
	var share []string
	if !slices.Equal(f.controllers, []string{"*"}) {
		share = append(share, "controllers="+strings.Join(slices.Sorted(slices.Values(f.controllers)), ","))
	}
	if f.seed != "" {
		share = append(share, "seed="+f.seed)
	}
	if f.seedSelector != nil {
		share = append(share, "selector="+f.seedSelector.String())
	}
	return strings.Join(share, " ")
}

func (f *runFlags) configure(cmd *cobra.Command) (app.Config, app.Loaded, error) {
	config, loaded, err := f.load(f.usualControllers)
	if err != nil {
		return config, loaded, err
	}
	f.election.apply(cmd, f.share(), &config, loaded)
	config.Pods, err = f.planes.options()
	if err != nil {
		return config, loaded, err
	}
	if f.maxControlPlanes != 0 && f.planes.kind != asProcesses {
		return config, loaded, errors.New("--max-control-planes is for processes; " +
			"for pods, set resources.capacity.shoots in the GardenletConfiguration")
	}
	err = f.chooseSeed(&config)
	return config, loaded, err
}

// chooseSeed sets which Seeds are served, and the way to the configured Seed's cluster.
func (f *runFlags) chooseSeed(config *app.Config) error {
	switch {
	case f.seed != "" && config.SeedTemplate != nil && seed.Name(f.seed) != config.Seed:
		return fmt.Errorf("--seed is %q, but seedConfig is for %q; give only one", f.seed, config.Seed)
	case f.seed != "":
		config.Seed = seed.Name(f.seed)
	case f.seedSelector != nil && config.SeedTemplate != nil:
		return fmt.Errorf("--seed-selector is given, but seedConfig is for %q; give only one", config.Seed)
	case f.seedSelector != nil:
		config.Seed = ""
	}
	if config.SeedKubeconfig == "" {
		return nil
	}
	cluster, err := clientcmd.BuildConfigFromFlags("", config.SeedKubeconfig)
	if err != nil {
		return fmt.Errorf("seedClientConnection.kubeconfig: %w", err)
	}
	config.SeedCluster = cluster
	return nil
}

func (f *runFlags) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	config, loaded, err := f.configure(cmd)
	if err != nil {
		return err
	}
	store, err := f.store.open()
	if err != nil {
		return err
	}
	warnOfIgnored(cmd, loaded)
	f.connection.kubeconfig = cmp.Or(f.connection.kubeconfig, config.Kubeconfig)
	log := newLogger(cmd.ErrOrStderr(), config)
	garden, err := f.connection.connectPatiently(ctx, log)
	if err != nil {
		return err
	}
	var planes ports.ControlPlanes
	stopServing, workDir := func() {}, f.store.ownWorkDir()
	if f.planes.kind == asProcesses {
		if workDir != "" { // Restored data are moved into --dir, which works only within one file system.
			return errors.New("--backup-work-dir is only for --control-planes pods; processes have theirs in --dir")
		}
		dir, err := openDirectory(ctx, f.planes.dir)
		if err != nil {
			return err
		}
		defer dir.Close() //nolint:errcheck // The process ends next.
		host := process.NewHost(dir, config.MaxControlPlanes, log)
		warn := func(trouble string) { log.Warn("Restoring control planes", "trouble", trouble) }
		startStoredControlPlanes(ctx, host, garden, warn)
		defer host.Stop()
		planes, stopServing, workDir = host, host.StopServing, dir.WorkDir()
	}
	options, err := keeperOptions(workDir)
	if err != nil {
		return err
	}
	keeper := backups.NewKeeper(options)
	defer keeper.Close()
	defer stopServing() // The backups then get every write, with its true time.
	ready := func(ctx context.Context, runtime *app.Runtime) error {
		if err := registerSeed(ctx, garden, config); err != nil {
			return err
		}
		log.Info("The controllers are running",
			"controllers", config.Controllers, "garden", garden.Host, "metrics", runtime.URLs()[0]+"/metrics")
		return nil
	}
	return runControllers(ctx, config, garden, log, planes, ready, withBackups(keeper, app.Backups{Default: store}, nil))
}

// registerSeed creates the configured Seed if it is missing.
func registerSeed(ctx context.Context, garden *rest.Config, config app.Config) error {
	template := config.SeedTemplate
	if template == nil || !config.Runs(app.SeedController) {
		return nil
	}
	c, err := newGardenClient(garden)
	if err == nil {
		err = c.Create(ctx, &gardenv1beta1.Seed{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	}
	if client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating the Seed of seedConfig: %w", err)
	}
	return nil
}
