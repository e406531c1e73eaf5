package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
)

func newExplainCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME",
		Short: "Say why an object is as it is, what comes next, and what would help",
		Long: "Say why an object is as it is, what comes next, and what would help.\n" +
			targetHelp + "\nKIND is one of " + strings.Join(kindNames(""), ", ") + ".",
		Example:           "  espalier explain project/dev\n  espalier explain garden-dev/demo",
		Args:              needsTarget,
		ValidArgsFunction: f.completeObject,
		RunE:              f.explain,
	}
	f.addTo(cmd, "`NAMESPACE` of the object (default: the context's)")
	f.addConfigTo(cmd)
	return cmd
}

func (f *reportFlags) explain(cmd *cobra.Command, args []string) error {
	target, err := f.connectAndLocate(cmd.Context(), args, parseTarget)
	if err != nil {
		return err
	}
	e, now, err := f.explanation(cmd.Context(), target)
	switch {
	case err != nil:
		return err
	case f.output != "":
		return screen.Data(cmd.OutOrStdout(), f.output, e)
	default:
		return screen.New(cmd.OutOrStdout()).Explanation(e, now)
	}
}

// explanation also returns the time at which it holds.
func (f *reportFlags) explanation(ctx context.Context, target object.Ref) (*insight.Explanation, time.Time, error) {
	g, err := f.read(k8s.SnapshotOptions{Namespace: target.Key.Namespace})
	if err != nil {
		return nil, time.Time{}, err
	}
	e, err := g.Explain(ctx, target, f.connection.kubectl()...)
	return e, g.Now, err
}
