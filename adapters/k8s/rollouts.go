package k8s

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/rollouts"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/ports"
)

// NewRollouts returns the Rollouts port of a garden.
func NewRollouts(garden *Cluster) ports.Rollouts { return rollouts.New(garden.inner()) }

// AddRollouts runs service.Rollouts. While the garden lacks the kind, or the controller a right, it warns and waits.
func (c *Controllers) AddRollouts(s Settings, service Reconciler) error {
	return rollouts.Add(c.prepared(), s.inner(), service.Reconcile)
}

// PutRollout creates a Rollout, or replaces the spec of one that exists and has not changed.
func PutRollout(ctx context.Context, garden client.Writer, r rollout.Rollout) error {
	return rollouts.Put(ctx, garden, r)
}
