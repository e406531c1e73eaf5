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

// Fate is that of a Project that would be stale by some time.
type Fate struct {
	Project string    `json:"project"`
	Stale   time.Time `json:"stale"`
	Deleted time.Time `json:"deleted"`
	// Gone is true if it would have been deleted by then.
	Gone bool `json:"gone"`
}

// PlanOptions narrow and extend a plan.
type PlanOptions struct {
	// Namespace, if set, leaves only its Project and what is in it.
	Namespace string
	// Runs says whether the controller of a name does.
	Runs func(controller string) bool
	At   time.Time
}

// Plan fails if anything is hidden, because what is absent would be created or released.
func (g Garden) Plan(ctx context.Context, o PlanOptions) (Plan, error) {
	p := &planner{Garden: g, PlanOptions: o, plan: Plan{Passes: []Pass{}, At: moment(o.At)}, active: map[string]bool{}}
	for _, c := range p.controllers() {
		if !o.Runs(c.name) {
			continue
		}
		subjects, err := p.subjects(ctx, c.kind)
		for i := 0; err == nil && i < len(subjects); i++ {
			var pass Pass
			if pass, err = c.pass(ctx, object.Ref{Kind: c.kind, Key: subjects[i].Key}); len(pass.Changes) > 0 {
				pass.Controller, pass.Object = c.name, objectOf(c.kind, subjects[i].Key)
				p.plan.Passes = append(p.plan.Passes, pass)
			}
		}
		if err != nil {
			return Plan{}, fmt.Errorf("planning for controller %s: %w", c.name, err)
		}
	}
	if hidden := g.hiddenKinds(); len(hidden) > 0 {
		return Plan{}, fmt.Errorf("a plan needs to see everything, but you may not read: %s; deploy/plan-reader.yaml has a role that may", join(hidden))
	}
	slices.SortStableFunc(p.plan.Outlook, func(a, b Fate) int { return a.Deleted.Compare(b.Deleted) })
	return p.plan, nil
}

type planner struct {
	Garden
	PlanOptions
	plan Plan
	// active has the Projects whose activity is about to be noted.
	active map[string]bool
}

type controller struct {
	name string
	kind object.Kind
	pass func(context.Context, object.Ref) (Pass, error)
}

// controllers leaves out seed-lifecycle, which listens for a whole period before it changes anything.
func (p *planner) controllers() []controller {
	return []controller{
		{"project", object.Project, p.project},
		{"project-activity", object.Project, p.activity},
		{"project-stale", object.Project, p.staleness},
		{"project-resourcequota", object.ResourceQuota, p.sizing},
		{"secretbinding", object.SecretBinding, p.binding},
		{"credentialsbinding", object.CredentialsBinding, p.binding},
		{"quota", object.Quota, p.quota},
		{"controllerregistration", object.Seed, p.installations},
		{"controllerregistration", object.Seed, p.hold},
		{"controllerregistration", object.ControllerRegistration, p.hold},
		{"controllerdeployment", object.ControllerDeployment, p.hold},
		{"scheduler", object.Shoot, p.scheduling},
	}
}

func (p *planner) subjects(ctx context.Context, kind object.Kind) ([]ports.Entry, error) {
	switch {
	case p.Namespace == "" || IsNamespaced(kind):
		return p.Inventory.Entries(ctx, kind, p.Namespace)
	case kind == object.Project:
		owner, err := p.Projects.OfNamespace(ctx, p.Namespace)
		return slices.DeleteFunc([]ports.Entry{{Meta: owner.Meta}}, func(e ports.Entry) bool { return !e.Exists() }), err
	}
	return nil, nil
}

// IsNamespaced is for the kinds that reports are about.
func IsNamespaced(kind object.Kind) bool {
	return !slices.Contains([]object.Kind{object.Project, object.Seed, object.ControllerInstallation, object.ControllerRegistration, object.ControllerDeployment}, kind)
}

func passOf(v object.Verdict, changes []Change) Pass {
	return Pass{Reason: v.Reason, Message: v.Message, Changes: changes}
}

func (p *planner) project(ctx context.Context, ref object.Ref) (Pass, error) {
	f, err := p.Projects.Facts(ctx, ref.Key.Name, ports.Cached)
	d := project.Decide(f, p.Policy.Quotas)
	return passOf(d.Verdict, projectChanges(d, f)), err
}

// activity sees every object as new, as a watch does that starts.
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
			if project.IsActivity(project.Sighting{Kind: kind, After: entry.Meta, Bound: entry.Bound}, f.Project, p.Now) {
				d := project.NoteActivity(f.Project, p.Now)
				p.active[ref.Key.Name], d.Verdict.Message = true, objectOf(kind, entry.Key).String()+" is new."
				return passOf(d.Verdict, projectChanges(d, f)), nil
			}
		}
	}
	return Pass{}, nil
}

func (p *planner) staleness(ctx context.Context, ref object.Ref) (Pass, error) {
	u, err := p.Projects.Usage(ctx, ref.Key.Name, ports.Cached)
	if p.active[ref.Key.Name] {
		u.Project.LastActivity = p.Now
	}
	if fate := project.Forecast(u, p.Policy.Staleness, p.Now); !fate.Stale.IsZero() && !fate.Stale.After(p.At) {
		p.plan.Outlook = append(p.plan.Outlook, Fate{ref.Key.Name, *moment(fate.Stale), *moment(fate.Deleted), !fate.Deleted.After(p.At)})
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
	demand, err := p.Installations.Demand(ctx, seed.Name(ref.Key.Name), ports.Cached)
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
