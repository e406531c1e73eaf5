package service

import (
	"context"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Updates wakes the Shoots on our Seeds when the extension for their workers' operating system has changed.
// It runs as a part of the Shoot controller.
type Updates struct {
	Installations ports.Installations
	Shoots        ports.Shoots
	Sites         ports.Sites
	Events        ports.Events
	// Wake queues a pass over a Shoot. The Shoot's own rules then say whether an operation runs.
	Wake func(object.Key)
}

// Reconcile handles one change of an installation.
func (s *Updates) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	facts, err := s.Installations.Facts(ctx, key.Name, ports.Cached)
	_, served := s.Sites.Site(facts.Installation.Seed)
	if err != nil || !served {
		return 0, err
	}
	hosted, err := s.Shoots.OnSeed(ctx, facts.Installation.Seed)
	message := fmt.Sprintf("Extension %q has changed.", facts.Registration.Key.Name)
	for _, stored := range hosted {
		if stored.UsesSystemOf(facts.Registration) {
			s.Events.Record(object.Normal(object.Shoot, stored.Meta, shoot.ExtensionUpdated, message))
			s.Wake(stored.Key)
		}
	}
	return 0, err
}
