package ports

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Sleepers is optional for a ControlPlanes. Without it, no Shoot sleeps when it is idle.
type Sleepers interface {
	// LastUse returns when a request last came for which shoot.APIRequest.IsUse holds, or the API server last started.
	// It is zero if neither is known. Subscribe tells of a request to a hibernated control plane.
	LastUse(context.Context, shoot.ControlPlaneID) (time.Time, error)
	// AwaitRequests says whether a hibernated control plane takes requests, which then wait until it has been started.
	// This is not stored, and ends with that start.
	AwaitRequests(ctx context.Context, id shoot.ControlPlaneID, awaits bool) error
}
