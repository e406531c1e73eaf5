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

// Shoots is the service of the Shoot controller. It creates, reconciles and deletes the Shoots on our Seeds.
// shoot.Decide says whether an operation runs, and shoot.Flow has its steps.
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
	// Backups is optional. Without it, no Shoot is backed up, restored or moved.
	Backups *Backups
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
	gatherer := ShootGatherer{Shoots: s.Shoots, Site: s.siteOf, Backups: s.Backups}
	gather := func(fresh ports.Freshness) (shoot.Facts, error) { return gatherer.Gather(ctx, key, fresh) }
	facts, d, err := decide(gather, s.rule)
	site, served := s.siteOf(facts)
	if err != nil || !served {
		return 0, err
	}
	if s.Backups != nil { // A restore that an earlier attempt has begun must not replace anything behind our back.
		s.Backups.Backups.Cancel(key, callerOf(facts))
	}
	if d.Verdict.Reason == shoot.UnderWay {
		return s.runSteps(ctx, site, facts)
	}
	return carryOut(ctx, d, s.applyOn(site), s.Events)
}

// runSteps takes the open attempt as far as it can go without waiting, and writes how far that is.
func (s *Shoots) runSteps(ctx context.Context, site ports.Site, facts shoot.Facts) (time.Duration, error) {
	facts, err := withExtensionObjects(ctx, site, facts)
	if err != nil {
		return 0, err
	}
	apply := s.applyOn(site)
	flow := steps{
		facts: facts, site: site, cas: s.CAs, clusters: s.Clusters, backups: s.Backups, clock: s.Clock, apply: apply,
	}
	pass, err := flow.run(ctx)
	if err != nil {
		return 0, err
	}
	d := shoot.Conclude(facts, pass, s.Policy, s.Clock.Now())
	return carryOut(ctx, d, s.withMetrics(facts.Attempt, apply), s.Events)
}

func (s *Shoots) siteOf(f shoot.Facts) (ports.Site, bool) { return s.Sites.Site(f.Shoot.Seed) }

type shootApplier = func(context.Context, shoot.Change) error

// withMetrics wraps apply, so that the attempt is counted and timed once a status that ends it has been written.
func (s *Shoots) withMetrics(attempt shoot.Attempt, apply shootApplier) shootApplier {
	return func(ctx context.Context, change shoot.Change) error {
		if err := apply(ctx, change); err != nil {
			return err
		}
		written, isStatus := change.(shoot.SetStatus)
		op := written.Status.Operation
		if isStatus && s.Metrics != nil && op.State != shoot.Processing && op.State != shoot.Pending {
			s.Metrics.Finish(op.Type, op.State, op.Updated.Sub(attempt.Started))
		}
		return nil
	}
}

func (s *Shoots) rule(f shoot.Facts) shoot.Decision {
	if _, served := s.siteOf(f); !served {
		return object.Because[shoot.Change](object.NotOurs, "The Shoot is not on a Seed of ours.")
	}
	return shoot.Decide(f, s.Policy, s.Clock.Now())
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
		case shoot.AskToMigrate:
			return withStates(site, func(states ports.ShootStates) error { return states.AskToMigrate(ctx, c) })
		default:
			return s.Shoots.Apply(ctx, change)
		}
	}
}
