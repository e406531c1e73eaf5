package insight

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Plan is what the garden's controllers would do.
type Plan struct {
	Passes []Pass `json:"passes"`
	// At is the time that the lists below are for, if one was asked for.
	At            *time.Time     `json:"at,omitempty"`
	Outlook       []Fate         `json:"outlook,omitempty"`
	ForcedUpdates []ForcedUpdate `json:"forcedUpdates,omitempty"`
	// Expiries are the Shoots whose lifetime would have ended by then.
	Expiries []Expiry `json:"expiries,omitempty"`
	// LeftOut says, in sentences, what the plan does not cover.
	LeftOut []string `json:"leftOut,omitempty"`
}

// HasChanges is true if anything would change, now or by the time At.
func (p Plan) HasChanges() bool {
	return len(p.Passes)+len(p.Outlook)+len(p.ForcedUpdates)+len(p.Expiries) > 0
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
	// Maintains adds the updates that maintenance would have forced on Shoots by that time.
	Maintains bool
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
	if o.Maintains && !o.At.IsZero() {
		if err := p.addForcedUpdates(ctx); err != nil {
			return Plan{}, fmt.Errorf("planning for maintenance: %w", err)
		}
	}
	// An earlier release's role for plans may not read these two kinds. Only their own controllers need them, so the
	// rest of the plan is still right.
	unread := g.Hidden()
	for _, kind := range []object.Kind{object.ExposureClass, object.Rollout} {
		isOfKind := func(ref object.Ref) bool { return ref.Kind == kind }
		if slices.ContainsFunc(unread, isOfKind) {
			p.plan.LeftOut = append(p.plan.LeftOut, plural(kind)+" are left out, because you may not read them.")
			unread = slices.DeleteFunc(slices.Clone(unread), isOfKind)
		}
	}
	if len(unread) > 0 {
		return Plan{}, fmt.Errorf("a plan needs to see everything, but you may not read: %s; "+
			"deploy/plan-reader.yaml has a role that may", join(g.hiddenKinds()))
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
