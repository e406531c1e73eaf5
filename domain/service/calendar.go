package service

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Calendar is the service of the hibernation and maintenance controllers, which edit the Shoots on our Seeds
// at set times.
type Calendar struct {
	Shoots ports.Shoots
	Sites  ports.Sites
	Events ports.Events
	Clock  ports.Clock
	// Maintenance is optional. Without it, only versions of Kubernetes are updated, and only on cached facts.
	Maintenance ports.Maintenance
}

// Hibernate follows one Shoot's hibernation schedules, lets it sleep while it is idle, and wakes it for a request.
func (s *Calendar) Hibernate(ctx context.Context, key object.Key) (time.Duration, error) {
	stored, err := s.Shoots.Shoot(ctx, key)
	site, served := s.Sites.Site(stored.Seed)
	if err != nil || !served {
		return 0, err
	}
	scheduled := shoot.FollowSchedule(stored, s.Clock.Now())
	nextAlarm, err := s.edit(ctx, stored, scheduled)
	sleepers, able := site.ControlPlanes.(ports.Sleepers)
	switch {
	case err != nil || !able:
		return nextAlarm, err
	case len(scheduled.Changes) > 0:
		return object.AtOnce, nil
	}
	again, err := s.sleepOrWake(ctx, stored, sleepers)
	return object.Sooner(again, nextAlarm), err
}

func (s *Calendar) sleepOrWake(ctx context.Context, of shoot.Shoot, sleepers ports.Sleepers) (time.Duration, error) {
	if of.Hibernation.Enabled { // One that is waking keeps its requests until its API server takes them.
		if err := sleepers.AwaitRequests(ctx, of.ControlPlaneID(), of.Hibernation.WakesOnRequest()); err != nil {
			return 0, err
		}
	}
	now := s.Clock.Now()
	lastUse, err := sleepers.LastUse(ctx, of.ControlPlaneID())
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, shoot.DecideSleep(of, lastUse, now), s.Shoots.Apply, s.Events)
}

// Maintain updates one Shoot's versions if that is due.
func (s *Calendar) Maintain(ctx context.Context, key object.Key) (time.Duration, error) {
	stored, err := s.Shoots.Shoot(ctx, key)
	_, served := s.Sites.Site(stored.Seed)
	if err != nil || !served || stored.Terminating {
		return 0, err
	}
	gather := func(fresh ports.Freshness) (shoot.MaintenanceFacts, error) { return s.gather(ctx, stored, fresh) }
	rule := func(f shoot.MaintenanceFacts) shoot.Decision { return shoot.DecideMaintenance(f, s.Clock.Now()) }
	facts, d, err := decide(gather, rule)
	switch {
	case err != nil:
		return 0, err
	case facts.ProfileMissing: // No watch tells of its return, so the pass must be retried.
		return 0, fmt.Errorf("%s does not exist", facts.Profile)
	}
	return s.edit(ctx, facts.Shoot, d)
}

// gather takes the versions of Kubernetes from the port Shoots, where an application may have filtered them. That port
// has only cached ones, so a live pass makes sure that the cache is current.
func (s *Calendar) gather(
	ctx context.Context, stored shoot.Shoot, fresh ports.Freshness,
) (f shoot.MaintenanceFacts, err error) {
	f.Shoot = stored
	if s.Maintenance != nil {
		f, err = s.Maintenance.Facts(ctx, stored.Key, fresh)
	}
	if err != nil || f.ProfileMissing || !f.Shoot.Exists() {
		return f, err
	}
	if s.Maintenance != nil && fresh == ports.Live {
		cached, err := s.Maintenance.Facts(ctx, stored.Key, ports.Cached)
		if err != nil {
			return f, err
		}
		if !reflect.DeepEqual(cached.Kubernetes, f.Kubernetes) {
			return f, fmt.Errorf("%w: %s has just changed", ports.ErrConflict, f.Profile)
		}
	}
	f.Kubernetes, err = s.Shoots.Offers(ctx, stored.Key)
	return f, err
}

// edit carries a decision out. If the API refuses the edit of the spec, it records the refusal instead.
func (s *Calendar) edit(ctx context.Context, stored shoot.Shoot, d shoot.Decision) (time.Duration, error) {
	var last shoot.Change
	again, err := carryOut(ctx, d, func(ctx context.Context, change shoot.Change) error {
		last = change
		return s.Shoots.Apply(ctx, change)
	}, s.Events)
	if !errors.Is(err, ports.ErrRefused) {
		return again, err
	}
	instead := shoot.Refused(stored, last, err, s.Clock.Now())
	if len(instead.Changes) == 0 {
		return 0, err
	}
	return carryOut(ctx, instead, s.Shoots.Apply, s.Events)
}
