package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
)

const (
	waitInterval = 250 * time.Millisecond
	probeTimeout = 5 * time.Second
	// A kubeconfig costs the garden an RSA key, so one serves many probes. It is replaced in case the CA has changed.
	reuseKubeconfigFor = 10 * time.Second
)

var goals = []string{string(insight.Ready), string(insight.Hibernated), string(insight.Deleted)}

var errTimeoutNotPositive = errors.New("--timeout must be more than 0, such as 5m")

type waitFlags struct {
	reportFlags
	goal    string
	timeout time.Duration
}

func newWaitCommand() *cobra.Command {
	var f waitFlags
	cmd := &cobra.Command{
		Use:   "wait shoot/NAME",
		Short: "Wait until a Shoot is ready, hibernated or deleted",
		Long: "Wait until a Shoot is ready, hibernated or deleted. A Shoot is ready once the operation on its latest " +
			"change has succeeded and its API server answers. If the operation has Failed, the wait ends at once.\n" +
			shootHelp,
		Example: "  espalier wait shoot/demo -n garden-dev\n  espalier wait garden-dev/demo --for deleted --timeout 2m",
		Args:    needsTarget,
		RunE:    f.run,

		ValidArgsFunction: f.completeShoot,
	}
	f.addConnectionTo(cmd, namespaceOfShoot)
	cmd.Flags().StringVar(&f.goal, "for", goals[0], "`STATE` to wait for: ready, hibernated or deleted")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 10*time.Minute, "how long to wait")
	complete := cobra.FixedCompletions(goals, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("for", complete))
	return cmd
}

func (f *waitFlags) run(cmd *cobra.Command, args []string) error {
	if !slices.Contains(goals, f.goal) {
		return fmt.Errorf("--for %q is not ready, hibernated or deleted", f.goal)
	}
	if f.timeout <= 0 {
		return errTimeoutNotPositive
	}
	target, err := f.connectAndLocate(cmd.Context(), args, parseShoot)
	if err != nil {
		return err
	}
	last, err := f.await(cmd.Context(), target, func(string) {})
	if last.Failed {
		f.explainFailure(cmd, target)
	}
	if err == nil {
		printer(cmd.OutOrStdout())(fmt.Sprintf("%s is %s.", target, f.goal))
	}
	return err
}

// await calls report with each new description of the Shoot's operation.
func (f *waitFlags) await(ctx context.Context, target object.Ref, report func(string)) (insight.Progress, error) {
	w := waiter{flags: f, target: target, last: insight.Progress{Lacks: "the garden has not answered"}, report: report}
	err := wait.PollUntilContextTimeout(ctx, waitInterval, f.timeout, true, w.isOver)
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("the wait was interrupted, and %s is not %s yet: %s", target, f.goal, w.last.Lacks)
	case wait.Interrupted(err):
		err = fmt.Errorf("%s is not %s after %v: %s", target, f.goal, f.timeout, w.last.Lacks)
	case err != nil:
	case w.last.Failed:
		err = fmt.Errorf("%s has Failed: %s", target, w.last.Lacks)
	case w.last.Hopeless:
		err = fmt.Errorf("%s cannot become %s: %s", target, f.goal, w.last.Lacks)
	}
	return w.last, err
}

// explainFailure prints nothing if it cannot, because the error that follows has the cause too.
func (f *waitFlags) explainFailure(cmd *cobra.Command, target object.Ref) {
	if e, now, err := f.explanation(cmd.Context(), target); err == nil {
		_ = screen.New(cmd.ErrOrStderr()).Explanation(e, now)
	}
}

// waiter is one wait.
type waiter struct {
	flags  *waitFlags
	target object.Ref
	// uid is that of the Shoot at the first look.
	uid    object.UID
	last   insight.Progress
	report func(lacks string)
	// shootAPI is a client of the Shoot's API server, and issued is when it got its credentials.
	shootAPI rest.Interface
	issued   time.Time
}

// isOver outlasts a restart of the garden, and gives up only if the caller lacks a right.
func (w *waiter) isOver(ctx context.Context) (bool, error) {
	progress, err := w.look(ctx)
	switch {
	case apierrors.IsUnauthorized(err), errors.Is(err, errMayNot):
		return false, err
	case err != nil && ctx.Err() == nil:
		w.last = insight.Progress{Lacks: err.Error()}
	case err == nil:
		if progress.Operating && progress != w.last {
			w.report(progress.Lacks)
		}
		w.last = progress
	}
	return w.last.Hopeless || w.last.Lacks == "", nil
}

var errMayNot = errors.New("you may not")

func (w *waiter) look(ctx context.Context) (insight.Progress, error) {
	g, err := w.flags.read(k8s.SnapshotOptions{Namespace: w.target.Key.Namespace})
	if err != nil {
		return insight.Progress{}, err
	}
	s, err := g.Shoots.Shoot(ctx, w.target.Key)
	if err != nil {
		return insight.Progress{}, fmt.Errorf("the garden cannot be read: %w", err)
	}
	if slices.Contains(g.Hidden(), w.target) {
		return insight.Progress{}, fmt.Errorf("%w read %s; check the namespace, or ask for the right", errMayNot, w.target)
	}
	if w.uid == "" {
		w.uid = s.UID
	}
	goal := insight.Goal(w.flags.goal)
	progress := goal.ProgressOf(s, w.uid)
	if progress.Lacks == "" && goal == insight.Ready {
		err = w.probe(ctx)
	}
	return progress, err
}

// probe asks the Shoot's API server itself. The status still says Succeeded while that restarts.
func (w *waiter) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if time.Since(w.issued) > reuseKubeconfigFor {
		if err := w.connectToShoot(ctx); err != nil {
			return err
		}
	}
	if err := w.shootAPI.Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
		return fmt.Errorf("its API server does not answer: %v", err) //nolint:errorlint // Its 401 is not the garden's.
	}
	return nil
}

func (w *waiter) connectToShoot(ctx context.Context) error {
	issued, err := requestKubeconfig(ctx, w.flags.garden, w.target.Key, viewerAccess, 10*time.Minute)
	if apierrors.IsForbidden(err) {
		issued, err = requestKubeconfig(ctx, w.flags.garden, w.target.Key, adminAccess, 10*time.Minute)
	}
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w get a kubeconfig for %s, which it takes to see that its API answers", errMayNot, w.target)
	}
	if err != nil {
		return fmt.Errorf("the garden gives no kubeconfig for it: %w", err)
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(issued.kubeconfig)
	if err != nil {
		return err
	}
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	w.shootAPI, w.issued = api.RESTClient(), time.Now()
	return nil
}
