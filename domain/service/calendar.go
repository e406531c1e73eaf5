package service

import (
	"context"
	"errors"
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
}

// Hibernate follows one Shoot's hibernation schedules.
func (s *Calendar) Hibernate(ctx context.Context, key object.Key) (time.Duration, error) {
	stored, err := s.Shoots.Shoot(ctx, key)
	_, served := s.Sites.Site(stored.Seed)
	if err != nil || !served {
		return 0, err
	}
	return s.edit(ctx, stored, shoot.FollowSchedule(stored, s.Clock.Now()))
}

// Maintain updates one Shoot's Kubernetes version if that is due.
func (s *Calendar) Maintain(ctx context.Context, key object.Key) (time.Duration, error) {
	stored, err := s.Shoots.Shoot(ctx, key)
	_, served := s.Sites.Site(stored.Seed)
	if err != nil || !served || stored.Terminating {
		return 0, err
	}
	offers, err := s.Shoots.Offers(ctx, key)
	if err != nil {
		return 0, err
	}
	return s.edit(ctx, stored, shoot.Maintain(stored, offers, s.Clock.Now()))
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
