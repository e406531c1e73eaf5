package backup

import (
	"cmp"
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

// AllSpans returns those of all stores, oldest first.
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
	found, began := r.Seed, time.Time{}
	for _, stay := range append(slices.Clone(r.Earlier), Stay{Seed: r.Seed, Spans: r.Spans}) {
		for _, span := range stay.Spans {
			if !span.From.After(moment) && span.From.After(began) {
				found, began = stay.Seed, span.From
			}
		}
	}
	return found
}

// Nearest returns the moment whose data a restore gives. That is an earlier one if nothing is on record for the moment
// itself: the cluster was stopped or idle then, or its changes are no longer kept.
func (r Record) Nearest(moment time.Time) time.Time {
	spans := r.AllSpans()
	for i := 1; i < len(spans); i++ {
		if moment.After(spans[i-1].To) && moment.Before(spans[i].From) {
			return spans[i-1].To
		}
	}
	return moment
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
	if r.Copy.Supersedes(s.LastCopy()) {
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

// Without returns the record once a series that the Shoot has left behind is removed.
func (r Record) Without(s Series) Record {
	r.Earlier = slices.DeleteFunc(slices.Clone(r.Earlier), func(stay Stay) bool { return stay.Epoch == s.LastCopy().Epoch })
	return r
}

// CheckComplete finds that the end of a series is missing, which the series itself cannot show.
func (r Record) CheckComplete(s Series) error {
	if last := s.LastRevision(); s.HasSnapshot() && last < r.LastRevision {
		const format = "the backup has a gap: it ends at revision %d, but has reached %d; ask for an earlier moment"
		return Unusable(format, last, r.LastRevision)
	}
	return nil
}

// Remains is a series in a Seed's store whose Shoot is not on that Seed.
type Remains struct {
	Series Series
	// Lives is true if the Shoot is on another Seed.
	Lives  bool
	Record Record
	// InProject is true if the Shoot's Project still exists.
	InProject bool
}

// isLeftBehind is true if the Shoot has gone on in another store.
func (f Remains) isLeftBehind() bool { return f.Record.Copy.Epoch > f.Series.LastCopy().Epoch }

// IsOnRecord is true if the Record is that of these remains, and so goes with them.
func (f Remains) IsOnRecord() bool { return !f.Lives && !f.isLeftBehind() }

// Offered returns the Record that shows the remains to their Project. Seeds may share a store, so the one on record stays.
func (f Remains) Offered(on seed.Name, manifest string, expires time.Time) Record {
	r := f.Record.Showing(f.Series, cmp.Or(f.Record.Seed, on))
	r.Manifest, r.Expires = manifest, expires
	return r
}

// Disposal is what is to be done with Remains.
type Disposal int

// The disposals.
const (
	// Leave keeps them as they are.
	Leave Disposal = iota
	// Offer keeps them, and shows them to the Project in the Record.
	Offer
	// Mark stores a Deletion in a series that its Shoot has left behind for another store.
	Mark
	// Remove removes the series.
	Remove
)

// Dispose returns what to do with remains, and when they expire. Only a Deletion lets them expire. So the backups of
// a Shoot stay for ever if the garden has merely been restored to a time before it.
func (r Retention) Dispose(f Remains, now time.Time) (d Disposal, expires time.Time) {
	deleted := f.Series.Deleted()
	leftBehind := f.isLeftBehind()
	offered := f.IsOnRecord() && f.InProject && f.Series.HasSnapshot()
	switch {
	case f.Lives && !leftBehind:
		return Leave, time.Time{}
	case f.Lives && now.Sub(f.Series.end()) <= max(r.Continuous, r.Daily, r.Weekly):
		return Leave, time.Time{} // It has moments that are still to be kept.
	case deleted.IsZero() && leftBehind:
		return Mark, time.Time{}
	case deleted.IsZero():
	case !offered:
		expires = deleted.Add(r.Deleted)
	case f.Record.Expires.IsZero(): // The time counts from its announcement.
		return Offer, now.Add(r.Deleted).Truncate(time.Second)
	default:
		expires = f.Record.Expires
	}
	switch {
	case !expires.IsZero() && !now.Before(expires):
		return Remove, expires
	case offered:
		return Offer, expires
	}
	return Leave, expires
}
