package insight

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Plan is what the garden's controllers would do.
type Plan struct {
	Passes []Pass `json:"passes"`
	// At is the time that Outlook is for, if one was asked for.
	At      *time.Time `json:"at,omitempty"`
	Outlook []Fate     `json:"outlook,omitempty"`
}

// Pass is one controller's next pass over one object. It has at least one change.
type Pass struct {
	Controller string `json:"controller"`
	Object
	Reason  object.Reason `json:"reason"`
	Message string        `json:"message"`
	Changes []Change      `json:"changes"`
}

// Fate says when a Project would become stale and be deleted, if nobody used it.
type Fate struct {
	Project string    `json:"project"`
	Stale   time.Time `json:"stale"`
	Deleted time.Time `json:"deleted"`
	// Gone is true if it would have been deleted by the time of the outlook.
	Gone bool `json:"gone"`
}

// PlanOptions say what a plan covers.
type PlanOptions struct {
	// Namespace, if set, narrows the plan to that namespace and its Project.
	Namespace string
	// Controllers are those to plan for, in the order of their passes.
	Controllers []Controller
	// At, if set, adds the Projects that would be stale by then.
	At time.Time
}

// Controller is one to plan for, with the kinds of the objects that it makes passes over.
type Controller struct {
	Name  string
	Kinds []object.Kind
}

// Plan fails if the caller may not read something. That would count as absent, and
// the plan would show it being created, or its finalizers being removed.
func (g Garden) Plan(ctx context.Context, o PlanOptions) (Plan, error) {
	p := &planner{
		Garden:      g,
		PlanOptions: o,
		plan:        Plan{Passes: []Pass{}, At: timeOrNil(o.At)},
		active:      map[string]bool{},
	}
	for _, c := range o.Controllers {
		for _, kind := range c.Kinds {
			if err := p.addPasses(ctx, c.Name, kind); err != nil {
				return Plan{}, fmt.Errorf("planning for controller %s: %w", c.Name, err)
			}
		}
	}
	if hidden := g.hiddenKinds(); len(hidden) > 0 {
		return Plan{}, fmt.Errorf("a plan needs to see everything, but you may not read: %s; "+
			"deploy/plan-reader.yaml has a role that may", join(hidden))
	}
	slices.SortStableFunc(p.plan.Outlook, func(a, b Fate) int { return a.Deleted.Compare(b.Deleted) })
	return p.plan, nil
}

type planner struct {
	Garden
	PlanOptions
	plan Plan
	// active has the Projects whose activity is about to be recorded.
	active map[string]bool
}

// preview gathers an object's facts and asks a rule, as a controller's pass does, and puts the decision into words.
type preview func(context.Context, object.Ref) (Pass, error)

// previews returns those of a controller's passes over one kind. Which controllers and kinds
// a plan covers is in the table of controllers in package app.
func (p *planner) previews(controller string, kind object.Kind) []preview {
	switch controller {
	case "project":
		return []preview{p.project}
	case "project-activity":
		return []preview{p.activity}
	case "project-stale":
		return []preview{p.staleness}
	case "project-resourcequota":
		return []preview{p.sizing}
	case "secretbinding", "credentialsbinding":
		return []preview{p.binding}
	case "quota":
		return []preview{p.quota}
	case "controllerregistration", "controllerdeployment":
		if kind == object.Seed {
			return []preview{p.installations, p.hold}
		}
		return []preview{p.hold}
	case "scheduler":
		return []preview{p.scheduling}
	}
	return nil
}

// addPasses adds those of one controller's passes over the objects of one kind that would change something.
func (p *planner) addPasses(ctx context.Context, controller string, kind object.Kind) error {
	previews := p.previews(controller, kind)
	if len(previews) == 0 {
		return fmt.Errorf("its passes over a %s have no preview", kind)
	}
	subjects, err := p.subjects(ctx, kind)
	if err != nil {
		return err
	}
	for _, preview := range previews {
		for _, subject := range subjects {
			pass, err := preview(ctx, object.Ref{Kind: kind, Key: subject.Key})
			if err != nil {
				return err
			}
			if len(pass.Changes) > 0 {
				pass.Controller, pass.Object = controller, objectOf(kind, subject.Key)
				p.plan.Passes = append(p.plan.Passes, pass)
			}
		}
	}
	return nil
}

// subjects returns the objects of a kind that the plan covers.
func (p *planner) subjects(ctx context.Context, kind object.Kind) ([]ports.Entry, error) {
	switch {
	case p.Namespace == "" || IsNamespaced(kind):
		return p.Inventory.Entries(ctx, kind, p.Namespace)
	case kind == object.Project:
		owner, err := p.Projects.OfNamespace(ctx, p.Namespace)
		if err != nil || !owner.Exists() {
			return nil, err
		}
		return []ports.Entry{{Meta: owner.Meta}}, nil
	}
	return nil, nil
}

func passOf(v object.Verdict, changes []Change) Pass {
	return Pass{Reason: v.Reason, Message: v.Message, Changes: changes}
}

func (p *planner) project(ctx context.Context, ref object.Ref) (Pass, error) {
	f, err := p.Projects.Facts(ctx, ref.Key.Name, ports.Cached)
	d := project.Decide(f, p.Policy.Quotas)
	return passOf(d.Verdict, projectChanges(d, f)), err
}

// activity treats every object as one that has just appeared, as the controller does when it starts.
func (p *planner) activity(ctx context.Context, ref object.Ref) (Pass, error) {
	f, err := p.Projects.Facts(ctx, ref.Key.Name, ports.Cached)
	if err != nil {
		return Pass{}, err
	}
	for _, kind := range project.ActiveKinds() {
		entries, err := p.Inventory.Entries(ctx, kind, project.NamespaceName(f.Project))
		if err != nil {
			return Pass{}, err
		}
		for _, entry := range entries {
			sighting := project.Sighting{Kind: kind, After: entry.Meta, Bound: entry.Bound}
			if project.IsActivity(sighting, f.Project, p.Now) {
				p.active[ref.Key.Name] = true
				d := project.NoteActivity(f.Project, p.Now)
				d.Verdict.Message = objectOf(kind, entry.Key).String() + " is new."
				return passOf(d.Verdict, projectChanges(d, f)), nil
			}
		}
	}
	return Pass{}, nil
}

func (p *planner) staleness(ctx context.Context, ref object.Ref) (Pass, error) {
	u, err := p.Projects.Usage(ctx, ref.Key.Name, ports.Cached)
	if p.active[ref.Key.Name] { // An earlier pass of this plan records that.
		u.Project.LastActivity = p.Now
	}
	fate := project.Forecast(u, p.Policy.Staleness, p.Now)
	if !fate.Stale.IsZero() && !fate.Stale.After(p.At) {
		p.plan.Outlook = append(p.plan.Outlook, Fate{
			Project: ref.Key.Name,
			Stale:   *timeOrNil(fate.Stale),
			Deleted: *timeOrNil(fate.Deleted),
			Gone:    !fate.Deleted.After(p.At),
		})
	}
	d := project.CheckStale(u, p.Policy.Staleness, p.Now)
	return passOf(d.Verdict, projectChanges(d, project.Facts{})), err
}

func (p *planner) sizing(ctx context.Context, ref object.Ref) (Pass, error) {
	s, err := p.Projects.Sizing(ctx, ref.Key)
	d := project.Size(s)
	return passOf(d.Verdict, projectChanges(d, project.Facts{})), err
}

func (p *planner) binding(ctx context.Context, ref object.Ref) (Pass, error) {
	f, err := p.Bindings.Facts(ctx, ref, ports.Cached)
	d := binding.Decide(f)
	return passOf(d.Verdict, bindingChanges(d)), err
}

func (p *planner) quota(ctx context.Context, ref object.Ref) (Pass, error) {
	f, err := p.Bindings.Quota(ctx, ref.Key, ports.Cached)
	d := binding.DecideQuota(f)
	return passOf(d.Verdict, bindingChanges(d)), err
}

func (p *planner) installations(ctx context.Context, ref object.Ref) (Pass, error) {
	demand, err := service.GatherDemand(ctx, p.Installations, nil, seed.Name(ref.Key.Name), ports.Cached)
	d := installation.Plan(demand)
	return passOf(d.Verdict, installationChanges(d)), err
}

func (p *planner) hold(ctx context.Context, ref object.Ref) (Pass, error) {
	hold, err := p.Installations.Hold(ctx, ref, ports.Cached)
	d := installation.DecideHold(hold)
	return passOf(d.Verdict, installationChanges(d)), err
}

func (p *planner) scheduling(ctx context.Context, ref object.Ref) (Pass, error) {
	placement, err := p.Shoots.Placement(ctx, ref.Key)
	d := shoot.Schedule(placement, p.Now)
	return passOf(d.Verdict, shootChanges(d)), err
}
