package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Calendar does what is to happen to the Shoots on our Seeds at set times.
type Calendar struct {
	Shoots ports.Shoots
	Sites  ports.Sites
	Events ports.Events
	Clock  ports.Clock
}

// Hibernate follows one Shoot's hibernation schedules.
func (s *Calendar) Hibernate(ctx context.Context, key object.Key) (time.Duration, error) {
	stored, err := s.Shoots.Shoot(ctx, key)
	if _, served := s.Sites.Site(stored.Seed); err != nil || !served {
		return 0, err
	}
	return carryOut(ctx, shoot.FollowSchedule(stored, s.Clock.Now()), s.Shoots.Apply, s.Events)
}

// Maintain updates one Shoot's Kubernetes version if that is due.
func (s *Calendar) Maintain(ctx context.Context, key object.Key) (time.Duration, error) {
	stored, err := s.Shoots.Shoot(ctx, key)
	if _, served := s.Sites.Site(stored.Seed); err != nil || !served || stored.Terminating {
		return 0, err
	}
	offers, err := s.Shoots.Offers(ctx, key)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, shoot.Maintain(stored, offers, s.Clock.Now()), s.Shoots.Apply, s.Events)
}
