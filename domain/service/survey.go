package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Surveyor sums up what one process looks after, so that the figures of several add up.
type Surveyor struct {
	Inventory ports.Inventory
	Sites     ports.Sites
	Clock     ports.Clock
	// Kinds are those whose controllers run in the process. Of Shoots, that means those on our Seeds.
	Kinds []object.Kind
	// Scheduler adds the Shoots that have no Seed.
	Scheduler bool
}

// Take makes one survey.
func (s *Surveyor) Take(ctx context.Context) (ports.Survey, error) {
	t := tally{now: s.Clock.Now(), Survey: ports.Survey{
		Shoots: map[ports.ShootStanding]int{}, Projects: map[ports.ProjectStanding]int{}, Seeds: map[object.ConditionStatus]int{},
		Deletions: map[object.Kind]ports.Deletions{}, Expiries: map[seed.Name]shoot.Expiry{},
	}}
	var errs []error
	for _, kind := range s.Kinds {
		t.Deletions[kind] = ports.Deletions{}
		if kind != object.Shoot {
			errs = append(errs, s.count(ctx, &t, kind))
		}
	}
	if s.Scheduler || slices.Contains(s.Kinds, object.Shoot) {
		errs = append(errs, s.countShoots(ctx, &t))
	}
	return t.Survey, errors.Join(errs...)
}

func (s *Surveyor) count(ctx context.Context, t *tally, kind object.Kind) error {
	switch kind {
	case object.Project:
		all, err := s.Inventory.Projects(ctx)
		for _, p := range all {
			t.project(p)
		}
		return err
	case object.Seed:
		all, err := s.Inventory.Seeds(ctx)
		for _, one := range all {
			t.deletion(kind, one.Meta)
			t.Seeds[cmp.Or(one.Status.Ready.Status, object.Unknown)]++
		}
		return err
	}
	all, err := s.Inventory.Entries(ctx, kind, "")
	for _, entry := range all {
		t.deletion(kind, entry.Meta)
	}
	return err
}

func (s *Surveyor) countShoots(ctx context.Context, t *tally) error {
	all, err := s.Inventory.Shoots(ctx, "")
	for _, one := range all {
		site, served := s.Sites.Site(one.Seed)
		if served = served && slices.Contains(s.Kinds, object.Shoot); !served && (one.Seed != "" || !s.Scheduler) {
			continue
		}
		op := one.Status.Operation
		t.Shoots[ports.ShootStanding{Seed: one.Seed, Operation: cmp.Or(op.Type, shoot.Create), State: cmp.Or(op.State, shoot.Pending), Health: one.Summary()}]++
		if !served {
			continue
		}
		t.deletion(object.Shoot, one.Meta)
		// One that cannot be observed says so in its conditions.
		if plane, err := site.ControlPlanes.Observe(ctx, one.ControlPlaneID()); err == nil && plane.Exists {
			t.plane(one.Seed, plane)
		}
	}
	return err
}

type tally struct {
	ports.Survey
	now time.Time
}

func (t *tally) deletion(kind object.Kind, m object.Meta) {
	if d := t.Deletions[kind]; m.Terminating {
		t.Deletions[kind] = ports.Deletions{Count: d.Count + 1, Oldest: max(d.Oldest, t.now.Sub(m.Deleted))}
	}
}

func (t *tally) project(p project.Project) {
	if t.deletion(object.Project, p.Meta); p.Terminating {
		p.Staleness = project.Staleness{}
	}
	t.Projects[ports.ProjectStanding{Phase: cmp.Or(p.Phase, project.Pending), Stale: !p.Staleness.Since.IsZero(), Announced: !p.Staleness.AutoDelete.IsZero()}]++
	t.NextDeletion = object.Earlier(t.NextDeletion, p.Staleness.AutoDelete)
}

func (t *tally) plane(on seed.Name, plane shoot.ControlPlane) {
	first := t.Expiries[on]
	// One that sleeps gets new certificates when it wakes.
	if first.CAs = object.Earlier(first.CAs, plane.Expiry.CAs); plane.Running {
		first.Server = object.Earlier(first.Server, plane.Expiry.Server)
	}
	t.Expiries[on] = first
}
