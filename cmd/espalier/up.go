package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/adapters/backups"
	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/adapters/machines"
	"github.com/espalier-project/espalier/adapters/sharedport"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/sandbox"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/tenant"
)

type upFlags struct {
	controllerFlags
	dir              string
	port             uint16
	manifests        []string
	standIns         sandbox.StandIns
	nodes            nodeFlags
	backups          upBackupFlags
	sharing          sharingFlags
	untilStdinCloses bool
}

func newUpCommand() *cobra.Command {
	f := upFlags{controllerFlags: controllerFlags{seedSelector: labels.Everything()}}
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a whole garden on this machine",
		Long: "Run a whole garden on this machine: its API, its controllers, " +
			"and a real control plane for each Shoot.\n" +
			"Everything is kept in one directory, and is back when you start it again.",
		Example: "  espalier up --apply examples/quickstart.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().StringVar(&f.dir, "dir", defaultDir(), "`DIR` that holds the garden")
	cmd.Flags().Uint16Var(&f.port, "port", 0,
		"`PORT` of the garden's API server on 127.0.0.1 (default: the last one used, or a free one); "+
			"0 is for programs: it prints one line of JSON when ready and, without --dir, leaves nothing behind")
	cmd.Flags().BoolVar(&f.untilStdinCloses, "until-stdin-closes", false,
		"stop when standard input ends, as a pipe does when the program at its other end dies")
	cmd.Flags().StringArrayVar(&f.manifests, "apply", nil,
		"`FILE` or directory of objects to apply once the garden runs, or - for standard input; may be repeated")
	cmd.Flags().StringSliceVar(&f.standIns.Simulated, "simulate", nil,
		"`TYPES` of extension object to answer without a provider, such as aws,calico,gardenlinux; or all; "+
			"'' is none (default: as at the last start)")
	cmd.Flags().StringSliceVar(&f.standIns.External, "external-extension", nil,
		"`NAME` of a ControllerRegistration whose extension you run by hand; may be repeated; "+
			"'' is none (default: as at the last start)")
	f.addTo(cmd)
	f.nodes.addTo(cmd)
	f.backups.addTo(cmd)
	f.sharing.addTo(cmd)
	return cmd
}

// defaultDir is empty for a user without a home.
func defaultDir() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".espalier")
}

func (f *upFlags) run(cmd *cobra.Command) error {
	if f.untilStdinCloses {
		if slices.ContainsFunc(f.manifests, sandbox.IsStandardInput) {
			return errors.New("--apply reads standard input to its end, " +
				"at which --until-stdin-closes would stop; apply a file")
		}
		ctx, stop := context.WithCancel(cmd.Context())
		cmd.SetContext(ctx)
		go func() {
			_, _ = io.Copy(io.Discard, cmd.InOrStdin()) // An error means the same as the end.
			stop()
		}()
	}
	if !f.forPrograms(cmd) || cmd.Flags().Changed("dir") {
		return f.runInDir(cmd)
	}
	// The program that reads our output may be gone, and a write must not end the process before it has cleaned up.
	signal.Ignore(syscall.SIGPIPE)
	var err error
	f.dir, err = os.MkdirTemp("", "espalier-")
	if err != nil {
		return err
	}
	err = f.runInDir(cmd)
	nodes := f.nodes.host(f.dir, tenant.Limits{})
	cleanupErr := errors.Join(nodes.Erase(context.WithoutCancel(cmd.Context())), os.RemoveAll(f.dir))
	if cleanupErr != nil && cmd.Context().Err() != nil { // An error that is returned after a signal is not shown.
		cmd.PrintErrf("Warning: %s could not be removed: %s\n", f.dir, screen.OneLine(cleanupErr.Error()))
	}
	return errors.Join(err, cleanupErr)
}

func (f *upFlags) forPrograms(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("port") && f.port == 0
}

func (f *upFlags) check() error {
	if f.dir == "" {
		return errors.New("the garden needs a directory; name one with --dir")
	}
	return cmp.Or(checkNames("--simulate", f.standIns.Simulated), checkNames("--external-extension", f.standIns.External))
}

func (f *upFlags) runInDir(cmd *cobra.Command) error {
	if err := f.check(); err != nil {
		return err
	}
	config, loaded, err := f.load(func(app.Loaded) []app.Controller { return app.AllControllers() })
	if err != nil {
		return err
	}
	config.LeaderElect = false // The directory's lock does that job.
	manifest, err := sandbox.ReadManifests(cmd.Context(), f.manifests, cmd.InOrStdin())
	if err != nil {
		return err
	}
	shared, err := f.sharing.open()
	if err != nil {
		return err
	}
	dir, err := openDirectory(cmd.Context(), f.dir)
	if err != nil {
		return err
	}
	defer dir.Close() //nolint:errcheck // The process ends next.
	dir.Configure(shared.options)
	warnOfIgnored(cmd, loaded)
	u := up{
		dir:      dir,
		port:     int(f.port),
		config:   config,
		manifest: manifest,
		standIns: f.standIns,
		machines: f.nodes.host(dir.Path(), shared.options.Limits),
		sharing:  shared,
		systemd:  takeServiceManager(),
		say:      printer(cmd.OutOrStdout()),
		// The API must not say that a lifetime has no effect while the controller acts on it.
		enforceQuotas: f.enforceQuotas || config.Runs(app.ShootQuotaController),
	}
	u.standIns.Provided = []string{}
	if runsLocalProvider(config) {
		u.standIns.Provided = []string{"local"}
	}
	if f.forPrograms(cmd) {
		u.say, u.program = printer(cmd.ErrOrStderr()), cmd.OutOrStdout()
	}
	if u.backups, err = f.backups.prepare(cmd, dir, u.say); err != nil {
		return err
	}
	return u.run(cmd.Context())
}

func checkNames(flag string, names []string) error {
	for _, name := range names {
		if name == "" || len(validation.IsValidLabelValue(name)) > 0 {
			return fmt.Errorf("%s: %q is not a name; give names of letters, digits, '-' and '.', separated by commas",
				flag, name)
		}
	}
	return nil
}

// up is one run of the command, with its input checked.
type up struct {
	dir      *process.Directory
	port     int
	config   app.Config
	manifest install.Manifest
	standIns sandbox.StandIns
	machines *machines.Host
	backups  *gardenBackups
	sharing  sharing
	systemd  serviceManager
	say      func(string)
	// program, if set, gets the summary as one line of JSON.
	program io.Writer
	// enforceQuotas is for the garden's API.
	enforceQuotas bool
}

func (u up) run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	log := newLogger(u.dir.Log(), u.config)
	host := process.NewHost(u.dir, u.config.MaxControlPlanes, log)
	garden, err := sandbox.Start(ctx, sandbox.Options{
		Directory:     u.dir,
		Port:          u.port,
		Progress:      u.say,
		Log:           log,
		Fail:          fail,
		ForProgram:    u.program != nil,
		EnforceQuotas: u.enforceQuotas,
		Host:          host,
		Operator:      u.sharing.options,
	})
	if err != nil {
		return err
	}
	defer garden.Stop()
	keeper := backups.NewKeeper(u.backups.options)
	recording, err := u.backups.record(keeper, garden, log)
	if err != nil {
		return err
	}
	var gardenBackedUp func() time.Time
	if recording != nil {
		defer recording.Stop()
		defer garden.StopServing()
		gardenBackedUp = recording.Complete
	}
	if err := garden.DeclareStandIns(ctx, u.config.Seed, u.standIns); err != nil {
		return err
	}
	startStoredControlPlanes(ctx, host, garden.RESTConfig(), func(trouble string) { u.say("Trouble: " + trouble) })
	defer host.Stop()
	defer keeper.Close()
	defer host.StopServing() // The backups then get every write, with its true time.
	defer u.machines.Stop()
	if u.sharing.listener != nil {
		go sharedport.Serve(ctx, u.sharing.listener, u.sharing.route(garden.ControlPlane(), host))
	}
	if slices.Equal(u.config.Addresses, []string{anyLoopbackPort}) {
		u.config.Addresses = []string{garden.ControlPlane().MetricsAddress()}
	}
	ready := func(ctx context.Context, runtime *app.Runtime) error {
		if err := u.startSeed(ctx, garden, recording, runtime); err != nil {
			return err
		}
		return u.populate(ctx, garden, host, runtime)
	}
	return runControllers(ctx, u.config, garden.RESTConfig(), log, host, ready,
		localProvider(u.config, u.machines), withBackups(keeper, u.backups.stores, gardenBackedUp))
}

// startSeed creates the Seed once the controllers run, and from then on reports the garden's own troubles on it.
func (u up) startSeed(
	ctx context.Context, garden *sandbox.Sandbox, recording *backups.GardenRecording, runtime *app.Runtime,
) error {
	if err := garden.CreateSeed(ctx, u.config, u.standIns); err != nil {
		return err
	}
	u.say(fmt.Sprintf("Ready: controllers and Seed %s", u.config.Seed))
	ownSeed := object.Ref{Kind: object.Seed, Key: object.Key{Name: string(u.config.Seed)}}
	report := func(source string, cause error) {
		runtime.Report(object.TroubleKey{About: ownSeed, Source: source}, cause)
	}
	go garden.FollowTroubles(ctx, report)
	const backupSource = "garden-backup"
	if recording == nil {
		report(backupSource, nil) // An earlier start may have had backups.
		return nil
	}
	go followRecording(ctx, recording, func(cause error) {
		report(backupSource, cause)
		if cause != nil {
			u.say("Trouble: " + cause.Error())
		} else {
			u.say("Ready: backups to " + u.backups.settings.URL)
		}
	})
	return nil
}

// populate creates the user's objects, and reports how they fare.
func (u up) populate(ctx context.Context, garden *sandbox.Sandbox, host *process.Host, runtime *app.Runtime) error {
	if err := garden.Apply(ctx, u.manifest); err != nil {
		return err
	}
	if err := u.systemd.notifyReady(); err != nil {
		u.say("Trouble: cannot tell systemd that the garden is ready: " + err.Error())
	}
	standings, err := garden.Follow(ctx, u.manifest, u.config, host)
	if err != nil {
		return err
	}
	return u.summarise(ctx, garden, runtime.URLs()[0]+"/metrics", standings)
}
