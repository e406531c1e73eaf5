package machine

import (
	"sync"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// A Worker's status reports passes that have been failing for this long.
const reportFailureAfter = 10 * time.Second

// Failures remembers the objects whose passes keep failing. The zero value is ready, and safe for concurrent use.
type Failures struct {
	mu sync.Mutex
	of map[object.Ref]failure
}

type failure struct {
	since, latest time.Time
	cause         string
}

func (f failure) lastsAt(now time.Time) bool {
	return !f.since.IsZero() && now.Sub(f.since) >= reportFailureAfter
}

// Note takes the outcome of a pass. It returns whether a failure has begun to last, or a lasting one has ended.
func (f *Failures) Note(about object.Ref, err error, now time.Time) (changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	known, failing := f.of[about]
	if err == nil {
		delete(f.of, about)
		return known.lastsAt(now)
	}
	if !failing {
		known.since = now
	}
	changed = known.lastsAt(now) && !known.lastsAt(known.latest)
	known.latest = now
	// The cause stays as it is once it is reported. A new wording for each pass would be a write, and bring the next.
	if !known.lastsAt(now) {
		known.cause = err.Error()
	}
	if f.of == nil {
		f.of = map[object.Ref]failure{}
	}
	f.of[about] = known
	return changed
}

// Of returns the cause of an object's lasting failure, or "".
func (f *Failures) Of(about object.Ref, now time.Time) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.of[about]; known.lastsAt(now) {
		return known.cause
	}
	return ""
}

// Oldest returns the lasting failure that began first. The cause is "" if there is none.
func (f *Failures) Oldest(now time.Time) (about object.Ref, cause string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	oldest := now
	for ref, known := range f.of {
		if known.lastsAt(now) && known.since.Before(oldest) {
			about, cause, oldest = ref, known.cause, known.since
		}
	}
	return about, cause
}
