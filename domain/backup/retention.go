package backup

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Retention says for how long backups are kept.
type Retention struct {
	// Continuous is how far back every moment is kept.
	Continuous time.Duration
	// Daily and Weekly are how far back the last snapshot of each day and of each week is kept, counted in UTC.
	Daily, Weekly time.Duration
	// Deleted is how long the backups of a deleted Shoot are kept.
	Deleted time.Duration
}

// ParseRetention takes durations by the names continuous, daily, weekly and deleted. Those that are left out are a
// day, a week, 31 days and 72 hours.
func ParseRetention(durations map[string]string) (Retention, error) {
	r := Retention{Continuous: day, Daily: 7 * day, Weekly: 31 * day, Deleted: 3 * day}
	fields := map[string]*time.Duration{
		"continuous": &r.Continuous, "daily": &r.Daily, "weekly": &r.Weekly, "deleted": &r.Deleted,
	}
	for _, name := range slices.Sorted(maps.Keys(durations)) {
		field, known := fields[name]
		if !known {
			return r, fmt.Errorf("%q is not continuous, daily, weekly or deleted", name)
		}
		duration, err := time.ParseDuration(durations[name])
		if err != nil || duration < 0 {
			return r, fmt.Errorf("%s: %q is not a duration such as 72h; hours are the largest unit", name, durations[name])
		}
		*field = duration
	}
	return r, nil
}

// Expired returns the objects of a living owner that no kept moment needs. Remove them in the order given: whatever
// is left after a crash can then still be restored.
func (r Retention) Expired(s Series, now time.Time) []Object {
	needed := r.needed(s, now)
	expired := s.where(func(o Object) bool { return !needed[o] })
	slices.Reverse(expired)
	slices.SortStableFunc(expired, func(a, b Object) int { return removalRank(a) - removalRank(b) })
	return expired
}

// Everything returns all objects in the order in which to remove them. The Deletion goes last, so that the removal
// is taken up again after a crash.
func (s Series) Everything() Series {
	all := slices.Clone(s)
	slices.SortStableFunc(all, func(a, b Object) int { return removalRank(a) - removalRank(b) })
	return all
}

// Content returns all but the Claims and the Deletion, which only say whose the series is and when it expires.
func (s Series) Content() Series {
	return s.where(func(o Object) bool { return o.Kind != Claim && o.Kind != Deletion })
}

// removalRank puts an object after those that need it.
func removalRank(o Object) int {
	return slices.Index([]Kind{Changes, Snapshot, Description, Claim, Deletion}, o.Kind)
}

func (r Retention) needed(s Series, now time.Time) map[Object]bool {
	needed := map[Object]bool{}
	keep := func(objects ...Object) {
		for _, o := range objects {
			needed[o] = true
		}
	}
	keepSnapshot := func(o Object) { keep(o, s.Of(o.Copy).ofKind(Description).upTo(o.At).last()) }
	keepFrom := func(base Object) {
		keepSnapshot(base)
		keep(s.Of(base.Copy).where(func(o Object) bool { return o.At.After(base.At) })...)
	}
	snapshots, oldest := s.ofKind(Snapshot), now.Add(-r.Continuous)

	keep(s.where(func(o Object) bool { return o.Kind == Claim || o.Kind == Deletion })...)
	keep(s.LastDescription())
	for _, base := range []Object{snapshots.last(), snapshots.upTo(s.Deleted()).last(), snapshots.upTo(oldest).last()} {
		if base.Kind != "" {
			keepFrom(base)
		}
	}
	for _, o := range s.where(func(o Object) bool { return o.At.After(oldest) }) {
		keep(o)
		if o.Kind == Snapshot {
			keepSnapshot(o)
		}
	}
	for period, keptFor := range map[time.Duration]time.Duration{day: r.Daily, 7 * day: r.Weekly} {
		for _, snapshot := range lastOfEach(period, snapshots) {
			if now.Sub(snapshot.At) <= keptFor {
				keepSnapshot(snapshot)
			}
		}
	}
	return needed
}

// lastOfEach takes snapshots that are sorted by age. Time's zero is a Monday at midnight UTC, so weeks begin then.
func lastOfEach(period time.Duration, snapshots Series) map[int64]Object {
	last := map[int64]Object{}
	for _, o := range snapshots {
		last[o.At.Truncate(period).Unix()] = o
	}
	return last
}
