package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/sandbox"
	"github.com/espalier-project/espalier/domain/rotation"
)

func newRotateGardenCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "rotate-garden start|complete",
		Short: "Replace the CAs and keys of a garden that `espalier up` runs",
		Long: "Replace the CAs and keys of a garden that `espalier up` runs. Stop the garden for each of the two phases.\n" +
			"After start, both old and new credentials work. After complete, only those issued since start do.\n" +
			"If a phase is interrupted, repeat it.",
		ValidArgs: []string{"start", "complete"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || cobra.OnlyValidArgs(cmd, args) != nil {
				return errors.New("name one phase: start or complete")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := os.Stat(filepath.Join(path, "garden")); err != nil {
				return fmt.Errorf("there is no garden in %q (%w); name its directory with --dir", path, err)
			}
			dir, err := openDirectory(cmd.Context(), path)
			if err != nil {
				return err
			}
			defer dir.Close() //nolint:errcheck // The process ends next.
			r := gardenRotation{dir: dir, log: newLogger(dir.Log(), app.Config{}), say: printer(cmd.OutOrStdout())}
			return r.run(cmd.Context(), args[0] == "complete")
		},
	}
	cmd.Flags().StringVar(&path, "dir", defaultDir(), "`DIR` that holds the garden")
	return cmd
}

type gardenRotation struct {
	dir *process.Directory
	log *slog.Logger
	say func(string)
}

func (r gardenRotation) run(ctx context.Context, complete bool) error {
	stopped, err := r.dir.Garden(0, r.log)
	if err != nil {
		return err
	}
	defer stopped.Stop()
	last, open := stopped.LastRotation()
	plan, err := rotation.ForGarden(last, open, complete, time.Now())
	if err != nil {
		return err
	}
	for _, change := range plan.Before {
		if err := stopped.RotateKeys(change); err != nil {
			return err
		}
	}
	if err := r.rewrite(ctx, plan); err != nil {
		return fmt.Errorf("%w; the garden works with both the old and the new keys, and you can repeat this command", err)
	}
	if err := stopped.RotateKeys(plan.After); err != nil {
		return err
	}
	if complete {
		r.say("The rotation is complete. Only credentials that were issued since its start work.")
	} else {
		r.say("The rotation has started. Start the garden, and give everyone a new kubeconfig. " +
			"Then stop it, and run `rotate-garden complete`.")
	}
	return nil
}

// rewrite runs the garden's servers for as long as it takes to store everything with the new key.
func (r gardenRotation) rewrite(ctx context.Context, plan rotation.GardenPlan) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	options := sandbox.Options{Directory: r.dir, Progress: r.say, Log: r.log, Fail: fail, ForProgram: true}
	garden, err := sandbox.Start(ctx, options)
	if err != nil {
		return err
	}
	defer garden.Stop()
	defer fail(nil) // This runs before Stop, so that the stopping servers are not reported as trouble.
	if err := garden.RewriteEncrypted(ctx); err != nil {
		return err
	}
	return garden.RevokeLogins(ctx, plan.After.CAs)
}
