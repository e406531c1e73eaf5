package backup

import (
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Record is what the garden knows about one Shoot's backups: its ShootBackup. Users learn from it what they can
// restore, and Seeds where to find that. It outlives the Shoot. One that is not stored has only its Owner.
type Record struct {
	Owner
	// Stored is its Revision in the garden.
	Stored object.Revision

	// Seed is the one whose store has the newest backup. Copy has written that, up to LastRevision at least.
	Seed         seed.Name
	Copy         Copy
	LastRevision int64
	Spans        []Span
	// Earlier has what is left in the stores of Seeds that the Shoot has moved away from, oldest first.
	Earlier []Stay
	// HandedOver is true once that copy has stopped for a move, and the store has all its writes.
	HandedOver bool
	// Made is the last copy that a restore or a move has made. It is on record before it serves, also if it never
	// reaches a store, so that the next one gets a higher epoch.
	Made Copy

	// Manifest is the JSON of a Shoot that is no longer in the garden.
	Manifest string
	// Deleted is when its deletion began, and Expires when its backups are removed.
	Deleted, Expires time.Time

	Answer  Answer
	Arrival Arrival
}

// Stay is a Shoot's time on a Seed with another store than its present one's.
type Stay struct {
	Seed seed.Name
	// Epoch is that of its last copy there.
	Epoch int
	Spans []Span
}

// Supersedes reports whether a copy must give way to one that is on record.
func (r Record) Supersedes(c Copy) bool { return r.Copy.Supersedes(c) || r.Made.Supersedes(c) }

// Lacks is true for a copy that is newer than all on record.
func (r Record) Lacks(c Copy) bool { return c.Epoch > max(r.Copy.Epoch, r.Made.Epoch) }

// AllSpans returns the spans in all stores, oldest first.
func (r Record) AllSpans() []Span {
	all := slices.Clone(r.Spans)
	for _, stay := range r.Earlier {
		all = append(all, stay.Spans...)
	}
	slices.SortFunc(all, func(a, b Span) int { return a.From.Compare(b.From) })
	return all
}

// SeedWith returns the Seed whose store has a moment, or for the zero time the latest.
func (r Record) SeedWith(moment time.Time) seed.Name {
	found, _ := r.spanOf(moment)
	return found
}

// spanOf returns the Seed and the beginning of the last span that has begun by a moment, or the zero time if none has.
func (r Record) spanOf(moment time.Time) (on seed.Name, began time.Time) {
	on = r.Seed
	if moment.IsZero() && len(r.Spans) > 0 {
		return on, r.Spans[len(r.Spans)-1].From
	}
	for _, stay := range append(slices.Clone(r.Earlier), Stay{Seed: r.Seed, Spans: r.Spans}) {
		for _, span := range stay.Spans {
			if !span.From.After(moment) && span.From.After(began) {
				on, began = stay.Seed, span.From
			}
		}
	}
	return on, began
}

// Nearest returns the moment whose data a restore gives. That is an earlier one if nothing is on record for the moment
// itself: the cluster was stopped, idle or deleted by then, or its changes are no longer kept.
func (r Record) Nearest(moment time.Time) time.Time {
	if !r.Deleted.IsZero() && moment.After(r.Deleted) {
		return r.Deleted
	}
	spans := r.AllSpans()
	for i := 1; i < len(spans); i++ {
		if moment.After(spans[i-1].To) && moment.Before(spans[i].From) && !r.endsAStay(spans[i-1]) {
			return spans[i-1].To
		}
	}
	return moment
}

// endsAStay is true for a span that may go on in its store, because a Seed that is lost does not put its end on record.
func (r Record) endsAStay(span Span) bool {
	return slices.ContainsFunc(r.Earlier, func(stay Stay) bool {
		return len(stay.Spans) > 0 && stay.Spans[len(stay.Spans)-1] == span
	})
}

// Answer is the result of the last Task.
type Answer struct {
	ID, Message string
	Failed      bool
}

// Arrival is what the Seed to which a Shoot is to move says about that.
type Arrival struct {
	Seed seed.Name
	// Generation is the Shoot's.
	Generation int64
	// Obstacle is empty if the Seed can take the Shoot.
	Obstacle string
}

// Showing returns the record of a series in a Seed's store. The series of an earlier copy changes nothing.
func (r Record) Showing(s Series, on seed.Name) Record {
	if len(r.Spans) > 0 && r.Copy.Supersedes(s.LastCopy()) {
		return r
	}
	if !r.knowsALaterEndThan(s) {
		earlier := append(slices.Clone(r.Earlier), Stay{Seed: r.Seed, Epoch: r.Copy.Epoch, Spans: r.Spans})
		r.Earlier = slices.DeleteFunc(earlier, func(stay Stay) bool {
			return len(stay.Spans) == 0 || stay.Seed == on || len(s.Of(Copy{Epoch: stay.Epoch})) > 0
		})
		r.HandedOver = r.HandedOver && r.Copy == s.LastCopy() && r.LastRevision == s.LastRevision()
		r.Seed, r.Copy, r.LastRevision, r.Spans = on, s.LastCopy(), s.LastRevision(), s.Spans()
	}
	r.Deleted = s.Deleted()
	r.Manifest, r.Expires = "", time.Time{}
	return r
}

// knowsALaterEndThan is true for a series that was listed before the record was written, or has lost its end since.
func (r Record) knowsALaterEndThan(s Series) bool {
	isShorter := r.Copy == s.LastCopy() && s.LastRevision() < r.LastRevision
	return isShorter && len(r.Spans) > 0 && !s.end().After(r.Spans[len(r.Spans)-1].To)
}

// without returns the record once a series that the Shoot has left behind is removed.
func (r Record) without(s Series) Record {
	isIt := func(stay Stay) bool { return stay.Epoch == s.LastCopy().Epoch }
	r.Earlier = slices.DeleteFunc(slices.Clone(r.Earlier), isIt)
	return r
}

// Plan is Series.Plan, but also finds what the series itself cannot show: that it lacks its end, or a whole span.
// Either would give the data of an earlier moment.
func (r Record) Plan(s Series, moment time.Time) (Plan, error) {
	on, began := r.spanOf(moment)
	isInSpan := func(o Object) bool { return !o.At.Before(began) }
	if !began.IsZero() && !slices.ContainsFunc(s.ofKind(Snapshot).upTo(moment), isInSpan) {
		const format = "the store lacks the snapshot of %s, which Seed %q has taken; " +
			"that Seed and its Secret must exist, with the store that it had then"
		return Plan{}, Unusable(format, FormatTime(began), on)
	}
	plan, err := s.Plan(moment)
	if last := s.LastRevision(); err == nil && moment.IsZero() && last < r.LastRevision {
		const format = "the backup has a gap: it ends at revision %d, but has reached %d; " +
			"the last moment before the gap is %s"
		return Plan{}, Unusable(format, last, r.LastRevision, FormatTime(s.end()))
	}
	return plan, err
}

// FirstRevision returns the revision from which a restored etcd counts. It must be above any that a client has seen,
// also of writes that never reached the store. No etcd writes a million times a second, so the clock gives that.
// If the clock is wrong, the series has the last revision, or the record does if the Shoot has gone on elsewhere.
func (r Record) FirstRevision(s Series, now time.Time) int64 {
	const marginForAWrongClock = 1_000_000
	return max(now.UnixMicro(), max(s.LastRevision(), r.LastRevision)+marginForAWrongClock)
}
