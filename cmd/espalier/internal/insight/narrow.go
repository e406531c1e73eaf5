package insight

import (
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

// About keeps only the row of one object, if it has one.
func (s Status) About(ref object.Ref) Status {
	s.Rows = slices.DeleteFunc(slices.Clone(s.Rows), func(r Row) bool { return r.ref() != ref })
	return s
}

// HasTrouble is true if an object needs a person.
func (s Status) HasTrouble() bool {
	return slices.ContainsFunc(s.Rows, func(r Row) bool { return r.Level == Trouble })
}

// With adds the status of another namespace. What both have, such as a Seed, is listed once.
func (s Status) With(other Status) Status {
	listed := map[Object]bool{}
	for _, r := range s.Rows {
		listed[r.Object] = true
	}
	added := slices.DeleteFunc(slices.Clone(other.Rows), func(r Row) bool { return listed[r.Object] })
	hidden := slices.Concat(s.Hidden, other.Hidden)
	slices.Sort(hidden)
	return Status{Rows: troubleFirst(append(slices.Clip(s.Rows), added...)), Hidden: slices.Compact(hidden)}
}

// About keeps only the passes over one object, and what lies ahead of it.
func (p Plan) About(ref object.Ref) Plan {
	p.Passes = slices.DeleteFunc(slices.Clone(p.Passes), func(pass Pass) bool { return pass.ref() != ref })
	p.Outlook = slices.DeleteFunc(slices.Clone(p.Outlook), func(f Fate) bool {
		return ref.Kind != object.Project || f.Project != ref.Key.Name
	})
	p.ForcedUpdates = slices.DeleteFunc(slices.Clone(p.ForcedUpdates), func(u ForcedUpdate) bool { return u.ref() != ref })
	p.Expiries = slices.DeleteFunc(slices.Clone(p.Expiries), func(e Expiry) bool { return e.ref() != ref })
	return p
}
