// Package quota holds the rules by which a Quota limits the Shoots whose binding lists it.
//
//   - needs.go: how much of each metric a Shoot orders ([Order.Needs]).
//   - limits.go: when that is too much ([Quota.Exceeded]).
//   - expiry.go: when a Shoot's deletion is announced, and when it is carried out ([Decide], [Refused]).
//   - date.go: which date is announced ([DeletionDate]), and which a member may ask for ([CheckExtension]).
//
// The rule that keeps a Quota from being deleted is in package binding.
package quota

import (
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// Quota is a set of limits for the Shoots whose binding lists it.
type Quota struct {
	Key object.Key
	// Limits has only the metrics that are limited.
	Limits Amounts
	// LifetimeDays is spec.clusterLifetimeDays. Zero means that Shoots may live for ever.
	LifetimeDays int
}

// Facts is everything that the rules about a Shoot's lifetime read.
type Facts struct {
	Shoot       object.Meta
	Annotations Annotations
	// Constraint is the Shoot's constraint [UnlimitedLifetime], if it has that.
	Constraint object.Condition
	// Quotas are those that the Shoot's binding lists, and that exist.
	Quotas []Quota
	// Missing are the binding, or else those of its Quotas, that do not exist.
	Missing []object.Ref
}

// Annotations are what a Shoot's annotations say of its expiry. Its Project's members can edit them.
type Annotations struct {
	// Expiration is the text of [ExpirationAnnotation].
	Expiration string
	// Confirmed is true if the Shoot's deletion is confirmed.
	Confirmed bool
	// ConfirmedByExpiry is true if that was done because the Shoot had expired, and not by a user.
	ConfirmedByExpiry bool
}

const (
	// ExpirationAnnotation shows when a Shoot is deleted. Members set it to a later time to keep the Shoot longer.
	ExpirationAnnotation = "shoot.gardener.cloud/expiration-timestamp"
	// UnlimitedLifetime is a constraint that is False on a Shoot with a limited lifetime, and absent on any other.
	// It is the record of which date was announced, because members cannot write a Shoot's status.
	UnlimitedLifetime object.ConditionType = "UnlimitedLifetime"
)

// Decision is the outcome of a rule about a Shoot's lifetime.
type Decision = object.Decision[Change]

// Change is one write to a Shoot. Each fails unless the Shoot still has the UID and the revision that the rule saw.
type Change interface{ isChange() }

type (
	// Announce sets the constraint [UnlimitedLifetime]. An absent Constraint removes it.
	Announce struct {
		Shoot      object.Meta
		Constraint object.Condition
	}
	// Annotate writes those of the annotations that differ between From and To.
	Annotate struct {
		Shoot    object.Meta
		From, To Annotations
	}
	// Delete deletes a Shoot whose deletion is confirmed.
	Delete struct{ Shoot object.Meta }
)

func (Announce) isChange() {}
func (Annotate) isChange() {}
func (Delete) isChange()   {}

const day = 24 * time.Hour

// lifetime caps a number of days that stands for "never", which would otherwise overflow into "at once".
func (q Quota) lifetime() time.Duration {
	const longest = 100_000
	return time.Duration(min(q.LifetimeDays, longest)) * day
}

// strictest returns the Quota with the shortest lifetime, if any has one.
func (f Facts) strictest() (strictest Quota, found bool) {
	for _, q := range f.Quotas {
		if q.LifetimeDays > 0 && (!found || q.LifetimeDays < strictest.LifetimeDays) {
			strictest, found = q, true
		}
	}
	return strictest, found
}
