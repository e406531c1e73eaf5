package insight

import (
	"context"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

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
	case "cloudprofile", "namespacedcloudprofile", "exposureclass", "shoot-reference":
		return []preview{p.reference}
	case "shoot-quota":
		return []preview{p.lifetime}
	case "controllerregistration", "controllerdeployment":
		if kind == object.Seed {
			return []preview{p.installations, p.hold}
		}
		return []preview{p.hold}
	case "seed-extensions-check":
		return []preview{p.extensionsCheck}
	case "rollout":
		return []preview{p.rollout}
	case "scheduler":
		return []preview{p.scheduling}
	}
	return nil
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

func (p *planner) reference(ctx context.Context, ref object.Ref) (Pass, error) {
	f, err := p.References.Facts(ctx, ref, ports.Cached)
	d := binding.DecideReference(f)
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

func (p *planner) extensionsCheck(ctx context.Context, ref object.Ref) (Pass, error) {
	catalog, err := p.Catalogs.Catalog(ctx, seed.Name(ref.Key.Name))
	d := installation.CheckSeed(catalog, p.Now)
	return passOf(d.Verdict, seedChanges(d)), err
}

func (p *planner) scheduling(ctx context.Context, ref object.Ref) (Pass, error) {
	placement, err := p.Shoots.Placement(ctx, ref.Key)
	d := shoot.Schedule(placement, p.Now)
	return passOf(d.Verdict, shootChanges(d)), err
}
