package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Monitor is the service of the Seed lifecycle controller. It checks the heartbeats of all Seeds, and marks those
// that have none, and their Shoots. It also says in a Shoot's status that its Seed does not exist.
type Monitor struct {
	Seeds  ports.Seeds
	Shoots ports.Shoots
	Events ports.Events
	Clock  ports.Clock
	Policy seed.MonitorPolicy
}

// Reconcile checks one Seed. A Shoot may name one that does not exist.
func (s *Monitor) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	name := seed.Name(key.Name)
	stored, err := s.Seeds.Seed(ctx, name)
	if err != nil {
		return 0, err
	}
	again, err := s.checkHeartbeat(ctx, stored)
	if stored.Status.Ready.Status == object.True {
		return again, err
	}
	hosted, failure := s.Shoots.OnSeed(ctx, name)
	err = errors.Join(err, failure)
	for _, waiting := range hosted {
		d := shoot.AwaitSeed(waiting, stored, s.Policy.Started, s.Clock.Now())
		wait, failure := carryOut(ctx, d, s.Shoots.Apply, s.Events)
		err = errors.Join(err, failure)
		again = object.Sooner(again, wait)
	}
	return again, err
}

// checkHeartbeat marks a Seed whose heartbeat is overdue. Some time later, it sets its Shoots' health to Unknown.
func (s *Monitor) checkHeartbeat(ctx context.Context, stored seed.Seed) (time.Duration, error) {
	if !stored.Exists() {
		return 0, nil
	}
	name := stored.Name()
	renewed, err := s.Seeds.Heartbeat(ctx, name)
	if err != nil {
		return 0, err
	}
	d := seed.Monitor(stored, renewed, s.Policy, s.Clock.Now())
	again, err := carryOut(ctx, d, s.Seeds.Apply, s.Events)
	if err != nil || d.Verdict.Reason != seed.Deserted {
		return again, err
	}
	hosted, err := s.Shoots.OnSeed(ctx, name)
	for _, unattended := range hosted {
		_, failure := carryOut(ctx, shoot.LoseTouch(unattended, s.Clock.Now()), s.Shoots.Apply, s.Events)
		err = errors.Join(err, failure)
	}
	return again, err
}
