package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// ExtensionsCheck is the service of the controller that keeps a Seed's condition ExtensionsReady. The rule is
// installation.CheckSeed.
type ExtensionsCheck struct {
	Catalogs ports.Catalogs
	Seeds    ports.Seeds
	Events   ports.Events
	Clock    ports.Clock
}

// Reconcile makes one pass over a Seed.
func (s *ExtensionsCheck) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	catalog, err := s.Catalogs.Catalog(ctx, seed.Name(key.Name))
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, installation.CheckSeed(catalog, s.Clock.Now()), s.Seeds.Apply, s.Events)
}
