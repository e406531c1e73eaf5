package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Troubles keeps the reports of what keeps failing, each on its object. The namespace "" stands for all.
type Troubles interface {
	// Subject returns an object, with the reports in its status.
	Subject(context.Context, object.Ref) (TroubleSubject, error)
	// InStatus returns the reports in the conditions of one kind's objects.
	InStatus(ctx context.Context, kind object.Kind, namespace string) ([]object.Trouble, error)
	// InEvents returns those that Events carry, about objects in the namespace or in none.
	// The objects may be gone. It is always live.
	InEvents(ctx context.Context, namespace string) ([]object.Trouble, error)
	// Put replaces the report that has the same key and is in the same place. Other conditions stay.
	Put(context.Context, object.Trouble) error
	// Remove succeeds for a report that is not there.
	Remove(context.Context, object.Trouble) error
}

// TroubleSubject is an object that can be reported on.
type TroubleSubject struct {
	object.Meta
	// Seed is the one whose controllers work on it, if any.
	Seed seed.Name
	// InStatus are the reports in its conditions.
	InStatus []object.Trouble
}
