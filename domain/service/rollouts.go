package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/ports"
)

// Rollouts is the service of the controller "rollout", which upgrades Shoots in waves.
type Rollouts struct {
	Rollouts ports.Rollouts
	Events   ports.Events
	Clock    ports.Clock
}

// Reconcile makes one pass over a Rollout.
func (s *Rollouts) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (rollout.Facts, error) {
		return GatherStoredRollout(ctx, s.Rollouts, key, fresh)
	}
	_, d, err := decide(gather, func(f rollout.Facts) rollout.Decision { return rollout.Decide(f, s.Clock.Now()) })
	if err != nil {
		return 0, err
	}
	var last rollout.Change
	again, err := carryOut(ctx, d, func(ctx context.Context, change rollout.Change) error {
		last = change
		return s.Rollouts.Apply(ctx, change)
	}, s.Events)
	if upgrade, isUpgrade := last.(rollout.Upgrade); isUpgrade && errors.Is(err, ports.ErrRefused) {
		return s.halt(ctx, key, upgrade.Shoot.Key, err)
	}
	return again, err
}

func (s *Rollouts) halt(ctx context.Context, key, shoot object.Key, refusal error) (time.Duration, error) {
	r, err := s.Rollouts.Rollout(ctx, key) // This pass has just written it.
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, rollout.Refused(r, shoot, refusal), s.Rollouts.Apply, s.Events)
}

// GatherStoredRollout returns the facts of a Rollout in the garden. Those of one that has ended list no Shoots.
func GatherStoredRollout(
	ctx context.Context, rollouts ports.Rollouts, key object.Key, fresh ports.Freshness,
) (rollout.Facts, error) {
	r, err := rollouts.Rollout(ctx, key)
	if err != nil || !r.Exists() || r.Status.Phase.IsFinal() {
		return rollout.Facts{Rollout: r}, err
	}
	return GatherRollout(ctx, rollouts, r, fresh)
}

// GatherRollout returns the facts of a rollout, which need not be stored. Only a live look asks for its author's
// rights. A cached one takes the last answer from its status.
func GatherRollout(
	ctx context.Context, rollouts ports.Rollouts, r rollout.Rollout, fresh ports.Freshness,
) (f rollout.Facts, err error) {
	f.Rollout, f.Forbidden = r, r.Status.Forbidden
	f.Shoots, err = rollouts.Shoots(ctx, r, fresh)
	if errors.Is(err, rollout.ErrSelector) {
		f.Malformed = err.Error()
		return f, nil
	}
	if err != nil || fresh == ports.Cached {
		return f, err
	}
	var keys []object.Key
	for _, c := range f.Shoots {
		keys = append(keys, c.Key)
	}
	f.Forbidden, err = rollouts.Forbidden(ctx, r.Author, keys)
	return f, err
}
