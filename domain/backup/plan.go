package backup

import (
	"cmp"
	"slices"
	"time"
)

// Plan is the objects from which one moment is restored.
type Plan struct {
	Snapshot Object
	// Changes follow the snapshot without a gap. The last one may reach beyond Until.
	Changes []Object
	// Until is the time after which writes are left out. It is zero if none are.
	Until time.Time
	// Description is the one that was in effect at that moment.
	Description Object
}

// Last returns the newest of the plan's snapshot and changes.
func (p Plan) Last() Object { return append(Series{p.Snapshot}, p.Changes...).last() }

// Size is the total size of the snapshot and the changes.
func (p Plan) Size() int64 {
	size := p.Snapshot.Size
	for _, o := range p.Changes {
		size += o.Size
	}
	return size
}

// Equal reports whether two plans restore the same.
func (p Plan) Equal(other Plan) bool {
	return p.Snapshot == other.Snapshot && slices.Equal(p.Changes, other.Changes) && p.Until.Equal(other.Until) &&
		p.Description == other.Description
}

// Plan returns what restores a moment. The zero time asks for the latest, which for a deleted Shoot is the one before
// its deletion began. An error is an UnusableError.
func (s Series) Plan(moment time.Time) (Plan, error) {
	if moment.IsZero() {
		moment = s.Deleted()
	}
	snapshots := s.ofKind(Snapshot)
	base := snapshots.upTo(moment).last()
	switch {
	case len(snapshots) == 0:
		return Plan{}, ErrNoSnapshot
	case base.Kind == "":
		return Plan{}, Unusable("its backups begin at %s", FormatTime(snapshots[0].At))
	}
	p, afterGap := s.follow(base, moment)
	if afterGap.Kind != "" {
		const format = "the backup has a gap: revisions %d to %d are missing, or are no longer kept; " +
			"the last moment before the gap is %s"
		return Plan{}, Unusable(format, p.Last().To+1, afterGap.From, FormatTime(p.Last().At))
	}
	p.Description = s.Of(base.Copy).ofKind(Description).upTo(moment).last()
	if p.Description.Kind == "" {
		return Plan{}, Unusable("the backup has a gap: the description with its keys is missing")
	}
	return p, nil
}

// DescriptionsAround returns the Descriptions before and after a plan's own. Writes that were recorded late may have
// been encrypted with keys that only one of these has.
func (s Series) DescriptionsAround(p Plan) []Object {
	all := s.Of(p.Description.Copy).ofKind(Description)
	i := slices.Index(all, p.Description)
	if i < 0 {
		return nil
	}
	return slices.Concat(all[max(i-1, 0):i], all[i+1:min(i+2, len(all))])
}

// follow collects the changes after a snapshot, up to a moment. If some are missing, it also returns the object that
// comes after those.
func (s Series) follow(base Object, until time.Time) (p Plan, afterGap Object) {
	p = Plan{Snapshot: base, Until: until}
	later := s.where(func(o Object) bool {
		return (o.Kind == Snapshot || o.Kind == Changes) && o.sharesHistoryWith(base) && o.To > base.To
	})
	slices.SortStableFunc(later, func(a, b Object) int { return cmp.Compare(a.From, b.From) })
	reached := base
	for _, o := range later {
		switch {
		case !until.IsZero() && !reached.At.Before(until):
			return p, Object{}
		case o.From > reached.To:
			return p, o
		case o.To > reached.To:
			p.Changes, reached = append(p.Changes, o), o
		}
	}
	return p, Object{}
}

// Continuation returns the plan for the end of a copy's newest history, to which it can add if its etcd still has the
// revisions since. It returns false if the copy must begin a new history.
func (s Series) Continuation(c Copy) (Plan, bool) {
	base := s.Of(c).ofKind(Snapshot).last()
	p, afterGap := s.follow(base, time.Time{})
	return p, base.Kind != "" && afterGap.Kind == ""
}

// Span is a time of which every moment can be restored. For a single snapshot, From and To are equal.
type Span struct{ From, To time.Time }

// Spans returns all that can be restored, oldest first. A moment between two histories gives the end of the earlier.
func (s Series) Spans() []Span {
	var spans []Span
	var reached Object
	for _, snapshot := range s.ofKind(Snapshot) {
		if len(spans) > 0 && snapshot.sharesHistoryWith(reached) && snapshot.To <= reached.To {
			continue
		}
		p, _ := s.follow(snapshot, time.Time{})
		reached = p.Last()
		spans = append(spans, Span{From: snapshot.At, To: reached.At})
	}
	return spans
}
