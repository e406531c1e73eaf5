package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Quotas is the service of the Quota controller. It keeps a Quota while bindings list it.
// The rule is binding.DecideQuota.
type Quotas struct {
	Bindings ports.Bindings
	Events   ports.Events
}

// Reconcile makes one pass over a Quota.
func (s *Quotas) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (binding.QuotaFacts, error) { return s.Bindings.Quota(ctx, key, fresh) }
	_, d, err := decide(gather, binding.DecideQuota)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Bindings.Apply, s.Events)
}
