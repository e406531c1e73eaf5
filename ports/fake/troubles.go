package fake

import (
	"context"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// NewTroubles returns the port. It is also the store of the reports, so a test keeps it across a restart.
// Those in a Shoot's status are among the Shoot's conditions, where care and the lifecycle see them.
func NewTroubles(g *Garden) ports.Troubles { return &troubles{Garden: g} }

type troubles struct {
	*Garden
	reports []object.Trouble
}

func (g *troubles) Subject(_ context.Context, ref object.Ref) (ports.TroubleSubject, error) {
	defer g.lock()()
	return g.subject(ref), nil
}

func (g *troubles) subject(ref object.Ref) ports.TroubleSubject {
	s := ports.TroubleSubject{Meta: g.live.entries(ref.Kind)[ref.Key].Meta}
	switch ref.Kind {
	case object.Shoot:
		stored := g.live.shoots[ref.Key]
		s.Seed, s.InStatus = stored.Seed, object.TroublesIn(ref.Kind, s.Meta, stored.Health.Conditions)
	case object.Seed:
		s.Seed = seed.Name(s.Key.Name)
	case object.ControllerInstallation:
		s.Seed = g.live.installations[ref.Key].Seed
	}
	for _, report := range g.reports {
		if !report.InEvent && report.About == ref && report.UID == s.UID {
			s.InStatus = append(s.InStatus, report)
		}
	}
	return s
}

func (g *troubles) InStatus(_ context.Context, kind object.Kind, namespace string) ([]object.Trouble, error) {
	defer g.lock()()
	var found []object.Trouble
	for _, entry := range sorted(g.live.entries(kind)) {
		if namespace == "" || entry.Key.Namespace == namespace {
			found = append(found, g.subject(object.Ref{Kind: kind, Key: entry.Key}).InStatus...)
		}
	}
	return found, nil
}

func (g *troubles) InEvents(_ context.Context, namespace string) ([]object.Trouble, error) {
	defer g.lock()()
	return slices.DeleteFunc(slices.Clone(g.reports), func(t object.Trouble) bool {
		elsewhere := namespace != "" && t.About.Key.Namespace != "" && t.About.Key.Namespace != namespace
		return !t.InEvent || elsewhere
	}), nil
}

func (g *troubles) Put(_ context.Context, t object.Trouble) error {
	return g.write(func() error {
		if !t.InEvent {
			if err := sameObject(g.subject(t.About).Meta, object.Meta{Key: t.About.Key, UID: t.UID}); err != nil {
				return err
			}
		}
		g.replace(t, t)
		return nil
	})
}

func (g *troubles) Remove(_ context.Context, t object.Trouble) error {
	return g.write(func() error {
		g.replace(t)
		return nil
	})
}

// replace takes a report out, and puts its successor, if it has one, in the same place.
func (g *troubles) replace(old object.Trouble, successors ...object.Trouble) {
	if old.InEvent || old.About.Kind != object.Shoot {
		same := func(t object.Trouble) bool { return t.TroubleKey == old.TroubleKey && t.InEvent == old.InEvent }
		g.reports = append(slices.DeleteFunc(g.reports, same), successors...)
		return
	}
	s := g.live.shoots[old.About.Key]
	if s.UID != old.UID {
		return
	}
	same := func(c object.Condition) bool { return c.Type == old.Condition().Type }
	s.Health.Conditions = slices.DeleteFunc(slices.Clone(s.Health.Conditions), same)
	for _, t := range successors {
		s.Health.Conditions = append(s.Health.Conditions, t.Condition())
	}
	s.Meta = g.touch(s.Meta)
	g.live.shoots[s.Key] = s
}
