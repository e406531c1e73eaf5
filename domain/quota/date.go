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
	promptly = time.Minute
	// A date that has been missed by this much no longer counts as announced. Nothing has acted on it,
	// perhaps because Quotas were not enforced for a while, so members have had reason to ignore it.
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

// DeletionDate returns when the Shoot is deleted if nobody acts. The zero time means never.
//
// The first date leaves the whole lifetime as notice, however old the Shoot is. After that the date only moves
// later: to the time in the annotation, or to the end of a lifetime that has been lengthened.
func DeletionDate(f Facts, now time.Time) time.Time {
	q, limited := f.strictest()
	if !limited || len(f.Missing) > 0 || !f.Shoot.Exists() || f.Shoot.Terminating {
		return time.Time{}
	}
	announced := Announced(f.Constraint)
	date := latest(announced, parseDate(f.Annotations.Expiration), f.Shoot.Created.Add(q.lifetime()))
	stillTrying := f.Constraint.Reason == deletionRefused && date.Equal(announced)
	lapsed := now.Sub(date) > lapseAfter && !stillTrying
	isNew := now.Sub(f.Shoot.Created) <= promptly
	if announced.IsZero() && !isNew || lapsed {
		date = latest(date, now.Add(q.lifetime()))
	}
	return date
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
