package project

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of verdicts and events on staleness.
const (
	// Exempt: the Project is never stale.
	Exempt object.Reason = "Exempt"
	// InUse: the Project has Shoots or BackupEntries, or Shoots use its credentials or Quotas.
	InUse object.Reason = "InUse"
	// NamespaceMissing: the Project cannot be judged, because its namespace does not exist.
	NamespaceMissing object.Reason = "NamespaceMissing"
	// Stale: the Project is unused, and has no date for its deletion yet.
	Stale object.Reason = "Stale"
	// DeletionScheduled: the Project is unused, and its status announces when it will be deleted.
	DeletionScheduled object.Reason = "StaleDeletionScheduled"
	// Expired: the announced date has come, and the Project is deleted.
	Expired object.Reason = "StaleDeletion"
)

// GardenNamespace is where the garden's operators keep their own objects.
const GardenNamespace = "garden"

// SkipAnnotation exempts the Project of the namespace that has it.
const SkipAnnotation = "project.gardener.cloud/skip-stale-check"

// StalePolicy says when an unused Project is deleted.
type StalePolicy struct {
	// MinimumLifetime is the idle time after which a Project is stale.
	MinimumLifetime time.Duration
	// GracePeriod is the time from going stale to the announcement of a date for the deletion.
	GracePeriod time.Duration
	// Expiration is the time from going stale to the deletion.
	Expiration time.Duration
	// SyncPeriod is the longest time between two checks.
	SyncPeriod time.Duration
}

// DefaultStalePolicy is Gardener's: stale after 30 idle days, announced after 44, deleted after 120.
func DefaultStalePolicy() StalePolicy {
	const day = 24 * time.Hour
	return StalePolicy{
		MinimumLifetime: 30 * day,
		GracePeriod:     14 * day,
		Expiration:      90 * day,
		SyncPeriod:      12 * time.Hour,
	}
}

// However the periods are chosen, members get this long to react to a date.
const shortestNotice = 24 * time.Hour

// notice is the time from the announcement of a date to the deletion.
func (p StalePolicy) notice() time.Duration { return max(p.Expiration-p.GracePeriod, shortestNotice) }

// Staleness is what a Project's status says about being unused. Both are zero for one in use.
type Staleness struct {
	// Since is status.staleSinceTimestamp.
	Since time.Time
	// AutoDelete is status.staleAutoDeleteTimestamp, the announced date of the deletion.
	AutoDelete time.Time
}

// Usage is everything that CheckStale reads.
type Usage struct {
	Project   Project
	Namespace Namespace
	// Residents are the Shoots and BackupEntries in the namespace.
	Residents []object.Ref
	// Loans are the credentials and Quotas in the namespace, each with the Shoots that use it.
	Loans []Loan
	// Announced is the time of Espalier's last write to the status, so the date in Staleness.AutoDelete was announced
	// then or earlier. It is zero if that is not known.
	Announced time.Time
}

// Loan is credentials or a Quota in the namespace, with the Shoots that use it
// through a binding anywhere.
type Loan struct {
	Target binding.Target
	Shoots []object.Key
}

// isInUse is true if a Shoot uses the target, and a binding has labelled it.
func (l Loan) isInUse() bool {
	t := l.Target
	// The Secrets that are generated for a Shoot say nothing about who uses the Project.
	generatedRoles := []string{"kubeconfig", "ssh-keypair", "monitoring"}
	generated := t.Kind == object.Secret && slices.Contains(generatedRoles, t.Labels[RoleLabel])
	bound := t.Kind == object.Quota || binding.IsBound(t.Labels)
	return t.Exists() && len(l.Shoots) > 0 && bound && !generated
}

// CheckStale says whether a Project is stale, and deletes it on the date that its status has announced.
//
// A Project is stale if none of the following holds:
//
//   - Its namespace is "garden", or has the annotation [SkipAnnotation].
//   - Its namespace holds a Shoot or a BackupEntry.
//   - A Shoot anywhere uses credentials or a Quota in its namespace, through a binding (see Loan.isInUse).
//   - It was created, or last had activity (see [IsActivity]), less than StalePolicy.MinimumLifetime ago.
func CheckStale(u Usage, policy StalePolicy, now time.Time) Decision {
	p := u.Project
	if !p.Exists() || p.Terminating || p.Namespace == "" {
		return object.Because[Change](object.NotOurs, "The Project has no namespace, or is being deleted.")
	}
	d, notStale := whyNotStale(u, policy, now)
	switch {
	case notStale:
		if p.Staleness != (Staleness{}) {
			d.Changes = []Change{SetStaleness{Project: p.Meta}} // This clears both timestamps.
		}
	case !u.Namespace.Exists():
		d = object.Because[Change](NamespaceMissing, fmt.Sprintf("Namespace %q does not exist.", p.Namespace))
	default:
		d = advanceStaleness(u, policy, now)
	}
	d.Again = min(cmp.Or(d.Again, policy.SyncPeriod), policy.SyncPeriod)
	return d
}

// whyNotStale returns the first reason for which the Project is not stale, if there is one.
func whyNotStale(u Usage, policy StalePolicy, now time.Time) (d Decision, found bool) {
	p := u.Project
	lastUse := later(p.Created, p.LastActivity)
	staleAt := lastUse.Add(policy.MinimumLifetime)
	loan, hasLoanInUse := find(u.Loans, Loan.isInUse)
	switch {
	case p.Namespace == GardenNamespace:
		d = object.Because[Change](Exempt, "The garden's own Project is never stale.")
	case object.Truthy(u.Namespace.Annotations[SkipAnnotation]):
		d = object.Because[Change](Exempt, "The namespace is annotated with "+SkipAnnotation+".")
	case len(u.Residents) > 0:
		d = object.Because[Change](InUse, "The namespace holds Shoots or BackupEntries.")
		d.Verdict.Blockers = u.Residents
	case hasLoanInUse:
		d = object.Because[Change](InUse, fmt.Sprintf("Shoots use its %s %s.", loan.Target.Kind, loan.Target.Key))
		d.Verdict.Blockers = object.Refs(object.Shoot, loan.Shoots)
	case now.Before(staleAt):
		d = object.Because[Change](Active, "The Project was last used on "+date(lastUse)+".")
		d.Again = staleAt.Sub(now)
	default:
		return d, false
	}
	return d, true
}

// advanceStaleness marks a Project as stale, then announces a date, and then deletes it. The date is written by one
// pass and acted on by a later one, so nothing is deleted unannounced.
func advanceStaleness(u Usage, policy StalePolicy, now time.Time) Decision {
	p := u.Project
	next := validStaleness(u, policy)
	if next.Since.IsZero() {
		next.Since = now.Truncate(time.Second)
	}
	d := object.Because[Change](Stale, "The Project has been stale since "+date(next.Since)+".")
	graceEnd := next.Since.Add(policy.GracePeriod)
	if now.Before(graceEnd) {
		next.AutoDelete = time.Time{}
		d.Again = graceEnd.Sub(now)
	} else {
		next.AutoDelete = deletionDate(next, policy, now)
		message := "The Project is unused and will be deleted on " + date(next.AutoDelete) +
			". Creating a Shoot in it prevents that."
		d = object.Because[Change](DeletionScheduled, message)
		d.Again = max(next.AutoDelete.Sub(now), object.AtOnce)
	}
	hasDate := !next.AutoDelete.IsZero()
	dateChanged := !next.AutoDelete.Equal(p.Staleness.AutoDelete)
	if hasDate && dateChanged {
		d.Events = []object.Event{object.Warning(object.Project, p.Meta, DeletionScheduled, d.Verdict.Message)}
	}
	switch {
	case dateChanged, !next.Since.Equal(p.Staleness.Since):
		d.Changes = []Change{SetStaleness{Project: p.Meta, Staleness: next}}
	case hasDate && !now.Before(next.AutoDelete):
		return deleteStale(p, now)
	}
	return d
}

// validStaleness returns the stored timestamps, without those that must not be acted on.
func validStaleness(u Usage, policy StalePolicy) Staleness {
	stored := u.Project.Staleness
	switch {
	case policy.MinimumLifetime > 0 && u.Project.LastActivity.After(stored.Since):
		// The Project was used while no check ran. A check at that time would have cleared both timestamps.
		return Staleness{}
	case !u.Announced.IsZero() && !u.Announced.Before(stored.AutoDelete):
		// A date that had passed when it was written has warned nobody.
		return Staleness{Since: stored.Since}
	}
	return stored
}

// deletionDate never brings an announced date forward. A new date leaves time to react,
// however late the check comes: the full notice at first, and a day if the policy has moved it.
func deletionDate(s Staleness, policy StalePolicy, now time.Time) time.Time {
	byPolicy := s.Since.Add(policy.Expiration)
	now = now.Truncate(time.Second) // The API stores whole seconds.
	switch {
	case s.AutoDelete.IsZero():
		return later(byPolicy, now.Add(policy.notice()))
	case byPolicy.After(s.AutoDelete):
		return later(byPolicy, now.Add(shortestNotice))
	}
	return s.AutoDelete
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func deleteStale(p Project, now time.Time) Decision {
	d := object.Because[Change](Expired, "The Project is deleted, as announced for "+date(p.Staleness.AutoDelete)+".")
	d.Changes, d.Confirm = []Change{Delete{Project: p.Meta, At: now}}, true
	d.Events = []object.Event{object.Warning(object.Project, p.Meta, Expired, d.Verdict.Message)}
	return d
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }
