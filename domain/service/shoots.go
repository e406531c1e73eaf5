package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Shoots creates, reconciles and deletes the Shoots on our Seeds.
type Shoots struct {
	Shoots   ports.Shoots
	CAs      ports.ShootCAs
	Sites    ports.Sites
	Clusters ports.ShootClusters
	Events   ports.Events
	Clock    ports.Clock
	Policy   shoot.Policy
	// Metrics is optional.
	Metrics ports.Metrics
}

// AbortStale marks the operations that an earlier process left on a Seed as Aborted.
// Call it before serving that Seed. A Shoot that cannot be written holds up no other:
// its own next pass aborts it before it does anything else.
func (s *Shoots) AbortStale(ctx context.Context, on seed.Name) error {
	shoots, err := s.Shoots.OnSeed(ctx, on)
	for _, stored := range shoots {
		_, failure := carryOut(ctx, shoot.AbortStale(stored, s.Policy.Self), s.Shoots.Apply, s.Events)
		err = errors.Join(err, failure)
	}
	return err
}

// Reconcile makes one pass over a Shoot.
func (s *Shoots) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	facts, d, err := decide(func(fresh ports.Freshness) (shoot.Facts, error) { return s.gather(ctx, key, fresh) }, s.rule)
	site, served := s.Sites.Site(facts.Shoot.Seed)
	if err != nil || !served {
		return 0, err
	}
	if d.Verdict.Reason == shoot.UnderWay {
		if facts.Objects, err = site.ShootObjects.Objects(ctx, facts.Shoot.Status.TechnicalID); err != nil {
			return 0, err
		}
		pass, err := steps{facts: facts, site: site, cas: s.CAs, clusters: s.Clusters, clock: s.Clock, apply: s.applyOn(site)}.run(ctx)
		if err != nil {
			return 0, err
		}
		return carryOut(ctx, shoot.Conclude(facts, pass, s.Policy, s.Clock.Now()), s.timing(facts.Attempt, s.applyOn(site)), s.Events)
	}
	return carryOut(ctx, d, s.applyOn(site), s.Events)
}

type shootApplier = func(context.Context, shoot.Change) error

// timing counts the attempt once its end has been written.
func (s *Shoots) timing(attempt shoot.Attempt, apply shootApplier) shootApplier {
	return func(ctx context.Context, change shoot.Change) error {
		err := apply(ctx, change)
		if c, ok := change.(shoot.SetStatus); ok && err == nil && s.Metrics != nil {
			if op := c.Status.Operation; op.State != shoot.Processing && op.State != shoot.Pending {
				s.Metrics.Finish(op.Type, op.State, op.Updated.Sub(attempt.Started))
			}
		}
		return err
	}
}

func (s *Shoots) rule(f shoot.Facts) shoot.Decision {
	if _, served := s.Sites.Site(f.Shoot.Seed); !served {
		return object.Because[shoot.Change](object.NotOurs, "The Shoot is not on a Seed of ours.")
	}
	return shoot.Decide(f, s.Policy, s.Clock.Now())
}

func (s *Shoots) gather(ctx context.Context, key object.Key, fresh ports.Freshness) (shoot.Facts, error) {
	facts, err := s.Shoots.Facts(ctx, key, fresh)
	site, served := s.Sites.Site(facts.Shoot.Seed)
	if err != nil || !served {
		return facts, err
	}
	plane, err := site.ControlPlanes.Observe(ctx, facts.Shoot.ControlPlaneID())
	if err != nil {
		return facts, err
	}
	facts.NoRoom = plane.NoRoom
	if facts.Shoot.Status.Operation.State != shoot.Succeeded { // A success leaves none, so a settled Shoot costs no request.
		facts.Attempt, err = site.Attempts.Attempt(ctx, facts.Shoot.Meta)
	}
	return facts, err
}

// applyOn sends each change to the cluster that stores it.
func (s *Shoots) applyOn(site ports.Site) shootApplier {
	return func(ctx context.Context, change shoot.Change) error {
		switch c := change.(type) {
		case shoot.SaveAttempt:
			return site.Attempts.Save(ctx, c.Shoot, c.Attempt)
		case shoot.ForgetAttempt:
			return site.Attempts.Forget(ctx, c.Shoot)
		case shoot.RefreshCluster:
			return site.ShootObjects.RefreshCluster(ctx, c.Shoot)
		case shoot.Trigger:
			return site.ShootObjects.Trigger(ctx, c)
		case shoot.Withdraw:
			return site.ShootObjects.Withdraw(ctx, c)
		default:
			return s.Shoots.Apply(ctx, change)
		}
	}
}
