package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// References is the service of the controllers that keep what Shoots name: profiles, ExposureClasses, Secrets,
// ConfigMaps and WorkloadIdentities. The rule is binding.DecideReference.
type References struct {
	References ports.References
	Events     ports.Events
}

// Reconcile makes one pass over an object.
func (s *References) Reconcile(ctx context.Context, ref object.Ref) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (binding.ReferenceFacts, error) {
		return s.References.Facts(ctx, ref, fresh)
	}
	_, d, err := decide(gather, binding.DecideReference)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.References.Apply, s.Events)
}
