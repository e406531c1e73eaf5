package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
)

func newStatusCommand() *cobra.Command {
	var f reportFlags
	var watch bool
	cmd := &cobra.Command{
		Use:               "status",
		Short:             "Show Projects, Shoots, Seeds and extensions, trouble first",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.connect(cmd.Context()); err != nil {
				return err
			}
			if watch {
				return f.watchStatus(cmd)
			}
			status, err := f.status(cmd.Context())
			switch {
			case err != nil:
				return err
			case f.output != "":
				return screen.Data(cmd.OutOrStdout(), f.output, status)
			default:
				return screen.New(cmd.OutOrStdout()).Status(status)
			}
		},
	}
	f.addTo(cmd, "show only this `NAMESPACE`, its Project and its Seeds (default: the context's, or all)")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show it again whenever it has changed")
	return cmd
}

func (f *reportFlags) status(ctx context.Context) (insight.Status, error) {
	g, err := f.read(k8s.SnapshotOptions{})
	if err != nil {
		return insight.Status{}, err
	}
	return g.Status(ctx, f.scope())
}

// watchStatus prints the status whenever it has changed, and goes on while the garden is down.
// The longer a garden takes to read, the longer it waits between two reads.
func (f *reportFlags) watchStatus(cmd *cobra.Command) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	var shown string
	for {
		began := time.Now()
		status, failure := f.status(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Ctrl-C is how a watch ends.
		}
		var current strings.Builder
		err := screen.Data(&current, screen.JSON, status)
		switch {
		case err != nil, current.String() == shown:
		case f.output == "":
			err = screen.New(out).Redraw(status, failure)
		case failure != nil:
			cmd.PrintErrln("espalier:", screen.OneLine(failure.Error()))
		default:
			err = screen.Data(out, f.output, status)
		}
		if err != nil {
			return err
		}
		shown = current.String()
		select {
		case <-ctx.Done():
		case <-time.After(min(max(time.Second, 10*time.Since(began)), time.Minute)):
		}
	}
}
