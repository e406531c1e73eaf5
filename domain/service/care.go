package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Care reports the health of the Shoots on our Seeds.
type Care struct {
	Shoots   ports.Shoots
	Sites    ports.Sites
	Clusters ports.ShootClusters
	Events   ports.Events
	Clock    ports.Clock
	// Period is the time between two checks of a Shoot.
	Period time.Duration
}

// Reconcile checks one Shoot. It does nothing until the Shoot's first operation has begun.
func (s *Care) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	stored, err := s.Shoots.Shoot(ctx, key)
	site, served := s.Sites.Site(stored.Status.Seed)
	if err != nil || !served {
		return 0, err
	}
	plane, err := site.ControlPlanes.Observe(ctx, stored.ControlPlaneID())
	if err != nil {
		return 0, err
	}
	var probe shoot.Probe
	if plane.Exists {
		probe = s.Clusters.Probe(ctx, plane.Access)
	}
	d := shoot.Care(stored, probe, s.Clock.Now())
	d.Again = s.Period
	return carryOut(ctx, d, s.Shoots.Apply, s.Events)
}
