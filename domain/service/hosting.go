package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Hosting is the service of the shooted Seed registration controller. It registers a Seed for each Shoot on our
// Seeds that asks to be one, and removes that Seed again. The rule is hosting.Decide.
type Hosting struct {
	Hosting ports.Hosting
	Sites   ports.Sites
	Events  ports.Events
}

// Reconcile makes one pass over a Shoot in namespace garden, which may be gone.
func (s *Hosting) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (hosting.Facts, error) { return s.gather(ctx, key, fresh) }
	facts, d, err := decide(gather, s.rule)
	if err != nil {
		return 0, err
	}
	again, err := carryOut(ctx, d, s.Hosting.Apply, s.Events)
	if isFailure(err) {
		_, reportErr := carryOut(ctx, hosting.Failure(facts, d, err), s.Hosting.Apply, s.Events)
		return 0, errors.Join(err, reportErr)
	}
	return again, err
}

func (s *Hosting) gather(ctx context.Context, key object.Key, fresh ports.Freshness) (hosting.Facts, error) {
	facts, err := s.Hosting.Facts(ctx, key, fresh)
	site, served := s.Sites.Site(facts.Shoot.Seed)
	if err != nil || !served {
		return facts, err
	}
	plane, err := site.ControlPlanes.Observe(ctx, facts.Shoot.ControlPlaneID())
	facts.Access = plane.Access
	return facts, err
}

func (s *Hosting) rule(f hosting.Facts) hosting.Decision {
	_, served := s.Sites.Site(f.Shoot.Seed)
	if f.Shoot.Exists() && !served {
		return object.Because[hosting.Change](object.NotOurs, "The Shoot is not on a Seed of ours.")
	}
	return hosting.Decide(f)
}
