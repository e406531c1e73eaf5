package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Projects gives each Project its namespace and its members their access.
type Projects struct {
	Projects ports.Projects
	Events   ports.Events
	Quotas   []project.QuotaRule
}

// Reconcile makes one pass over a Project.
func (s *Projects) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	facts, d, err := decide(func(fresh ports.Freshness) (project.Facts, error) {
		return s.Projects.Facts(ctx, key.Name, fresh)
	}, func(f project.Facts) project.Decision { return project.Decide(f, s.Quotas) })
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

// Activity records when a Project was last used.
type Activity struct {
	Projects ports.Projects
	Events   ports.Events
	Clock    ports.Clock
}

// Reconcile notes activity in the namespace that the key names. Call it for
// sightings that project.IsActivity accepts.
func (s *Activity) Reconcile(ctx context.Context, namespace object.Key) (time.Duration, error) {
	p, err := s.Projects.OfNamespace(ctx, namespace.Name)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, project.NoteActivity(p, s.Clock.Now()), s.Projects.Apply, s.Events)
}

// Staleness marks Projects that nobody uses, and in the end deletes them.
type Staleness struct {
	Projects ports.Projects
	Events   ports.Events
	Clock    ports.Clock
	Policy   project.StalePolicy
}

// Reconcile checks one Project.
func (s *Staleness) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	_, d, err := decide(
		func(fresh ports.Freshness) (project.Usage, error) { return s.Projects.Usage(ctx, key.Name, fresh) },
		func(u project.Usage) project.Decision { return project.CheckStale(u, s.Policy, s.Clock.Now()) })
	if err != nil {
		return 0, err
	}
	if d.Verdict.Reason == project.NamespaceMissing {
		return 0, errors.New(d.Verdict.Message)
	}
	return carryOut(ctx, d, s.Projects.Apply, s.Events)
}

// Sizing keeps room for Shoots' own objects in the ResourceQuotas of Projects.
type Sizing struct {
	Projects ports.Projects
	Events   ports.Events
}

// Reconcile makes one pass over a ResourceQuota.
func (s *Sizing) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	sizing, err := s.Projects.Sizing(ctx, key)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, project.Size(sizing), s.Projects.Apply, s.Events)
}
