package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Activity is the service of the Project activity controller. It records when a Project was last used, which
// Staleness reads. The rule is project.NoteActivity.
type Activity struct {
	Projects ports.Projects
	Events   ports.Events
	Clock    ports.Clock
}

// Reconcile records activity in the namespace that the key names. Call it only for a change to an object
// that project.IsActivity accepts.
func (s *Activity) Reconcile(ctx context.Context, namespace object.Key) (time.Duration, error) {
	p, err := s.Projects.OfNamespace(ctx, namespace.Name)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, project.NoteActivity(p, s.Clock.Now()), s.Projects.Apply, s.Events)
}
