package shoot

import (
	"cmp"
	"errors"
	"math/bits"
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

// Hibernation says whether a Shoot is to be hibernated, and has its schedules.
type Hibernation struct {
	Enabled bool
	Alarms  []Alarm
	// Settled is when a person or a schedule last set Enabled. An alarm that fired before then is ignored.
	Settled time.Time
	// SleepAfter is how long the Shoot may be idle before it is hibernated, or zero. AsleepSince is when that happened.
	SleepAfter  time.Duration
	AsleepSince time.Time
}

// Alarm is the start or the end of a hibernation schedule.
type Alarm struct {
	Hibernate bool
	Cron      string
	// Location is the name of a time zone; empty is UTC.
	Location string
}

// Parse returns a function that gives the first time that the alarm fires after a given one, or zero.
func (a Alarm) Parse() (func(time.Time) time.Time, error) {
	schedule, err := a.schedule()
	if err != nil {
		return nil, err
	}
	location, err := time.LoadLocation(a.Location)
	return nextFiringIn(location, schedule), err
}

func (a Alarm) schedule() (cron.Schedule, error) {
	if strings.Contains(a.Cron, "TZ=") && !strings.Contains(a.Cron, " ") {
		return nil, errors.New("it has a time zone but no time") // The parser would panic.
	}
	return cron.ParseStandard(a.Cron)
}

func nextFiringIn(location *time.Location, schedule cron.Schedule) func(time.Time) time.Time {
	return func(after time.Time) time.Time { return schedule.Next(after.In(location)) }
}

// zones loads each time zone once, since that reads a file.
type zones map[string]*time.Location

// parseStored is Parse for an alarm that is stored, which may be one that the API would refuse today.
// It returns nil for one that never fires, and slows one down that fires more than once a minute.
func (z zones) parseStored(a Alarm) func(time.Time) time.Time {
	if _, tried := z[a.Location]; !tried {
		z[a.Location], _ = time.LoadLocation(a.Location) // An unknown one is nil.
	}
	schedule, err := a.schedule()
	if err != nil || z[a.Location] == nil {
		return nil
	}
	switch s := schedule.(type) {
	case cron.ConstantDelaySchedule:
		schedule = cron.Every(max(s.Delay, time.Minute))
	case *cron.SpecSchedule:
		if namesNoDate(s) {
			return nil
		}
	}
	return nextFiringIn(z[a.Location], schedule)
}

// namesNoDate is true for 30 February, for which the library would search five years.
func namesNoDate(s *cron.SpecSchedule) bool {
	const star, leapYear = 1 << 63, 2000 // The library sets that bit in a field that is "*".
	if s.Dow&star == 0 {                 // A day of the week is then enough.
		return false
	}
	firstDay := bits.TrailingZeros64(s.Dom)
	for month := time.January; month <= time.December; month++ {
		if s.Month&(1<<month) != 0 && time.Date(leapYear, month, firstDay, 0, 0, 0, 0, time.UTC).Month() == month {
			return false
		}
	}
	return true
}

// lastFiring returns the last time that an alarm fired after since and up to now, or zero. It looks
// back in growing steps, so that a frequent alarm is cheap after a long pause.
func lastFiring(next func(time.Time) time.Time, since, now time.Time) (last time.Time) {
	for span := time.Hour; ; span *= 8 {
		from := slices.MaxFunc([]time.Time{since, now.Add(-span)}, time.Time.Compare)
		for at := next(from); !at.IsZero() && !at.After(now); at = next(at) {
			last = at
		}
		if !last.IsZero() || from.Equal(since) {
			return last
		}
	}
}

// firing is one time that an alarm has gone off.
type firing struct {
	at        time.Time
	hibernate bool
}

// firings returns the latest firing after since and up to now, and the time of the next. Either may be zero.
func (h Hibernation) firings(since, now time.Time) (latest firing, upcoming time.Time) {
	loaded, seen := zones{}, map[Alarm]bool{}
	for _, alarm := range h.Alarms {
		if seen[alarm] {
			continue
		}
		seen[alarm] = true
		next := loaded.parseStored(alarm)
		if next == nil {
			continue
		}
		first := next(since)
		if first.After(now) {
			upcoming = object.Earlier(upcoming, first)
			continue
		}
		fired := lastFiring(next, since, now)
		if fired.After(latest.at) {
			latest = firing{at: fired, hibernate: alarm.Hibernate}
		}
		upcoming = object.Earlier(upcoming, next(now))
	}
	return latest, upcoming
}

// FollowSchedule acts on the latest alarm that has fired since the Shoot's
// hibernation was last settled, however long ago that alarm was.
func FollowSchedule(s Shoot, now time.Time) Decision {
	h := s.Hibernation
	d := object.Because[Change](NothingDue, "No hibernation schedule is due.")
	if !s.Exists() || s.Terminating {
		return d
	}
	latest, upcoming := h.firings(cmp.Or(h.Settled, s.Created), now)
	if !upcoming.IsZero() {
		d.Again = upcoming.Sub(now)
	}
	if latest.at.IsZero() {
		d.Changes = s.forgetRefusal()
		return d
	}
	hibernate := latest.hibernate
	if hibernate != h.Enabled || h.WakesOnRequest() { // After a scheduled hibernation, no request wakes it.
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
