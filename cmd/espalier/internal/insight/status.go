package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Level says whether an object needs attention.
type Level string

// The levels.
const (
	Trouble Level = "trouble"
	Busy    Level = "busy"
	Fine    Level = "fine"
)

// Status is the state of a garden's objects, with those in trouble first.
type Status struct {
	Rows   []Row    `json:"objects"`
	Hidden []string `json:"hidden,omitempty"`
}

// Row is the state of one object, according to its own status.
type Row struct {
	Object
	Level Level  `json:"level"`
	State string `json:"state"`
	// Progress is the percentage of a running operation.
	Progress *int   `json:"progress,omitempty"`
	Detail   string `json:"detail,omitempty"`
	// ForcedUpdates are those that a Shoot has ahead of it, the earliest first.
	ForcedUpdates []ForcedUpdate `json:"forcedUpdates,omitempty"`
	Machines      []Machine      `json:"machines,omitempty"`
}

// Status covers the whole garden or else one namespace, along with the Seeds of its Shoots and their extensions.
func (g Garden) Status(ctx context.Context, namespace string) (Status, error) {
	projects, projectsErr := g.projectsOf(ctx, namespace)
	shoots, shootsErr := g.Inventory.Shoots(ctx, namespace)
	seeds, seedsErr := g.Inventory.Seeds(ctx)
	installations, installationsErr := g.Inventory.Installations(ctx)
	forecasts, forecastsErr := g.forecasts(ctx, namespace)
	if err := cmp.Or(projectsErr, shootsErr, seedsErr, installationsErr, forecastsErr); err != nil {
		return Status{}, err
	}
	rows, used := []Row{}, map[seed.Name]bool{}
	for _, p := range projects {
		rows = append(rows, projectRow(p))
	}
	for _, s := range shoots {
		row := g.markUnserved(shootRow(s), s, seeds)
		row = g.markExpiry(row, s)
		rows = append(rows, markForcedUpdates(row, s, forecasts[s.Key]))
		used[s.Seed] = true
	}
	for _, s := range seeds {
		if namespace == "" || used[s.Name()] {
			rows = append(rows, seedRow(s))
		}
	}
	for _, i := range installations {
		if namespace == "" || used[i.Seed] {
			rows = append(rows, installationRow(i))
		}
	}
	rows, err := g.withTroubles(ctx, rows, namespace)
	if err != nil {
		return Status{}, err
	}
	hidden := g.hiddenKinds() // Machines and rollouts that are hidden are not worth a remark.
	g.addMachines(ctx, rows, shoots, seeds)
	halted, err := g.haltedRollouts(ctx, namespace)
	return Status{Rows: troubleFirst(append(rows, halted...)), Hidden: hidden}, err
}

func troubleFirst(rows []Row) []Row {
	rank := map[Level]int{Trouble: -2, Busy: -1}
	slices.SortStableFunc(rows, func(a, b Row) int { return rank[a.Level] - rank[b.Level] })
	return rows
}

func (g Garden) projectsOf(ctx context.Context, namespace string) ([]project.Project, error) {
	if namespace == "" {
		return g.Inventory.Projects(ctx)
	}
	p, err := g.Projects.OfNamespace(ctx, namespace)
	if !p.Exists() {
		return nil, err
	}
	return []project.Project{p}, err
}

func projectRow(p project.Project) Row {
	r := Row{Object: objectOf(object.Project, p.Key), Level: Trouble, State: string(cmp.Or(p.Phase, project.Pending))}
	switch {
	case p.Terminating:
		r.State, r.Detail = string(project.Terminating), "Deleted on "+date(p.Deleted)+"."
	case p.Phase == project.Failed:
		r.Detail = fmt.Sprintf("Namespace %q could not be set up.", project.NamespaceName(p))
	case !p.Staleness.AutoDelete.IsZero():
		r.State, r.Detail = "Stale", "It will be deleted on "+date(p.Staleness.AutoDelete)+"."
	case !p.Staleness.Since.IsZero():
		r.State, r.Detail = "Stale", "Stale since "+date(p.Staleness.Since)+"."
	case p.Phase != project.Ready || p.ObservedGeneration != p.Generation:
		r.Level = Busy
	default:
		r.Level = Fine
	}
	return r
}

func shootRow(s shoot.Shoot) Row {
	op := s.Status.Operation
	r := Row{
		Object: objectOf(object.Shoot, s.Key),
		Level:  Trouble,
		State:  fmt.Sprint(cmp.Or(op.Type, shoot.Create), " ", cmp.Or(op.State, shoot.Pending)),
		Detail: op.Description,
	}
	switch {
	case op.State == shoot.Processing:
		r.State, r.Progress = string(op.Type), &op.Progress
		if s.Summary() != shoot.LabelUnhealthy {
			r.Level = Busy
		} else if len(s.Status.Errors) == 0 { // What the operation waits for is not the trouble.
			r.Detail = badCondition(s).Message
		}
	case op.State == "", op.State == shoot.Aborted:
		r.Level = Busy
	case op.State != shoot.Succeeded: // The description says what is wrong.
	case badCondition(s).Status != "":
		r.State, r.Detail = "Unhealthy", badCondition(s).Message
	case s.Maintenance.Failure != "":
		r.State, r.Detail = string(shoot.MaintenanceFailed), s.Maintenance.Failure
	case skippedSchedule(s).Status != "":
		r.State, r.Detail = string(skippedSchedule(s).Reason), skippedSchedule(s).Message
	case s.Terminating || s.Status.ObservedGeneration != s.Generation:
		r.Level, r.State, r.Detail = Busy, "Changed", "No operation has begun for its latest change."
	case s.Status.Hibernated && s.Hibernation.WakesOnRequest():
		r.Level, r.State, r.Detail = Fine, settledState(s), "It was idle, and wakes on request"
	case s.Status.Hibernated:
		r.Level, r.State, r.Detail = Fine, settledState(s), ""
	default:
		r.Level, r.State = Fine, settledState(s)
		r.Detail = fmt.Sprintf("Kubernetes %s on Seed %s", s.KubernetesVersion, s.Seed)
	}
	return r
}

// settledState names the state of a healthy Shoot whose last operation has succeeded.
func settledState(s shoot.Shoot) string {
	if s.Status.Hibernated {
		return "Hibernated"
	}
	return "Ready"
}

// markUnserved corrects the row of a Shoot on which no controller works, because its status is then out of date.
func (g Garden) markUnserved(r Row, s shoot.Shoot, seeds []seed.Seed) Row {
	on := seedOf(s, seeds)
	seedsHidden := slices.Contains(g.Hidden(), object.Ref{Kind: object.Seed})
	switch {
	case r.Level == Trouble:
		return r
	case s.Seed != "" && !on.Exists() && !seedsHidden:
		r.Detail = seedMissing(s.Seed)
	case r.Level == Busy && on.IsSilent():
		r.Detail = seedNotServed(s.Seed)
	case g.neverTakenUp(s):
		r.Detail = notTakenUp
	default:
		return r
	}
	r.Level, r.State, r.Progress = Trouble, string(unserved), nil
	return r
}

// seedOf returns the zero Seed if the Shoot's is not among them.
func seedOf(s shoot.Shoot, seeds []seed.Seed) seed.Seed {
	return object.First(seeds, func(candidate seed.Seed) bool { return candidate.Name() == s.Seed })
}

func seedMissing(name seed.Name) string { return fmt.Sprintf("Seed %q does not exist.", name) }

func seedNotServed(name seed.Name) string {
	return fmt.Sprintf("Nothing works on it while Seed %q is not served.", name)
}

const notTakenUp = "No controller has taken it up. " +
	"It needs a scheduler, and a process that runs the controller shoot for its Seed."

// neverTakenUp is true for a Shoot that is no longer new, and has neither our finalizer nor an operation.
func (g Garden) neverTakenUp(s shoot.Shoot) bool {
	const patience = 20 * time.Second
	return s.Status.Operation.Type == "" && !s.Protected && g.Now.Sub(s.Created) > patience
}

// `status` and `explain` describe a Seed in the same words.
const (
	noHeartbeatYet   = "It has had no heartbeat yet."
	emergencyStopped = "It is annotated to stop all reconciliations."
)

func seedRow(s seed.Seed) Row {
	r := Row{Object: objectOf(object.Seed, s.Key), Level: Trouble}
	switch {
	case s.Status.Ready.Status != object.True:
		r.State, r.Detail = "NotReady", cmp.Or(s.Status.Ready.Message, noHeartbeatYet)
	case s.Terminating:
		r.State, r.Detail = "Terminating", "Deleted on "+date(s.Deleted)+"."
	case s.EmergencyStop:
		r.State, r.Detail = "Stopped", emergencyStopped
	default:
		r.Level, r.State = Fine, "Ready"
	}
	return r
}

func installationRow(i extension.Installation) Row {
	r := Row{Object: objectOf(object.ControllerInstallation, i.Key), Level: Trouble}
	lacks := i.Lacks()
	switch {
	case i.Terminating && i.Condition(extension.Required).Status == object.True:
		r.State, r.Detail = "Terminating", i.Condition(extension.Required).Message
	case i.Terminating:
		r.Level, r.State, r.Detail = Busy, "Terminating", i.Condition(extension.Installed).Message
	case lacks.Type == "":
		r.Level, r.State, r.Detail = Fine, "Ready", "On Seed "+string(i.Seed)
	case lacks.Status == "" && i.Condition(extension.Valid).Status == "":
		r.Level, r.State, r.Detail = Fine, "External", "No chart has been installed for it on Seed "+string(i.Seed)
	case lacks.Type == extension.Progressing, lacks.Status == "":
		r.Level, r.State, r.Detail = Busy, "Progressing", lacks.Message
	default:
		r.State, r.Detail = "Not"+string(lacks.Type), lacks.Message
	}
	return r
}
