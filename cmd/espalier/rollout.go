package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
)

// rolloutFlags are those of the commands under `rollout`.
type rolloutFlags struct {
	reportFlags
	wait    bool
	ignored []string
}

func newRolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Upgrade many Shoots in waves, and halt if one breaks",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newRolloutStartCommand(),
		newRolloutStatusCommand(),
		newRolloutResumeCommand(),
		newRolloutStopCommand("pause", "Start no further wave", "paused", func(s *rollout.Spec) { s.Paused = true }),
		newRolloutStopCommand("abort", "End a rollout for good", "aborted", func(s *rollout.Spec) { s.Aborted = true }),
	)
	return cmd
}

const (
	namespaceOfRollout = "`NAMESPACE` of the rollout (default: the context's, or else all)"
	rolloutNameHelp    = ".\nNAME may be left out if only one rollout is under way."
	rolloutWaitHelp    = "wait while it is Progressing, and fail unless it is then Completed"
)

func (f *rolloutFlags) command(verb, short string) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " [NAME]",
		Short: short,
		Long:  short + rolloutNameHelp,
		Args:  cobra.MaximumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return f.names(cmd.Context(), object.Rollout, ""), cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func newRolloutStatusCommand() *cobra.Command {
	var f rolloutFlags
	cmd := f.command("status", "Show where each Shoot of a rollout stands")
	cmd.Long = cmd.Short + ".\nWithout NAME, it shows the one that is under way, or else lists all."
	cmd.RunE = f.status
	f.addTo(cmd, namespaceOfRollout)
	cmd.Flags().BoolVar(&f.wait, "wait", false, rolloutWaitHelp)
	return cmd
}

func newRolloutStopCommand(verb, short, done string, stop func(*rollout.Spec)) *cobra.Command {
	var f rolloutFlags
	cmd := f.command(verb, short)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.edit(cmd, args, done, func(_ context.Context, _ client.Client, r *rollout.Rollout) error {
			stop(&r.Spec)
			return nil
		})
	}
	f.addConnectionTo(cmd, namespaceOfRollout)
	return cmd
}

func newRolloutResumeCommand() *cobra.Command {
	var f rolloutFlags
	cmd := f.command("resume", "Go on after a pause or a halt, with your own rights")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.edit(cmd, args, "resumed", f.resume) }
	f.addConnectionTo(cmd, namespaceOfRollout)
	cmd.Flags().StringSliceVar(&f.ignored, "ignore", nil,
		"a `SHOOT`, as NAMESPACE/NAME, that is not upgraded and halts nothing from now on")
	return cmd
}

func (f *rolloutFlags) resume(ctx context.Context, c client.Client, r *rollout.Rollout) error {
	for _, text := range f.ignored {
		named, err := parseShoot([]string{text})
		if err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
		namespace := cmp.Or(named.Key.Namespace, r.Status.HaltedBy.Namespace, r.Key.Namespace)
		key := object.Key{Namespace: namespace, Name: named.Key.Name}
		if err := c.Get(ctx, client.ObjectKey(key), &gardenv1beta1.Shoot{}); err != nil {
			return fmt.Errorf("--ignore %s: %w", key, err)
		}
		if !slices.Contains(r.Ignored, key) {
			r.Ignored = append(r.Ignored, key)
		}
	}
	author, err := whoAmI(ctx, c)
	r.Author, r.Paused = author, false
	if r.Status.Phase == rollout.Halted {
		r.Resumes = max(r.Resumes, r.Status.Resumes) + 1
	}
	return err
}

func (f *rolloutFlags) edit(
	cmd *cobra.Command, args []string, done string, change func(context.Context, client.Client, *rollout.Rollout) error,
) error {
	ctx := cmd.Context()
	all, err := f.find(ctx, args)
	if err != nil {
		return err
	}
	key, err := chooseRollout(all)
	if err != nil {
		return err
	}
	c, err := newGardenClient(f.garden)
	if err != nil {
		return err
	}
	var r rollout.Rollout
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		r, err = f.reread(ctx, key)
		if err != nil {
			return err
		}
		if r.Status.Phase.IsFinal() {
			return fmt.Errorf("rollout %s is %s; `espalier rollout start` begins another", key, r.Status.Phase)
		}
		if err := change(ctx, c, &r); err != nil {
			return err
		}
		return k8s.PutRollout(ctx, c, r)
	})
	if err != nil {
		return err
	}
	printer(cmd.OutOrStdout())(fmt.Sprintf("Rollout %s is %s.", key, done))
	if by := r.Status.HaltedBy; r.Status.Phase == rollout.Halted && !r.Aborted && !slices.Contains(r.Ignored, by) {
		printer(cmd.ErrOrStderr())("It goes on only if it is resumed and the cause of its halt is gone: " + r.Status.Message)
	}
	return nil
}

// find returns the rollouts in the scope that have the name in the arguments, or all of them.
func (f *rolloutFlags) find(ctx context.Context, args []string) (found []rollout.Rollout, err error) {
	if err := f.connect(ctx); err != nil {
		return nil, err
	}
	namespace, name := f.scope(), strings.TrimPrefix(strings.Join(args, ""), "rollout/")
	if before, after, hasNamespace := strings.Cut(name, "/"); hasNamespace {
		namespace, name = before, after
	}
	g, err := f.read(k8s.SnapshotOptions{Namespace: namespace})
	if err := cmp.Or(checkNamespace(namespace), err); err != nil {
		return nil, err
	}
	entries, err := g.Inventory.Entries(ctx, object.Rollout, namespace)
	if len(g.Hidden()) > 0 {
		return nil, errors.New("you may not list the rollouts there; -n must name the namespace of a Project of yours")
	}
	for _, entry := range entries {
		if err == nil && (len(args) == 0 || name == entry.Key.Name) {
			var r rollout.Rollout
			r, err = g.Rollouts.Rollout(ctx, entry.Key)
			found = append(found, r)
		}
	}
	if err == nil && len(args) > 0 && len(found) == 0 {
		err = fmt.Errorf("there is no rollout %q; `kubectl get rollouts` lists those of a namespace", args[0])
	}
	return found, err
}

// chooseRollout returns the only rollout, or else the only one that is not over.
func chooseRollout(all []rollout.Rollout) (object.Key, error) {
	if len(all) > 1 {
		all = slices.DeleteFunc(slices.Clone(all), func(r rollout.Rollout) bool { return r.Status.Phase.IsFinal() })
	}
	switch len(all) {
	case 0:
		return object.Key{}, errors.New("no rollout is under way")
	case 1:
		return all[0].Key, nil
	}
	return object.Key{}, fmt.Errorf("%d rollouts are under way; name one, such as %s", len(all), all[0].Key)
}

var errRolloutGone = errors.New("the rollout has been deleted")

func (f *rolloutFlags) reread(ctx context.Context, key object.Key) (rollout.Rollout, error) {
	g, err := f.read(k8s.SnapshotOptions{})
	if err != nil {
		return rollout.Rollout{}, err
	}
	r, err := g.Rollouts.Rollout(ctx, key)
	if err == nil && !r.Exists() {
		err = errRolloutGone
	}
	return r, err
}

func (f *rolloutFlags) status(cmd *cobra.Command, args []string) error {
	all, err := f.find(cmd.Context(), args)
	if err != nil {
		return err
	}
	key, err := chooseRollout(all)
	// For programs, the form of the output depends on the arguments alone.
	listsAll := len(args) == 0 && !f.wait && (err != nil || f.output != "")
	switch {
	case listsAll:
		return f.list(cmd, all)
	case err != nil:
		return err
	}
	return f.show(cmd, key)
}

func (f *rolloutFlags) list(cmd *cobra.Command, all []rollout.Rollout) error {
	list := insight.Rollouts{Items: []insight.Rollout{}}
	for _, r := range all {
		list.Items = append(list.Items, insight.RolloutOf(rollout.Facts{Rollout: r}, time.Now()))
	}
	if f.output != "" {
		return screen.Data(cmd.OutOrStdout(), f.output, list)
	}
	return screen.New(cmd.OutOrStdout()).Rollouts(list.Items)
}

func (f *rolloutFlags) show(cmd *cobra.Command, key object.Key) error {
	if f.wait {
		if err := f.await(cmd, key); err != nil {
			return err
		}
	}
	g, err := f.read(k8s.SnapshotOptions{Namespace: key.Namespace})
	if err != nil {
		return err
	}
	facts, err := g.RolloutFacts(cmd.Context(), key)
	if err != nil {
		return err
	}
	report := insight.RolloutOf(facts, g.Now)
	report.Message = cmp.Or(report.Message, "The controller \"rollout\" has not looked at it yet.")
	if err := f.print(cmd, report); err != nil || !f.wait || report.Phase == rollout.Completed {
		return err
	}
	return errFindings
}

func (f *rolloutFlags) print(cmd *cobra.Command, report insight.Rollout) error {
	if f.output != "" {
		return screen.Data(cmd.OutOrStdout(), f.output, report)
	}
	return screen.New(cmd.OutOrStdout()).Rollout(report)
}

// await reports each step on the error output, and outlasts a restart of the garden.
func (f *rolloutFlags) await(cmd *cobra.Command, key object.Key) error {
	var said string
	return wait.PollUntilContextCancel(cmd.Context(), waitInterval, true, func(ctx context.Context) (bool, error) {
		r, err := f.reread(ctx, key)
		switch {
		case errors.Is(err, errRolloutGone), apierrors.IsUnauthorized(err):
			return false, err
		case err != nil:
			r.Status.Message = "The garden cannot be read: " + err.Error()
		case r.Status.Phase.IsFinal():
			return true, nil
		case r.Status.ObservedGeneration != r.Generation:
			return false, nil
		case r.Status.Phase != rollout.Progressing:
			return true, nil
		}
		if r.Status.Message != said {
			said = r.Status.Message
			printer(cmd.ErrOrStderr())(said)
		}
		return false, nil
	})
}
