package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Bindings protects the credentials that bindings of either kind hold.
type Bindings struct {
	Bindings ports.Bindings
	Events   ports.Events
}

// Reconcile makes one pass over a binding.
func (s *Bindings) Reconcile(ctx context.Context, ref object.Ref) (time.Duration, error) {
	facts, d, err := decide(func(fresh ports.Freshness) (binding.Facts, error) {
		return s.Bindings.Facts(ctx, ref, fresh)
	}, binding.Decide)
	if err != nil {
		return 0, err
	}
	again, err := carryOut(ctx, d, s.Bindings.Apply, s.Events)
	if isFailure(err) {
		_, reportErr := carryOut(ctx, binding.Failure(facts.Binding, err), s.Bindings.Apply, s.Events)
		return 0, errors.Join(err, reportErr)
	}
	return again, err
}

// Quotas protects the Quotas that bindings list.
type Quotas struct {
	Bindings ports.Bindings
	Events   ports.Events
}

// Reconcile makes one pass over a Quota.
func (s *Quotas) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	_, d, err := decide(func(fresh ports.Freshness) (binding.QuotaFacts, error) { return s.Bindings.Quota(ctx, key, fresh) }, binding.DecideQuota)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Bindings.Apply, s.Events)
}
