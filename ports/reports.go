package ports

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Inventory lists a garden's objects for reports, sorted by key. The namespace "" stands for all.
type Inventory interface {
	Projects(context.Context) ([]project.Project, error)
	Shoots(ctx context.Context, namespace string) ([]shoot.Shoot, error)
	Seeds(context.Context) ([]seed.Seed, error)
	Installations(context.Context) ([]extension.Installation, error)
	// Entries returns the metadata of the objects of any kind.
	Entries(ctx context.Context, kind object.Kind, namespace string) ([]Entry, error)
	// Holders returns a Secret, other credentials or a Quota, and the bindings that refer to it.
	Holders(context.Context, object.Ref) (binding.Target, []binding.Binding, error)
}

// Entry is what an Inventory knows of any object.
type Entry struct {
	object.Meta
	// Bound is true if it has a binding's reference label.
	Bound bool
}

// Metrics measures controllers, and what they look after.
type Metrics interface {
	// Track registers a function that gives the controller's load. It is called at every scrape.
	Track(controller string, load func() (Load, error))
	// Observe counts one finished pass.
	Observe(controller string, took time.Duration, failed bool)
	// Finish counts one attempt at a Shoot's operation, by the state in which it has ended.
	Finish(operation shoot.OperationType, state shoot.State, took time.Duration)
	// Survey registers a function that counts the objects. It is called at every scrape.
	Survey(take func(context.Context) (Survey, error))
}

// Load is how busy a controller is.
type Load struct {
	Running int
	Queued  int
	// Oldest is the age of the oldest pass in flight.
	Oldest time.Duration
}

// Survey has the counts of the objects that one process looks after. Its size does not grow with their number.
type Survey struct {
	Shoots   map[ShootStanding]int
	Projects map[ProjectStanding]int
	// Seeds are counted by their condition GardenletReady.
	Seeds map[object.ConditionStatus]int
	// NextDeletion is the earliest date on which a stale Project is to be deleted, or zero.
	NextDeletion time.Time
	Deletions    map[object.Kind]Deletions
	// Expiries say when the first certificates of each Seed's control planes expire.
	Expiries map[seed.Name]shoot.Expiry
	// EachShoot is nil unless it has been asked for.
	EachShoot map[object.Key]ShootStanding
}

// ShootStanding is the labels of the metric that counts Shoots.
type ShootStanding struct {
	Seed      seed.Name
	Operation shoot.OperationType
	State     shoot.State
	Health    shoot.Label
}

// ProjectStanding is the labels of the metric that counts Projects.
type ProjectStanding struct {
	Phase project.Phase
	// Announced is true for a stale Project that has a date for its deletion.
	Stale, Announced bool
}

// Deletions counts the objects of one kind that have been deleted, and that finalizers still hold.
type Deletions struct {
	Count  int
	Oldest time.Duration
}
