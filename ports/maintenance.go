package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Maintenance is the garden's Shoots, with what their profiles offer them. Its changes go to Shoots.
type Maintenance interface {
	// Facts returns one Shoot with what its profile offers.
	Facts(context.Context, object.Key, Freshness) (shoot.MaintenanceFacts, error)
	// InNamespace returns the cached facts of a namespace's Shoots, or for "" of all, in the order of their keys.
	InNamespace(ctx context.Context, namespace string) ([]shoot.MaintenanceFacts, error)
}
