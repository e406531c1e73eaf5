package quota

import (
	"cmp"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of verdicts, of events, and of the constraint UnlimitedLifetime.
const (
	unlimited       object.Reason = "NoExpiration"
	scheduled       object.Reason = "ExpirationScheduled"
	suspended       object.Reason = "ExpirationSuspended"
	expired         object.Reason = "Expired"
	deletionRefused object.Reason = "ExpiredDeletionRefused"
)

// Decide announces when a Shoot's lifetime ends, and deletes the Shoot on that date.
//
// Each decision has one change at most. So the date is written by one pass and acted on by a later one, and
// nothing is deleted unannounced. The next check is due after syncPeriod at the latest.
func Decide(f Facts, syncPeriod time.Duration, now time.Time) Decision {
	q, limited := f.strictest()
	var d Decision
	switch {
	case !f.Shoot.Exists() || f.Shoot.Terminating:
		return object.Because[Change](object.Gone, "The Shoot is gone, or is being deleted.")
	case len(f.Missing) > 0 && (limited || f.Constraint.Type != ""):
		d = f.suspend(now)
	case len(f.Missing) > 0:
		d = object.Because[Change](unlimited, fmt.Sprintf("%s does not exist.", f.Missing[0]))
	case !limited:
		d = f.withdraw()
	default:
		d = f.expire(q, now)
		d.Again = object.Sooner(d.Again, syncPeriod)
	}
	if len(d.Changes) > 0 {
		d.Confirm, d.Again = true, object.AtOnce
	}
	return d
}

// suspend takes the date back while it is not known which lifetime applies. A later date comes with the full notice.
func (f Facts) suspend(now time.Time) Decision {
	message := fmt.Sprintf("The Shoot has no date for its deletion while %s does not exist.", f.Missing[0])
	d := f.announce(suspended, message, now)
	if len(d.Changes) == 0 {
		d.Changes = f.annotate(f.Annotations.unconfirmed())
	}
	return d
}

// withdraw removes the constraint first, so that the date is void even if the annotations cannot be written.
func (f Facts) withdraw() Decision {
	d := object.Because[Change](unlimited, "No Quota limits the Shoot's lifetime.")
	if f.Constraint.Type != "" {
		d.Changes = []Change{Announce{Shoot: f.Shoot}}
		d.Events = []object.Event{object.Normal(object.Shoot, f.Shoot, unlimited, d.Verdict.Message)}
		return d
	}
	without := f.Annotations.unconfirmed()
	without.Expiration = ""
	d.Changes = f.annotate(without)
	return d
}

// expire announces the date in the status, then shows it in the annotation, and then waits for it.
func (f Facts) expire(q Quota, now time.Time) Decision {
	date := DeletionDate(f, now)
	const notice = "The Shoot will be deleted on %s, because Quota %s limits its lifetime. " +
		"To keep it longer, set its annotation %s to a later time."
	message := fmt.Sprintf(notice, format(date), q.Key, ExpirationAnnotation)
	if !f.hasNotice(now) {
		f.Constraint = object.Condition{} // The new one's time of transition is the start of the lifetime.
	}
	if !date.Equal(Announced(f.Constraint)) {
		return f.announce(scheduled, message, now)
	}
	shown := f.Annotations
	if !parseDate(shown.Expiration).Equal(date) {
		shown.Expiration = format(date)
	}
	if !now.Before(date) {
		return f.deleteExpired(shown, date)
	}
	d := object.Because[Change](scheduled, message)
	d.Changes, d.Again = f.annotate(shown.unconfirmed()), date.Sub(now)
	return d
}

// deleteExpired confirms the deletion, unless a user has done so, and then deletes the Shoot.
func (f Facts) deleteExpired(shown Annotations, date time.Time) Decision {
	d := object.Because[Change](expired, "The Shoot is deleted, as announced for "+format(date)+".")
	if !shown.Confirmed {
		shown.Confirmed, shown.ConfirmedByExpiry = true, true
	}
	if d.Changes = f.annotate(shown); len(d.Changes) == 0 {
		d.Changes = []Change{Delete{Shoot: f.Shoot}}
		d.Events = []object.Event{object.Warning(object.Shoot, f.Shoot, expired, d.Verdict.Message)}
	}
	return d
}

// Refused says on the Shoot that the API has refused a change of Decide, if that was a step of its deletion.
// The deletion is tried again after syncPeriod, or sooner if the date would lapse meanwhile.
func Refused(f Facts, cause error, syncPeriod time.Duration, now time.Time) (d Decision, isDeletion bool) {
	date := Announced(f.Constraint)
	if date.IsZero() || now.Before(date) || !date.Equal(DeletionDate(f, now)) {
		return d, false
	}
	message := fmt.Sprintf("The Shoot expired on %s, but it could not be deleted: %v", format(date), cause)
	d = f.announce(deletionRefused, object.Excerpt(message), now)
	if len(d.Changes) == 0 && now.Sub(f.Constraint.Updated) > lapseAfter/2 { // The date must not lapse meanwhile.
		f.Constraint.Updated = now
		d.Changes = []Change{Announce{Shoot: f.Shoot, Constraint: f.Constraint}}
	}
	d.Again = min(cmp.Or(syncPeriod, lapseAfter), lapseAfter/4)
	return d, true
}

// announce puts the message into the constraint and into an event, unless the constraint has it already.
func (f Facts) announce(reason object.Reason, message string, now time.Time) Decision {
	d := object.Because[Change](reason, message)
	if next, changed := f.Constraint.Become(UnlimitedLifetime.Is(object.False, reason, message), now); changed {
		d.Changes = []Change{Announce{Shoot: f.Shoot, Constraint: next}}
		d.Events = []object.Event{object.Warning(object.Shoot, f.Shoot, reason, message)}
	}
	return d
}

func (f Facts) annotate(to Annotations) []Change {
	if to == f.Annotations {
		return nil
	}
	return []Change{Annotate{Shoot: f.Shoot, From: f.Annotations, To: to}}
}

// unconfirmed takes back the confirmation of a deletion that has not come about. It leaves a user's own.
func (a Annotations) unconfirmed() Annotations {
	if a.ConfirmedByExpiry {
		a.Confirmed, a.ConfirmedByExpiry = false, false
	}
	return a
}
