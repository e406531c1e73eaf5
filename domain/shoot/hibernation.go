package shoot

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of verdicts and events on hibernation schedules.
const (
	Hibernated object.Reason = "Hibernated"
	WokenUp    object.Reason = "WokenUp"
)

// Hibernation is whether and when a Shoot is to sleep.
type Hibernation struct {
	Enabled bool
	Alarms  []Alarm
	// Settled is when a person or a schedule last decided. No alarm before it counts.
	Settled time.Time
}

// Alarm is the start or the end of a hibernation schedule.
type Alarm struct {
	Hibernate bool
	Cron      string
	// Location is the name of a time zone; empty is UTC.
	Location string
}

// Parse returns a function that gives the first ring after a time, or zero if there is none.
func (a Alarm) Parse() (func(time.Time) time.Time, error) {
	if strings.Contains(a.Cron, "TZ=") && !strings.Contains(a.Cron, " ") {
		return nil, errors.New("it has a time zone but no time") // The parser would panic.
	}
	schedule, err := cron.ParseStandard(a.Cron)
	if err != nil {
		return nil, err
	}
	location, err := time.LoadLocation(a.Location)
	return func(after time.Time) time.Time { return schedule.Next(after.In(location)) }, err
}

// lastRing returns the latest ring after since and up to now, or zero. It looks
// back in growing steps, so that a frequent alarm is cheap after a long pause.
func lastRing(next func(time.Time) time.Time, since, now time.Time) (last time.Time) {
	for span := time.Hour; ; span *= 8 {
		from := slices.MaxFunc([]time.Time{since, now.Add(-span)}, time.Time.Compare)
		for ring := next(from); !ring.IsZero() && !ring.After(now); ring = next(ring) {
			last = ring
		}
		if !last.IsZero() || from.Equal(since) {
			return last
		}
	}
}

// FollowSchedule acts on the latest alarm that has rung since the Shoot's
// hibernation was last settled, however long ago that alarm was.
func FollowSchedule(s Shoot, now time.Time) Decision {
	h := s.Hibernation
	d := object.Because[Change](NothingDue, "No hibernation schedule is due.")
	if !s.Exists() || s.Terminating {
		return d
	}
	var latest time.Time
	var hibernate bool
	for _, alarm := range h.Alarms {
		next, err := alarm.Parse()
		if err != nil {
			continue // The API refuses such a schedule.
		}
		if rang := lastRing(next, cmp.Or(h.Settled, s.Created), now); rang.After(latest) {
			latest, hibernate = rang, alarm.Hibernate
		}
		if wait := next(now).Sub(now); wait > 0 {
			d.Again = min(cmp.Or(d.Again, wait), wait)
		}
	}
	if latest.IsZero() {
		return d
	}
	if hibernate != h.Enabled {
		d.Verdict = object.Verdict{Reason: WokenUp, Message: "Waking the cluster up, as scheduled."}
		if hibernate {
			d.Verdict = object.Verdict{Reason: Hibernated, Message: "Hibernating the cluster, as scheduled."}
		}
		d.Changes = []Change{SetHibernation{Shoot: s.Meta, Enabled: hibernate}}
		d.Events = []object.Event{object.Normal(object.Shoot, s.Meta, d.Verdict.Reason, d.Verdict.Message)}
	}
	d.Changes = append(d.Changes, NoteAlarm{Shoot: s.Meta, At: now})
	return d
}
