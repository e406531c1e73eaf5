package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Planner is the service of the ControllerRegistration and ControllerDeployment controllers. It gives each Seed of
// the garden the ControllerInstallations that it needs. It has nothing to do with the command `espalier plan`.
type Planner struct {
	Installations ports.Installations
	// Sites lets it check a Seed that this process serves for extension objects, before it deletes an installation.
	Sites  ports.Sites
	Events ports.Events
}

// Reconcile makes one pass over a Seed.
func (s *Planner) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (installation.Demand, error) {
		return GatherDemand(ctx, s.Installations, s.Sites, seed.Name(key.Name), fresh)
	}
	_, d, err := decide(gather, installation.Plan)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}

// Hold keeps our finalizer on a Seed, ControllerRegistration or ControllerDeployment while others refer to it.
func (s *Planner) Hold(ctx context.Context, ref object.Ref) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (installation.Hold, error) { return s.Installations.Hold(ctx, ref, fresh) }
	_, d, err := decide(gather, installation.DecideHold)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}
