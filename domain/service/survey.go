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

// Surveyor counts objects for the metrics. It counts only those that this process looks after, so that the
// figures of several processes can be added up.
type Surveyor struct {
	Inventory ports.Inventory
	Sites     ports.Sites
	Clock     ports.Clock
	// Kinds are those whose controllers run in the process. Of Shoots, that means those on our Seeds.
	Kinds []object.Kind
	// Scheduler adds the Shoots that have no Seed.
	Scheduler bool
	// EachShoot lists the Shoots one by one, besides counting them.
	EachShoot bool
}

// Take counts the objects as they are now.
func (s *Surveyor) Take(ctx context.Context) (ports.Survey, error) {
	t := tally{now: s.Clock.Now(), Survey: ports.Survey{
		Shoots:    map[ports.ShootStanding]int{},
		Projects:  map[ports.ProjectStanding]int{},
		Seeds:     map[object.ConditionStatus]int{},
		Deletions: map[object.Kind]ports.Deletions{},
		Expiries:  map[seed.Name]shoot.Expiry{},
	}}
	if s.EachShoot {
		t.EachShoot = map[object.Key]ports.ShootStanding{}
	}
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
		served = served && slices.Contains(s.Kinds, object.Shoot)
		toSchedule := s.Scheduler && one.Seed == ""
		if served || toSchedule {
			t.shoot(one)
		}
		if !served {
			continue
		}
		t.deletion(object.Shoot, one.Meta)
		// A control plane that cannot be observed is left out. The Shoot's conditions report that.
		plane, err := site.ControlPlanes.Observe(ctx, one.ControlPlaneID())
		if err == nil && plane.Exists {
			t.plane(one.Seed, plane)
		}
	}
	return err
}

// tally is a survey in the making. Each method adds one object to it.
type tally struct {
	ports.Survey
	now time.Time
}

func (t *tally) deletion(kind object.Kind, m object.Meta) {
	if !m.Terminating {
		return
	}
	d := t.Deletions[kind]
	t.Deletions[kind] = ports.Deletions{Count: d.Count + 1, Oldest: max(d.Oldest, t.now.Sub(m.Deleted))}
}

func (t *tally) project(p project.Project) {
	t.deletion(object.Project, p.Meta)
	if p.Terminating {
		p.Staleness = project.Staleness{}
	}
	standing := ports.ProjectStanding{
		Phase:     cmp.Or(p.Phase, project.Pending),
		Stale:     !p.Staleness.Since.IsZero(),
		Announced: !p.Staleness.AutoDelete.IsZero(),
	}
	t.Projects[standing]++
	t.NextDeletion = object.Earlier(t.NextDeletion, p.Staleness.AutoDelete)
}

func (t *tally) shoot(s shoot.Shoot) {
	standing := ports.ShootStanding{
		Seed:      s.Seed,
		Operation: cmp.Or(s.Status.Operation.Type, shoot.Create),
		State:     cmp.Or(s.Status.Operation.State, shoot.Pending),
		Health:    s.Summary(),
	}
	t.Shoots[standing]++
	if t.EachShoot != nil {
		t.EachShoot[s.Key] = standing
	}
}

func (t *tally) plane(on seed.Name, plane shoot.ControlPlane) {
	earliest := t.Expiries[on]
	earliest.CAs = object.Earlier(earliest.CAs, plane.Expiry.CAs)
	if plane.Running { // A hibernated control plane gets a new server certificate when it wakes.
		earliest.Server = object.Earlier(earliest.Server, plane.Expiry.Server)
	}
	t.Expiries[on] = earliest
}
