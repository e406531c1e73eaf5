package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Follow gives up on objects once none has reached a new state for this long.
const followTimeout = 45 * time.Second

var controllerOf = map[object.Kind]app.Controller{
	object.Project: app.ProjectController, object.Shoot: app.ShootController,
	object.Secret: app.SecretBindingController, object.SecretBinding: app.SecretBindingController,
}

// Hibernated is the Standing.State of a hibernated Shoot.
const Hibernated = "hibernated"

// Standing is how one object is doing.
type Standing struct {
	Ref   object.Ref
	State string
	Ready bool
	// stuck is true if waiting is unlikely to help.
	stuck bool
}

// String returns a line for the user.
func (s Standing) String() string { return fmt.Sprintf("%s %s: %s", s.Ref.Kind, s.Ref.Key, s.State) }

// Follow reports the progress of the manifest's Projects and SecretBindings, and
// of every Shoot, until each is ready or stuck. It returns where they stand, and
// leaves out those whose controller does not run.
func (s *Sandbox) Follow(
	ctx context.Context,
	manifest install.Manifest,
	config app.Config,
	planes ports.ControlPlanes,
) ([]Standing, error) {
	var standings []Standing
	changed := time.Now()
	// An operation that fails and is retried passes through the same states again, which is no progress.
	seen, last := sets.New[Standing](), sets.New[Standing]()
	var nextLook time.Time
	err := wait.PollUntilContextCancel(ctx, 2*pollInterval, true, func(ctx context.Context) (bool, error) {
		began := time.Now()
		if began.Before(nextLook) {
			return false, nil
		}
		current, err := s.standings(ctx, manifest, config.Seed, planes)
		nextLook = began.Add(4 * time.Since(began)) // A look at thousands of Shoots must leave time for their work.
		if err != nil {
			// The API may be away while a component that has died is restarted. The garden works without this report.
			givesUp := time.Since(changed) > followTimeout
			if givesUp {
				s.troubles.report("reading the state of Projects and Shoots", err)
			}
			return givesUp, nil
		}
		current = slices.DeleteFunc(current, func(s Standing) bool { return !config.Runs(controllerOf[s.Ref.Kind]) })
		for _, standing := range current {
			if !standing.Ready && !standing.stuck && !last.Has(standing) {
				s.progress(standing.String())
			}
			if !seen.Has(standing) {
				seen.Insert(standing)
				changed = time.Now()
			}
		}
		standings, last = current, sets.New(current...)
		busy := slices.ContainsFunc(standings, func(s Standing) bool { return !s.Ready && !s.stuck })
		return !busy || time.Since(changed) > followTimeout, nil
	})
	if err != nil {
		return nil, context.Cause(ctx)
	}
	return standings, nil
}

func (s *Sandbox) standings(
	ctx context.Context,
	manifest install.Manifest,
	own seed.Name,
	planes ports.ControlPlanes,
) ([]Standing, error) {
	applied, err := s.manifestStandings(ctx, manifest)
	if err != nil {
		return nil, err
	}
	shoots, err := s.shootStandings(ctx, own, planes)
	return append(applied, shoots...), err
}

// manifestStandings covers the manifest's Projects, and the Secrets of its SecretBindings.
func (s *Sandbox) manifestStandings(ctx context.Context, manifest install.Manifest) ([]Standing, error) {
	var standings []Standing
	for _, o := range manifest {
		var standing Standing
		var err error
		switch o.GroupVersionKind().GroupKind() {
		case gardenv1beta1.Kind("Project"):
			standing, err = s.projectStanding(ctx, o)
		case gardenv1beta1.Kind("SecretBinding"):
			standing, err = s.secretStanding(ctx, o)
		default:
			continue
		}
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err != nil {
			standing.State, standing.stuck = "not found", true
		}
		standings = append(standings, standing)
	}
	return standings, nil
}

func (s *Sandbox) shootStandings(ctx context.Context, own seed.Name, planes ports.ControlPlanes) ([]Standing, error) {
	shoots := &gardenv1beta1.ShootList{}
	err := s.admin.List(ctx, shoots)
	ownSeeds := []seed.Name{own}
	for _, stored := range shoots.Items {
		candidate := shoot.Shoot{
			Meta:      object.Meta{Key: object.Key{Namespace: stored.Namespace}},
			UseAsSeed: stored.Annotations[shoot.UseAsSeed],
		}
		if candidate.WantsToBeSeed() {
			ownSeeds = append(ownSeeds, seed.Name(stored.Name))
		}
	}
	standIns, seedErr := s.StandInsOf(ctx, own)
	var standings []Standing
	for _, stored := range shoots.Items {
		standing := shootStanding(ctx, &stored, ownSeeds, planes)
		if standing.Ready {
			standing.State += simulationNote(&stored, standIns)
		}
		standings = append(standings, standing)
	}
	return standings, cmp.Or(err, seedErr)
}

// simulationNote is empty for a Shoot that is all real. Its constraint dates from its last
// operation, and the simulation may have been switched off since.
func simulationNote(s *gardenv1beta1.Shoot, inForce StandIns) string {
	isSimulated := func(c gardenv1beta1.Condition) bool { return object.ConditionType(c.Type) == shoot.Simulated }
	switch {
	case !slices.ContainsFunc(s.Status.Constraints, isSimulated):
		return ""
	case len(inForce.Simulated) == 0:
		return " (its extensions were simulated, and no longer are)"
	case !slices.Contains(inForce.Simulated, seed.AllTypes):
		return " (the control plane is real, its extensions of the chosen types are simulated)"
	}
	return " (the control plane is real, its extensions are simulated)"
}

func (s *Sandbox) projectStanding(ctx context.Context, o *unstructured.Unstructured) (Standing, error) {
	p := &gardenv1beta1.Project{}
	err := s.admin.Get(ctx, client.ObjectKeyFromObject(o), p)
	phase := cmp.Or(p.Status.Phase, gardenv1beta1.ProjectPending)
	observed := p.Status.ObservedGeneration == p.Generation
	return Standing{
		Ref:   object.Ref{Kind: object.Project, Key: object.Key{Name: o.GetName()}},
		State: string(phase),
		Ready: observed && phase == gardenv1beta1.ProjectReady,
		stuck: observed && (phase == gardenv1beta1.ProjectFailed || phase == gardenv1beta1.ProjectTerminating),
	}, err
}

func (s *Sandbox) secretStanding(ctx context.Context, o *unstructured.Unstructured) (Standing, error) {
	standing := Standing{Ref: object.Ref{Kind: object.SecretBinding, Key: object.Key(client.ObjectKeyFromObject(o))}}
	b, secret := &gardenv1beta1.SecretBinding{}, &corev1.Secret{}
	if err := s.admin.Get(ctx, client.ObjectKeyFromObject(o), b); err != nil {
		return standing, err
	}
	key := object.Key{Namespace: b.SecretRef.Namespace, Name: b.SecretRef.Name}
	standing.Ref = object.Ref{Kind: object.Secret, Key: key}
	err := s.admin.Get(ctx, client.ObjectKey(standing.Ref.Key), secret)
	standing.State = "not protected yet"
	standing.Ready = slices.Contains(secret.Finalizers, binding.Finalizer(object.SecretBinding))
	if standing.Ready {
		standing.State = "protected"
	}
	return standing, err
}

// shootStanding says how one Shoot is doing. The Seeds in own are those that this process serves:
// the garden's first, and those that its Shoots are or will become.
func shootStanding(ctx context.Context, s *gardenv1beta1.Shoot, own []seed.Name, planes ports.ControlPlanes) Standing {
	key := object.Key(client.ObjectKeyFromObject(s))
	standing := Standing{Ref: object.Ref{Kind: object.Shoot, Key: key}, State: "new"}
	id := shoot.ControlPlaneID{Name: shoot.TechnicalID(s.Status.TechnicalID), Shoot: key, UID: object.UID(s.UID)}
	plane, err := planes.Observe(ctx, id)
	if s.Spec.SeedName != nil && !slices.Contains(own, seed.Name(*s.Spec.SeedName)) && !plane.Exists {
		standing.State, standing.stuck = "on Seed "+*s.Spec.SeedName, true
		return standing
	}
	op := s.Status.LastOperation
	if op == nil {
		return standing
	}
	standing.State = fmt.Sprintf("%s %s (%d%%): %s", op.Type, op.State, op.Progress, op.Description)
	observed := s.Status.ObservedGeneration == s.Generation
	state := shoot.State(op.State)
	// After a restart the status says Succeeded while the processes are still starting.
	switch {
	case s.Annotations[backup.RestoreAnnotation] != "" && s.Spec.SeedName != nil:
		standing.stuck = observed && state == shoot.Failed
		if !observed {
			standing.State = "to be restored"
		}
	case plane.Damage != "":
		standing.State, standing.stuck = plane.Damage, true
	case state == shoot.Pending:
		standing.stuck = s.Spec.SeedName == nil && len(own) == 1 || plane.NoRoom != ""
	case state != shoot.Succeeded || !observed:
		standing.stuck = observed && state == shoot.Failed
	case err != nil || !plane.Exists:
		standing.State, standing.stuck = "its control plane is missing or damaged; see logs/espalier.log", true
	case s.Status.IsHibernated:
		standing.State, standing.stuck = Hibernated, true
	case !slices.ContainsFunc(plane.Parts(), func(c shoot.Component) bool { return !plane.Components[c].Ready }):
		standing.State, standing.Ready = string(state), true
	default:
		standing.State = cmp.Or(firstProblem(plane), "starting")
	}
	return standing
}

func firstProblem(plane shoot.ControlPlane) (problem string) {
	for _, component := range plane.Parts() {
		problem = cmp.Or(problem, plane.Components[component].Problem)
	}
	return problem
}
