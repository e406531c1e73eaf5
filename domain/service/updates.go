package service

import (
	"context"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Updates tells Shoots that the extension of their operating system has changed.
type Updates struct {
	Installations ports.Installations
	Shoots        ports.Shoots
	Sites         ports.Sites
	Events        ports.Events
	// Wake brings a pass over a Shoot, whose own rules say whether an operation runs.
	Wake func(object.Key)
}

// Reconcile handles one change of an installation.
func (s *Updates) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	facts, err := s.Installations.Facts(ctx, key.Name, ports.Cached)
	if _, served := s.Sites.Site(facts.Installation.Seed); err != nil || !served {
		return 0, err
	}
	hosted, err := s.Shoots.OnSeed(ctx, facts.Installation.Seed)
	for _, stored := range hosted {
		if stored.UsesSystemOf(facts.Registration) {
			s.Events.Record(object.Normal(object.Shoot, stored.Meta, shoot.ExtensionUpdated, fmt.Sprintf("Extension %q has changed.", facts.Registration.Key.Name)))
			s.Wake(stored.Key)
		}
	}
	return 0, err
}
