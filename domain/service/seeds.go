package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Seeds is the service of the Seed controller. It keeps the status and heartbeat of the Seeds that this process
// serves. The rule is seed.Decide.
type Seeds struct {
	Seeds  ports.Seeds
	Sites  ports.Sites
	Events ports.Events
	Clock  ports.Clock
	Self   object.Operator
	// Period is the time between two heartbeats.
	Period time.Duration
	// Room is how many Shoots each Seed may host. If it is limited, it is published in the Seed's status.
	Room seed.Room
}

// Reconcile gives a Seed one heartbeat.
func (s *Seeds) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	site, served := s.Sites.Site(seed.Name(key.Name))
	if !served {
		return 0, nil
	}
	stored, err := s.Seeds.Seed(ctx, seed.Name(key.Name))
	if err != nil {
		return 0, err
	}
	facts := seed.Facts{Seed: stored, Room: s.Room}
	facts.Cluster, facts.Unreachable = site.Cluster.Probe(ctx)
	d := seed.Decide(facts, s.Self, s.Period, s.Clock.Now())
	again, err := carryOut(ctx, d, s.Seeds.Apply, s.Events)
	if d.Verdict.Reason == seed.Unreachable {
		return 0, errors.Join(errors.New(d.Verdict.Message), err)
	}
	return again, err
}

// Refuse records on a Seed why this process cannot serve it, such as a kubeconfig that leads to the wrong
// cluster. It needs only Seeds, Events and Clock.
func (s *Seeds) Refuse(ctx context.Context, name seed.Name, cause error) error {
	stored, err := s.Seeds.Seed(ctx, name)
	if err != nil {
		return err
	}
	_, err = carryOut(ctx, seed.Refuse(stored, cause, s.Clock.Now()), s.Seeds.Apply, s.Events)
	return err
}
