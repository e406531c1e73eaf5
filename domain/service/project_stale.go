package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Staleness is the service of the stale Project controller. It marks Projects that nobody uses, and in the end
// deletes them. The rule is project.CheckStale.
type Staleness struct {
	Projects ports.Projects
	Events   ports.Events
	Clock    ports.Clock
	Policy   project.StalePolicy
}

// Reconcile checks whether one Project is stale.
func (s *Staleness) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (project.Usage, error) { return s.Projects.Usage(ctx, key.Name, fresh) }
	rule := func(u project.Usage) project.Decision { return project.CheckStale(u, s.Policy, s.Clock.Now()) }
	_, d, err := decide(gather, rule)
	if err != nil {
		return 0, err
	}
	if d.Verdict.Reason == project.NamespaceMissing {
		return 0, errors.New(d.Verdict.Message)
	}
	return carryOut(ctx, d, s.Projects.Apply, s.Events)
}
