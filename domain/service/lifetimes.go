package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/ports"
)

// Lifetimes is the service of the controller shoot-quota. It deletes a Shoot when the lifetime that its Quotas
// allow has ended. The rule is quota.Decide.
type Lifetimes struct {
	Lifetimes ports.Lifetimes
	Events    ports.Events
	Clock     ports.Clock
	// SyncPeriod is the longest time between two checks of a Shoot with a limited lifetime.
	SyncPeriod time.Duration
}

// Reconcile makes one pass over a Shoot.
func (s *Lifetimes) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (quota.Facts, error) { return s.Lifetimes.Facts(ctx, key, fresh) }
	rule := func(f quota.Facts) quota.Decision { return quota.Decide(f, s.SyncPeriod, s.Clock.Now()) }
	facts, d, err := decide(gather, rule)
	if err != nil {
		return 0, err
	}
	again, err := carryOut(ctx, d, s.Lifetimes.Apply, s.Events)
	if !errors.Is(err, ports.ErrRefused) {
		return again, err
	}
	instead, isDeletion := quota.Refused(facts, err, s.SyncPeriod, s.Clock.Now())
	if !isDeletion {
		return 0, err
	}
	return carryOut(ctx, instead, s.Lifetimes.Apply, s.Events)
}
