package quota

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	// A Shoot that is seen this soon after its creation has its lifetime counted from the creation, as in Gardener.
	newShootAge = time.Minute
	// A date that nothing has acted on for this long no longer counts as announced. Perhaps Quotas were not
	// enforced for a while, so members have had reason to ignore it.
	lapseAfter = day
)

// Announced returns the date of deletion in a constraint [UnlimitedLifetime], or the zero time if it has none.
// A condition has no field for a date, so this is the first one in the message.
func Announced(c object.Condition) time.Time {
	if c.Reason != scheduled && c.Reason != deletionRefused {
		return time.Time{}
	}
	for word := range strings.FieldsSeq(c.Message) {
		if at := parseDate(strings.TrimRight(word, ",.")); !at.IsZero() {
			return at
		}
	}
	return time.Time{}
}

// Lapsed is true if the date in a constraint has passed, and nothing has tried to act on it for a day.
func Lapsed(c object.Condition, now time.Time) bool {
	due := Announced(c)
	if c.Reason == deletionRefused {
		due = latest(due, c.Updated)
	}
	return !due.IsZero() && now.Sub(due) > lapseAfter
}

// hasNotice is true while a date is announced and still counts.
func (f Facts) hasNotice(now time.Time) bool {
	return !Announced(f.Constraint).IsZero() && !Lapsed(f.Constraint, now)
}

// DeletionDate returns when the Shoot is deleted if nobody acts. The zero time means never.
//
// The lifetime counts from the first announcement, however old the Shoot is. After that the date only moves
// later: to the time in the annotation, or to the end of a lifetime that has been lengthened.
func DeletionDate(f Facts, now time.Time) time.Time {
	q, limited := f.strictest()
	if !limited || len(f.Missing) > 0 || !f.Shoot.Exists() || f.Shoot.Terminating {
		return time.Time{}
	}
	start := now
	if f.hasNotice(now) {
		start = f.Constraint.Transitioned
	}
	if start.Sub(f.Shoot.Created) <= newShootAge {
		start = f.Shoot.Created
	}
	return latest(Announced(f.Constraint), parseDate(f.Annotations.Expiration), start.Add(q.lifetime()))
}

// CheckExtension judges a new text for the Shoot's [ExpirationAnnotation]. It refuses a time that is more than
// a lifetime away, unless the Shoot has been given that long already. It warns of a time that is too early to count.
func CheckExtension(f Facts, text string, now time.Time) (warning string, err error) {
	q, limited := f.strictest()
	if !limited || text == "" {
		return "", nil
	}
	wanted, announced := parseDate(text), Announced(f.Constraint)
	last := latest(now.Add(q.lifetime()), announced, parseDate(f.Annotations.Expiration))
	switch {
	case wanted.IsZero():
		return "", fmt.Errorf("it must be a time such as %s", format(last))
	case wanted.After(last):
		const tooLate = "it may be %s at the latest, because Quota %s has clusterLifetimeDays: %d"
		return "", fmt.Errorf(tooLate, format(last), q.Key, q.LifetimeDays)
	case wanted.Before(announced), announced.IsZero() && wanted.Before(last):
		return "a Shoot always gets its full notice, so an earlier time has no effect", nil
	}
	return "", nil
}

// parseDate returns the zero time for a text that is no time, or whose time could not be written down in UTC.
func parseDate(text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil || at.UTC().Year() > 9999 {
		return time.Time{}
	}
	return at.UTC().Truncate(time.Second)
}

func format(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// latest returns whole seconds, as the API stores them.
func latest(times ...time.Time) time.Time {
	return slices.MaxFunc(times, time.Time.Compare).Truncate(time.Second)
}
