package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
)

// Rollouts is the garden's Rollouts, and the Shoots that they upgrade.
type Rollouts interface {
	// Rollout is always read live.
	Rollout(context.Context, object.Key) (rollout.Rollout, error)
	// Shoots returns those that a rollout selects or has upgraded, in the order of their keys.
	Shoots(context.Context, rollout.Rollout, Freshness) ([]rollout.Candidate, error)
	// Forbidden returns those of the Shoots that an author may not change. One without a name stands for the caller.
	Forbidden(context.Context, rollout.Author, []object.Key) ([]object.Key, error)
	// Apply returns ErrRefused if the API turns an upgrade down.
	Apply(context.Context, rollout.Change) error
}
