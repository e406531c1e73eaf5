package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Projects is the service of the Project controller. It gives each Project its namespace, and its members their
// access. The rule is project.Decide.
type Projects struct {
	Projects ports.Projects
	Events   ports.Events
	Quotas   []project.QuotaRule
}

// Reconcile makes one pass over a Project.
func (s *Projects) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (project.Facts, error) { return s.Projects.Facts(ctx, key.Name, fresh) }
	rule := func(f project.Facts) project.Decision { return project.Decide(f, s.Quotas) }
	facts, d, err := decide(gather, rule)
	if err != nil {
		return 0, err
	}
	again, err := carryOut(ctx, d, s.Projects.Apply, s.Events)
	if isFailure(err) {
		_, reportErr := carryOut(ctx, project.Failure(facts.Project, err), s.Projects.Apply, s.Events)
		return 0, errors.Join(err, reportErr)
	}
	return again, err
}
