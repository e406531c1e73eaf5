package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Scheduler is the service of the scheduler. It places Shoots that name no Seed. The rule is shoot.Schedule.
type Scheduler struct {
	Shoots ports.Shoots
	Events ports.Events
	Clock  ports.Clock
}

// Reconcile makes one pass over a Shoot.
func (s *Scheduler) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	placement, err := s.Shoots.Placement(ctx, key)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, shoot.Schedule(placement, s.Clock.Now()), s.Shoots.Apply, s.Events)
}
