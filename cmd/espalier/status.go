package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
)

const exitCodeFlag = "exit-code"

type statusFlags struct {
	reportFlags
	watch, exitCode bool
	// target is absent unless one object is named.
	target object.Ref
}

func newStatusCommand() *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:               "status [KIND/NAME]",
		Short:             "Show Projects, Shoots, Seeds and extensions, trouble first",
		Long:              "Show Projects, Shoots, Seeds and extensions, trouble first, or only one of them.\n" + targetHelp,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: f.completeObject,
		RunE:              f.run,
	}
	f.addTo(cmd, "show only this `NAMESPACE`, its Project and its Seeds (default: the context's, or all that you may see)")
	cmd.Flags().BoolVarP(&f.watch, "watch", "w", false, "show it again whenever it has changed")
	cmd.Flags().BoolVar(&f.exitCode, exitCodeFlag, false,
		"exit with 1 if an object is in trouble, and with 2 after an error or if there is no object")
	cmd.MarkFlagsMutuallyExclusive("watch", exitCodeFlag)
	return cmd
}

func (f *statusFlags) run(cmd *cobra.Command, args []string) (err error) {
	f.target, err = f.connectAndLocate(cmd.Context(), args, parseTarget)
	if err != nil {
		return err
	}
	if f.watch {
		return f.watchStatus(cmd)
	}
	status, err := f.status(cmd.Context())
	switch {
	case err != nil:
		return err
	case f.exitCode && len(status.Rows) == 0: // A check with a misspelt namespace would otherwise pass.
		return errors.New("there is nothing to check, or you may not see it; check the namespace")
	case f.output != "":
		err = screen.Data(cmd.OutOrStdout(), f.output, status)
	default:
		err = screen.New(cmd.OutOrStdout()).Status(status)
	}
	if err == nil && f.exitCode && status.HasTrouble() {
		return errFindings
	}
	return err
}

func (f *statusFlags) status(ctx context.Context) (insight.Status, error) {
	if f.target.Kind == "" {
		return f.statusOf(ctx, f.scope())
	}
	status, err := f.statusOf(ctx, f.target.Key.Namespace)
	status = status.About(f.target)
	if err != nil || len(status.Rows) > 0 {
		return status, err
	}
	if _, _, err := f.explanation(ctx, f.target); err != nil { // It does not exist, or is hidden.
		return status, err
	}
	return status, fmt.Errorf("status has no line for %s; ask `espalier explain`", f.target)
}

// statusOf covers one namespace or, given "", all that the caller may see.
func (f *statusFlags) statusOf(ctx context.Context, namespace string) (insight.Status, error) {
	g, err := f.read(k8s.SnapshotOptions{})
	if err != nil {
		return insight.Status{}, err
	}
	status, err := g.Status(ctx, namespace)
	if err != nil || namespace != "" || !slices.Contains(g.Hidden(), object.Ref{Kind: object.Shoot}) {
		return status, err
	}
	namespaces, err := ownNamespaces(ctx, f.garden)
	if len(namespaces) > 0 && slices.Contains(g.Hidden(), object.Ref{Kind: object.Project}) {
		status = insight.Status{Rows: []insight.Row{}} // Others' Seeds and extensions are no member's concern.
	}
	for _, own := range namespaces {
		part, err := f.statusOf(ctx, own)
		if err != nil {
			return status, err
		}
		status = status.With(part)
	}
	return status, err
}

// ownNamespaces returns the namespaces of the caller's Projects. A member may not list Projects, but has a role in
// each of their Projects that names its namespace.
func ownNamespaces(ctx context.Context, garden *rest.Config) ([]string, error) {
	reviews, err := authorizationclient.NewForConfig(garden)
	if err != nil {
		return nil, err
	}
	review := &authorizationv1.SelfSubjectRulesReview{}
	review.Spec.Namespace = metav1.NamespaceDefault // Any will do, since these roles are cluster-wide.
	review, err = reviews.SelfSubjectRulesReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot find out which Projects are yours (%w); give a namespace with -n", err)
	}
	var namespaces []string
	for _, rule := range review.Status.ResourceRules {
		if slices.Contains(rule.Resources, "namespaces") {
			namespaces = append(namespaces, rule.ResourceNames...)
		}
	}
	namespaces = slices.DeleteFunc(namespaces, func(n string) bool { return n == "" || checkNamespace(n) != nil })
	slices.Sort(namespaces)
	return slices.Compact(namespaces), nil
}

// watchStatus prints the status whenever it has changed, and goes on while the garden is down.
// The longer a garden takes to read, the longer it waits between two reads.
func (f *statusFlags) watchStatus(cmd *cobra.Command) error {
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
		fmt.Fprint(&current, failure)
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
