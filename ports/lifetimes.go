package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
)

// Lifetimes is the garden's Shoots, with the Quotas that limit how long they live.
type Lifetimes interface {
	// Facts returns a Shoot and the Quotas of its binding, without their Limits.
	Facts(context.Context, object.Key, Freshness) (quota.Facts, error)
	// Apply makes one change. If the API rejects it, the error is an ErrRefused.
	Apply(context.Context, quota.Change) error
}
