package insight

import (
	"context"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Expiry says when a Shoot would be deleted for its Quota's lifetime, if nobody extended that.
type Expiry struct {
	Object
	Deleted time.Time `json:"deleted"`
}

// lifetimeOf leaves out a date that has lapsed, as dates do once Quotas are no longer enforced.
func (g Garden) lifetimeOf(s shoot.Shoot) object.Condition {
	lifetime := object.Find(s.Health.Constraints, quota.UnlimitedLifetime)
	if s.Terminating || quota.Lapsed(lifetime, g.Now) {
		return object.Condition{}
	}
	return lifetime
}

// markExpiry adds the date of a Shoot's deletion to its row. From the last day on, the Shoot needs attention.
func (g Garden) markExpiry(r Row, s shoot.Shoot) Row {
	lifetime := g.lifetimeOf(s)
	switch deleted := quota.Announced(lifetime); {
	case deleted.IsZero():
	case r.Level == Fine && deleted.Sub(g.Now) < 24*time.Hour:
		r.Level, r.State, r.Detail = Trouble, string(lifetime.Reason), lifetime.Message
	default:
		r.Detail = details(strings.TrimSuffix(r.Detail, "."), "expires on "+date(deleted))
	}
	return r
}

// expiry adds the deletion to what comes next for a Shoot, and how to put it off.
func (x *explainer) expiry(e *Explanation, s shoot.Shoot) {
	lifetime := x.lifetimeOf(s)
	e.fact("Lifetime", lifetime.Message)
	if deleted := quota.Announced(lifetime); deleted.After(x.Now) {
		e.expect(deleted, "It is deleted, because its lifetime ends.")
		e.remedy("To keep it longer, give a later time",
			x.kubectl("annotate", e.Object, "--overwrite", quota.ExpirationAnnotation+"=TIME"))
	}
}

// lifetime plays the passes up to a deletion as one, because each of them makes a single change.
func (p *planner) lifetime(ctx context.Context, ref object.Ref) (Pass, error) {
	f, err := p.Lifetimes.Facts(ctx, ref.Key, ports.Cached)
	if deleted := quota.DeletionDate(f, p.Now); !deleted.IsZero() && !deleted.After(p.At) {
		p.plan.Expiries = append(p.plan.Expiries, Expiry{Object: objectOf(ref.Kind, ref.Key), Deleted: deleted})
	}
	var pass Pass
	for f.Shoot.Exists() {
		d := quota.Decide(f, 0, p.Now)
		if len(d.Changes) == 0 {
			break
		}
		var made Change
		made, f = playLifetimeChange(d.Changes[0], f)
		pass = passOf(d.Verdict, append(pass.Changes, made))
	}
	return pass, err
}

// playLifetimeChange returns the change in words, and the facts after it.
func playLifetimeChange(c quota.Change, f quota.Facts) (Change, quota.Facts) {
	switch c := c.(type) {
	case quota.Announce:
		f.Constraint = c.Constraint
		if deleted := quota.Announced(c.Constraint); !deleted.IsZero() {
			return change(object.Shoot, c.Shoot, "announce its deletion for "+date(deleted)), f
		}
		return change(object.Shoot, c.Shoot, "leave it without a date of deletion"), f
	case quota.Annotate:
		f.Annotations = c.To
		return change(object.Shoot, c.Shoot, diff("annotations", annotationsOf(c.From), annotationsOf(c.To))), f
	case quota.Delete:
		return Change{Action: Delete, Object: objectOf(object.Shoot, c.Shoot.Key)}, quota.Facts{}
	}
	return undescribed(c), quota.Facts{}
}

func annotationsOf(a quota.Annotations) []string {
	var all []string
	if a.Expiration != "" {
		all = append(all, quota.ExpirationAnnotation+"="+a.Expiration)
	}
	if a.Confirmed {
		all = append(all, "confirmation.gardener.cloud/deletion=true")
	}
	return all
}
