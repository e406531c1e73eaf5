package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Sizing is the service of the Project ResourceQuota controller. It raises the limits of a ResourceQuota so that
// they leave room for the objects that each Shoot brings with it. The rule is project.Size.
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
