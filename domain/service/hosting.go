package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Hosting makes Seeds of the Shoots on our Seeds that ask for it, and retires them.
type Hosting struct {
	Hosting ports.Hosting
	Sites   ports.Sites
	Events  ports.Events
}

// Reconcile makes one pass over a Shoot in namespace garden, which may be gone.
func (s *Hosting) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	facts, d, err := decide(func(fresh ports.Freshness) (hosting.Facts, error) {
		facts, err := s.Hosting.Facts(ctx, key, fresh)
		site, served := s.Sites.Site(facts.Shoot.Seed)
		if err != nil || !served {
			return facts, err
		}
		plane, err := site.ControlPlanes.Observe(ctx, facts.Shoot.ControlPlaneID())
		facts.Access = plane.Access
		return facts, err
	}, func(f hosting.Facts) hosting.Decision {
		if _, served := s.Sites.Site(f.Shoot.Seed); !served && f.Shoot.Exists() {
			return object.Because[hosting.Change](object.NotOurs, "The Shoot is not on a Seed of ours.")
		}
		return hosting.Decide(f)
	})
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
