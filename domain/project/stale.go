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
	Exempt            object.Reason = "Exempt"
	InUse             object.Reason = "InUse"
	NamespaceMissing  object.Reason = "NamespaceMissing"
	Stale             object.Reason = "Stale"
	DeletionScheduled object.Reason = "StaleDeletionScheduled"
	Expired           object.Reason = "StaleDeletion"
)

// GardenNamespace is where the garden's operators keep their own objects.
const GardenNamespace = "garden"

// SkipAnnotation exempts the Project of the namespace that has it.
const SkipAnnotation = "project.gardener.cloud/skip-stale-check"

// StalePolicy says when an unused Project is deleted.
type StalePolicy struct {
	// MinimumLifetime is the idle time after which a Project is stale.
	MinimumLifetime time.Duration
	// GracePeriod and Expiration both count from then: to the announcement, and to the deletion.
	GracePeriod time.Duration
	Expiration  time.Duration
	// SyncPeriod is the longest time between two checks.
	SyncPeriod time.Duration
}

// DefaultStalePolicy is Gardener's: stale after 30 idle days, announced after 44, deleted after 120.
func DefaultStalePolicy() StalePolicy {
	const day = 24 * time.Hour
	return StalePolicy{MinimumLifetime: 30 * day, GracePeriod: 14 * day, Expiration: 90 * day, SyncPeriod: 12 * time.Hour}
}

// However the periods are chosen, members get this long to react to a date.
const shortestNotice = 24 * time.Hour

// notice is the time from the announcement of a date to the deletion.
func (p StalePolicy) notice() time.Duration { return max(p.Expiration-p.GracePeriod, shortestNotice) }

// Staleness is what a Project's status says about being unused. Both are zero for one in use.
type Staleness struct {
	Since      time.Time
	AutoDelete time.Time
}

// Usage is everything that CheckStale reads.
type Usage struct {
	Project   Project
	Namespace Namespace
	// Residents are the Shoots and BackupEntries in the namespace.
	Residents []object.Ref
	Loans     []Loan
	// Announced is when Espalier wrote the Project's date, or later. It is zero if that is not known.
	Announced time.Time
}

// Loan is credentials or a Quota in the namespace, with the Shoots that use it
// through a binding anywhere.
type Loan struct {
	Target binding.Target
	Shoots []object.Key
}

func (l Loan) counts() bool {
	// A Shoot's own Secrets say nothing about who uses the Project.
	generated := l.Target.Kind == object.Secret && slices.Contains([]string{"kubeconfig", "ssh-keypair", "monitoring"}, l.Target.Labels[RoleLabel])
	marked := l.Target.Kind == object.Quota || binding.IsBound(l.Target.Labels)
	return l.Target.Exists() && len(l.Shoots) > 0 && marked && !generated
}

// CheckStale says whether a Project is unused, and deletes it on the date that
// its status has announced.
func CheckStale(u Usage, policy StalePolicy, now time.Time) Decision {
	p := u.Project
	if !p.Exists() || p.Terminating || p.Namespace == "" {
		return object.Because[Change](object.NotOurs, "The Project has no namespace, or is being deleted.")
	}
	d, alive := signOfLife(u, policy, now)
	switch {
	case alive && p.Staleness != Staleness{}:
		d.Changes = []Change{SetStaleness{Project: p.Meta}}
	case alive:
	case !u.Namespace.Exists():
		d = object.Because[Change](NamespaceMissing, fmt.Sprintf("Namespace %q does not exist.", p.Namespace))
	default:
		d = advanceStaleness(u, policy, now)
	}
	d.Again = min(cmp.Or(d.Again, policy.SyncPeriod), policy.SyncPeriod)
	return d
}

func signOfLife(u Usage, policy StalePolicy, now time.Time) (Decision, bool) {
	p := u.Project
	lastUse := later(p.Created, p.LastActivity)
	loan, lent := find(u.Loans, Loan.counts)
	var d Decision
	switch idleAt := lastUse.Add(policy.MinimumLifetime); {
	case p.Namespace == GardenNamespace:
		d = object.Because[Change](Exempt, "The garden's own Project is never stale.")
	case object.Truthy(u.Namespace.Annotations[SkipAnnotation]):
		d = object.Because[Change](Exempt, "The namespace is annotated with "+SkipAnnotation+".")
	case len(u.Residents) > 0:
		d.Verdict = object.Verdict{Reason: InUse, Message: "The namespace holds Shoots or BackupEntries.", Blockers: u.Residents}
	case lent:
		d.Verdict = object.Verdict{Reason: InUse, Message: fmt.Sprintf("Shoots use its %s %s.", loan.Target.Kind, loan.Target.Key), Blockers: object.Refs(object.Shoot, loan.Shoots)}
	case now.Before(idleAt):
		d = object.Because[Change](Active, "The Project was last used on "+date(lastUse)+".")
		d.Again = idleAt.Sub(now)
	default:
		return d, false
	}
	return d, true
}

// advanceStaleness takes a stale Project one step further. The date is written by one
// pass and acted on by a later one, so nothing is deleted unannounced.
func advanceStaleness(u Usage, policy StalePolicy, now time.Time) Decision {
	p := u.Project
	next := validStaleness(u, policy)
	if next.Since.IsZero() {
		next.Since = now.Truncate(time.Second)
	}
	d := object.Because[Change](Stale, "The Project has been unused since "+date(next.Since)+".")
	if graceEnd := next.Since.Add(policy.GracePeriod); now.Before(graceEnd) {
		next.AutoDelete = time.Time{}
		d.Again = graceEnd.Sub(now)
	} else {
		next.AutoDelete = deletionDate(next, policy, now)
		message := "The Project is unused and will be deleted on " + date(next.AutoDelete) +
			". Any activity in it prevents that."
		d = object.Because[Change](DeletionScheduled, message)
		d.Again = max(next.AutoDelete.Sub(now), object.AtOnce)
	}
	announces := !next.AutoDelete.IsZero() && !next.AutoDelete.Equal(p.Staleness.AutoDelete)
	switch {
	case announces:
		d.Events = []object.Event{object.Warning(object.Project, p.Meta, DeletionScheduled, d.Verdict.Message)}
		fallthrough
	case !next.Since.Equal(p.Staleness.Since), !next.AutoDelete.Equal(p.Staleness.AutoDelete):
		d.Changes = []Change{SetStaleness{Project: p.Meta, Staleness: next}}
	case !next.AutoDelete.IsZero() && !now.Before(next.AutoDelete):
		return expire(p, now)
	}
	return d
}

// validStaleness returns the stored timestamps, without those that must not be acted on.
func validStaleness(u Usage, policy StalePolicy) Staleness {
	stored := u.Project.Staleness
	switch {
	case policy.MinimumLifetime > 0 && u.Project.LastActivity.After(stored.Since):
		// The Project was used while no check ran, which would have cleared both.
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

func expire(p Project, now time.Time) Decision {
	d := object.Because[Change](Expired, "The Project is deleted, as announced for "+date(p.Staleness.AutoDelete)+".")
	d.Changes, d.Confirm = []Change{Delete{Project: p.Meta, At: now}}, true
	d.Events = []object.Event{object.Warning(object.Project, p.Meta, Expired, d.Verdict.Message)}
	return d
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }
