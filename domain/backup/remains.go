package backup

import (
	"cmp"
	"time"

	"github.com/espalier-project/espalier/domain/seed"
)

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

// isOnRecord is true if the Record is that of these remains, and so goes with them.
func (f Remains) isOnRecord() bool { return !f.Lives && !f.isLeftBehind() }

// Offered returns the Record that shows the remains to their Project. Seeds may share a store, so the one on record
// stays.
func (f Remains) Offered(on seed.Name, manifest string, expires time.Time) Record {
	r := f.Record.Showing(f.Series, cmp.Or(f.Record.Seed, on))
	r.Manifest, r.Expires = manifest, expires
	return r
}

// AfterRemoval returns the Record once the series is gone, and whether that is still needed. While another store has
// a series that the Shoot has left behind, a Record without moments keeps that from passing for its last backup.
func (f Remains) AfterRemoval() (r Record, needed bool) {
	if len(f.Series.ofKind(Claim)) == 0 { // Its removal was cut short, after the Record had been changed.
		return f.Record, f.Record.Stored != ""
	}
	r = f.Record.without(f.Series)
	if f.isOnRecord() {
		r.Spans, r.Manifest = nil, ""
		for i := range r.Earlier {
			r.Earlier[i].Spans = nil
		}
	}
	return r, f.Lives || len(r.Spans)+len(r.Earlier) > 0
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
	offered := f.isOnRecord() && f.InProject && f.Series.HasSnapshot()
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
