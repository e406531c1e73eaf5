package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Planner gives each Seed of the garden the installations that it needs.
type Planner struct {
	Installations ports.Installations
	// Sites lets it look for itself, on the Seeds that this process serves, before it deletes one.
	Sites  ports.Sites
	Events ports.Events
}

// Reconcile makes one pass over a Seed.
func (s *Planner) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	_, d, err := decide(func(fresh ports.Freshness) (installation.Demand, error) {
		return s.gather(ctx, seed.Name(key.Name), fresh)
	}, installation.Plan)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}

func (s *Planner) gather(ctx context.Context, name seed.Name, fresh ports.Freshness) (installation.Demand, error) {
	demand, err := s.Installations.Demand(ctx, name, fresh)
	site, served := s.Sites.Site(name)
	if err != nil || !served || fresh != ports.Live {
		return demand, err
	}
	for _, i := range demand.Installations {
		if i.Condition(extension.Required).Status == object.True {
			continue
		}
		facts := installation.Facts{Registration: object.First(demand.Registrations, func(r extension.Registration) bool { return r.Key.Name == i.Registration })}
		if err := withUsage(ctx, site, &facts, fresh); err != nil {
			return demand, err
		}
		if !facts.Unused() {
			demand.Busy = append(demand.Busy, i.Key.Name)
		}
	}
	return demand, nil
}

// Hold keeps a Seed, ControllerRegistration or ControllerDeployment while others refer to it.
func (s *Planner) Hold(ctx context.Context, ref object.Ref) (time.Duration, error) {
	_, d, err := decide(func(fresh ports.Freshness) (installation.Hold, error) { return s.Installations.Hold(ctx, ref, fresh) }, installation.DecideHold)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}
