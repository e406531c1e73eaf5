package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

type rolloutStartFlags struct {
	rolloutFlags
	spec   rollout.Spec
	dryRun bool
}

func newRolloutStartCommand() *cobra.Command {
	var f rolloutStartFlags
	cmd := &cobra.Command{
		Use:   "start [NAME] -l SELECTOR --to VERSION",
		Short: "Begin to upgrade the Shoots that have some labels",
		Long: "Upgrade the selected Shoots in waves, a canary first. The rollout halts if one that was healthy breaks.\n" +
			"It runs in the garden, and changes only the Shoots that you may change.",
		Example: "  espalier rollout start -l env=dev --to 1.36 --dry-run\n" +
			"  espalier rollout start -l env=dev --to 1.36 --max-unavailable 5 --soak 30m",
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.addTo(cmd, "`NAMESPACE` of the Shoots (default: the context's, or else all)")
	flags := cmd.Flags()
	flags.StringVarP(&f.spec.Selector, "selector", "l", "", "`LABELS` of the Shoots, such as env=dev; '' selects all")
	flags.StringVar(&f.spec.Version, "to", "", "`VERSION` of Kubernetes: a minor such as 1.36, or a whole version")
	flags.IntVar(&f.spec.MaxUnavailable, "max-unavailable", 1, "how many Shoots each wave after the canary has")
	flags.DurationVar(&f.spec.Soak, "soak", 0, "how long the upgraded Shoots are watched after each wave")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the waves, and change nothing")
	flags.BoolVar(&f.wait, "wait", false, rolloutWaitHelp)
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return cmd
}

var minorOrVersion = regexp.MustCompile(`^\d{1,4}\.\d{1,4}(\.\d{1,4})?$`)

func (f *rolloutStartFlags) check() error {
	_, err := labels.Parse(f.spec.Selector)
	switch {
	case err != nil:
		return fmt.Errorf("--selector: %w", err)
	case !minorOrVersion.MatchString(f.spec.Version):
		return fmt.Errorf("--to %q is neither a minor such as 1.36 nor a version such as 1.36.0", f.spec.Version)
	case f.spec.MaxUnavailable < 1:
		return errors.New("--max-unavailable must be at least 1")
	case f.spec.Soak < 0:
		return errors.New("--soak must not be negative")
	}
	return nil
}

func (f *rolloutStartFlags) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	f.spec.Version = strings.TrimPrefix(f.spec.Version, "v")
	if !cmd.Flags().Changed("selector") {
		return errors.New("choose the Shoots by their labels, such as -l env=dev, or all with -l ''")
	}
	if err := f.check(); err != nil {
		return err
	}
	if err := f.connect(ctx); err != nil {
		return err
	}
	r := rollout.Rollout{Spec: f.spec}
	r.AllNamespaces = f.scope() == ""
	r.Key.Namespace = cmp.Or(f.scope(), project.GardenNamespace)
	r.Key.Name = cmp.Or(strings.Join(args, ""), "to-"+strings.ReplaceAll(r.Version, ".", "-")+"-"+randomID()[:5])
	if len(validation.IsDNS1123Subdomain(r.Key.Name)) > 0 {
		return fmt.Errorf("%q cannot be the name of a rollout; use lower-case letters, digits and '-'", r.Key.Name)
	}
	report, err := f.preview(ctx, r)
	if err == nil {
		err = f.checkOverlap(ctx, report)
	}
	if err != nil {
		return err
	}
	waits := func(s insight.RolloutShoot) bool { return s.State == rollout.Waiting }
	if !slices.ContainsFunc(report.Shoots, waits) {
		report.Message = "There is nothing to upgrade, so no rollout is started."
	} else if !f.dryRun {
		if err := f.create(ctx, r); err != nil {
			return err
		}
		report.Message = fmt.Sprintf("Rollout %s has begun. `espalier rollout status %[1]s` follows it.", r.Key)
		if f.wait {
			printer(cmd.ErrOrStderr())(report.Message)
			return f.show(cmd, r.Key)
		}
	}
	return f.print(cmd, report)
}

// preview fails for a rollout that could give its version to no Shoot, which is most likely a typing error.
func (f *rolloutStartFlags) preview(ctx context.Context, r rollout.Rollout) (insight.Rollout, error) {
	unstarted, err := cluster.New(f.garden, func(o *cluster.Options) { o.Scheme = k8s.NewScheme() })
	if err != nil {
		return insight.Rollout{}, err
	}
	garden, err := k8s.NewCluster(unstarted)
	if err != nil {
		return insight.Rollout{}, err
	}
	facts, err := service.GatherRollout(ctx, k8s.NewRollouts(garden), r, ports.Live)
	report := insight.RolloutOf(facts, time.Now())
	report.Message = "This is a dry run. Nothing has been changed."
	takesPart := func(s insight.RolloutShoot) bool { return s.State != rollout.Skipped }
	switch {
	case apierrors.IsForbidden(err) && r.AllNamespaces:
		err = errors.New("you may not list the Shoots of every namespace; name your Project's with -n")
	case err != nil:
	case len(report.Shoots) == 0:
		err = fmt.Errorf("no Shoot matches %q; `kubectl get shoots --show-labels` lists their labels", r.Selector)
	case !f.dryRun && !slices.ContainsFunc(report.Shoots, takesPart):
		const format = "none of the selected Shoots can be upgraded, and --dry-run says why for each; as for %s, %s"
		err = fmt.Errorf(format, report.Shoots[0].Object, report.Shoots[0].Detail)
	}
	return report, err
}

// checkOverlap fails if the new rollout would pass another's pause, halt or soak.
func (f *rolloutStartFlags) checkOverlap(ctx context.Context, planned insight.Rollout) error {
	g, err := f.read(k8s.SnapshotOptions{Namespace: f.scope()})
	if err != nil {
		return err
	}
	others, err := g.Inventory.Entries(ctx, object.Rollout, "")
	if err != nil {
		return err
	}
	waiting := map[object.Key]bool{}
	for _, s := range planned.Shoots {
		waiting[object.Key{Namespace: s.Namespace, Name: s.Name}] = s.State == rollout.Waiting
	}
	for _, other := range others {
		facts, err := g.RolloutFacts(ctx, other.Key)
		if err != nil {
			return err
		}
		if shared := object.First(facts.Shoots, func(c rollout.Candidate) bool { return waiting[c.Key] }); shared.Exists() {
			const format = "rollout %s is not over, and selects Shoot %s too; wait for it, or run `espalier rollout abort %[1]s`"
			return fmt.Errorf(format, other.Key, shared.Key)
		}
	}
	return nil
}

func (f *rolloutStartFlags) create(ctx context.Context, r rollout.Rollout) error {
	c, err := newGardenClient(f.garden)
	if err != nil {
		return err
	}
	if r.Author, err = whoAmI(ctx, c); err != nil {
		return err
	}
	err = k8s.PutRollout(ctx, c, r)
	if meta.IsNoMatchError(err) {
		return errors.New("this garden does not serve Rollouts; docs/rollouts.md says how to add them")
	}
	return err
}

func whoAmI(ctx context.Context, garden client.Client) (rollout.Author, error) {
	review := &authenticationv1.SelfSubjectReview{}
	if err := garden.Create(ctx, review); err != nil {
		return rollout.Author{}, fmt.Errorf("asking the garden who you are: %w", err)
	}
	return rollout.Author{User: review.Status.UserInfo.Username, Groups: review.Status.UserInfo.Groups}, nil
}
