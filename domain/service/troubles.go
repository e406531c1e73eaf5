package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/espalier-project/espalier/domain/internal/trouble"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// SlowPass is how long a pass may run before Troubles should be told of it as a failure.
const SlowPass = trouble.Patience

// reportTimeout limits each write, so that one that hangs leaves time to put the report into an Event.
const reportTimeout = 4 * time.Second

// Troubles reports on an object that the passes of some controller keep failing for it. Whoever
// runs the controllers tells it how each pass has ended, so no service has to. It remembers only
// what fails: a pass that succeeds costs a look into a map.
type Troubles struct {
	Troubles ports.Troubles
	Events   ports.Events
	Clock    ports.Clock
	// Wake queues a call of Reconcile. It must not block.
	Wake func(object.TroubleKey)

	mu      sync.Mutex
	records map[object.TroubleKey]*troubleRecord
	// subjects has, for each item that fails, the object that the failure is reported on.
	subjects map[workItem]object.Ref
}

// workItem is one key in the queue of one controller.
type workItem struct{ controller, item string }

// troubleRecord is what this process knows of one report, or of failures that may lead to one.
type troubleRecord struct {
	// failures are keyed by item.
	failures map[string]trouble.Failure
	// reported is true if a report may exist.
	reported bool
	// inherited is when the report was taken over from an earlier process. It is zero once a pass has succeeded.
	inherited time.Time
	// inEvent is the report that an Event carries, if any.
	inEvent object.Trouble
}

// Observe is told how a pass has ended. The item names the controller's key, since several keys may be
// about one object. After a failure, Observe returns the longest that the next pass may wait.
func (s *Troubles) Observe(key object.TroubleKey, item string, began time.Time, err error) (retry time.Duration) {
	if errors.Is(err, context.Canceled) { // A pass that a shutdown has cut short has neither failed nor succeeded.
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	work := workItem{key.Source, item}
	if before, failing := s.subjects[work]; failing && before != key.About {
		s.clearFailure(object.TroubleKey{About: before, Source: key.Source}, item)
	}
	if err == nil {
		s.clearFailure(key, item)
		return 0
	}
	now := s.Clock.Now()
	r := s.record(key)
	r.failures[item] = r.failures[item].Add(trouble.Pass{
		Controller: key.Source, Began: began, Ended: now, Err: err, LostRace: errors.Is(err, ports.ErrConflict),
	})
	s.subjects[work] = key.About
	if r.failures[item].Lasting {
		r.reported = true
		s.Wake(key)
	}
	return r.failures[item].Retry(now)
}

// Report is for trouble that does not come from a pass. It is reported at once, in the words of the cause.
// A nil cause takes the report back, also one from before a restart.
func (s *Troubles) Report(key object.TroubleKey, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.record(key)
	r.reported = true
	if cause == nil {
		s.clearFailure(key, "")
		return
	}
	since := cmp.Or(r.failures[""].Since, s.Clock.Now())
	r.failures[""] = trouble.Failure{Since: since, Message: cause.Error(), Lasting: true}
	s.Wake(key)
}

func (s *Troubles) clearFailure(key object.TroubleKey, item string) {
	delete(s.subjects, workItem{key.Source, item})
	r := s.records[key]
	if r == nil {
		return
	}
	delete(r.failures, item)
	r.inherited = time.Time{}
	if r.reported {
		s.Wake(key)
	} else if len(r.failures) == 0 {
		delete(s.records, key)
	}
}

// record returns the key's record, and creates it if it is missing. The caller holds the lock.
func (s *Troubles) record(key object.TroubleKey) *troubleRecord {
	if s.records == nil {
		s.records = map[object.TroubleKey]*troubleRecord{}
		s.subjects = map[workItem]object.Ref{}
	}
	if s.records[key] == nil {
		s.records[key] = &troubleRecord{failures: map[string]trouble.Failure{}}
	}
	return s.records[key]
}

// Recall takes over the reports that an earlier process has left. The map has the kinds that each controller works
// on. For the controllers of a Seed, on is that Seed's name, and reports on other Seeds' objects are left alone.
func (s *Troubles) Recall(ctx context.Context, on seed.Name, controllers map[string][]object.Kind) error {
	found, err := s.Troubles.InEvents(ctx, "")
	kinds := slices.Concat(slices.Collect(maps.Values(controllers))...)
	slices.Sort(kinds)
	for _, kind := range slices.Compact(kinds) {
		if trouble.HasConditions(kind) {
			inStatus, failure := s.Troubles.InStatus(ctx, kind, "")
			found = append(found, inStatus...)
			err = errors.Join(err, failure)
		}
	}
	for _, report := range found {
		ours := slices.Contains(controllers[report.Source], report.About.Kind)
		if ours && on != "" {
			subject, failure := s.Troubles.Subject(ctx, report.About)
			ours = subject.Seed == on
			err = errors.Join(err, failure)
		}
		s.inherit(report, ours)
	}
	return err
}

// inherit takes over a report that is ours. It remembers a report in an Event even if it is not ours,
// because a later call of Report with its key has to find that Event.
func (s *Troubles) inherit(report object.Trouble, ours bool) {
	if !ours && !report.InEvent {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.record(report.TroubleKey)
	if report.InEvent && r.inEvent.UID == "" {
		r.inEvent = report
	}
	if ours {
		r.reported = true
		r.inherited = s.Clock.Now()
		s.Wake(report.TroubleKey)
	}
}

// Reconcile writes one report, or takes it back.
func (s *Troubles) Reconcile(ctx context.Context, key object.TroubleKey) (time.Duration, error) {
	subject, err := s.Troubles.Subject(ctx, key.About)
	if err != nil {
		return 0, err
	}
	facts := s.facts(key, subject)
	again, err := carryOut(ctx, trouble.Decide(facts, s.Clock.Now()), s.apply, s.Events)
	switch {
	case err == nil && again == 0:
		s.forget(key)
	case err != nil && facts.Lasting().Lasting:
		s.reportElsewhere(ctx, facts)
	}
	return again, err
}

// reportElsewhere is for when the report's own write is refused, often by whatever makes the passes fail.
func (s *Troubles) reportElsewhere(ctx context.Context, facts trouble.Facts) {
	if _, err := carryOut(ctx, trouble.ReportInEvent(facts, s.Clock.Now()), s.apply, s.Events); err != nil {
		s.Events.Record(facts.Warning())
	}
}

func (s *Troubles) facts(key object.TroubleKey, subject ports.TroubleSubject) trouble.Facts {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.record(key)
	oldestFirst := func(a, b trouble.Failure) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Message, b.Message))
	}
	return trouble.Facts{
		Key:       key,
		Object:    subject.Meta,
		InStatus:  object.First(subject.InStatus, func(t object.Trouble) bool { return t.Source == key.Source }),
		InEvent:   r.inEvent,
		Failures:  slices.SortedFunc(maps.Values(r.failures), oldestFirst),
		Inherited: r.inherited,
	}
}

func (s *Troubles) apply(ctx context.Context, change trouble.Change) error {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	write := s.Troubles.Put
	if change.Remove {
		write = s.Troubles.Remove
	}
	err := write(ctx, change.Trouble)
	if change.Trouble.InEvent {
		s.rememberEvent(change, err)
	}
	return err
}

// rememberEvent keeps what was written to an Event, so that no watch on all Events is needed.
func (s *Troubles) rememberEvent(change trouble.Change, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.record(change.Trouble.TroubleKey)
	r.inEvent = change.Trouble
	switch {
	case err != nil: // The write may have happened all the same. A zero time has it repeated, or the Event removed.
		r.inEvent.Updated = time.Time{}
	case change.Remove:
		r.inEvent = object.Trouble{}
	}
}

func (s *Troubles) forget(key object.TroubleKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.records[key]
	if r != nil && len(r.failures) == 0 && r.inEvent.UID == "" {
		delete(s.records, key)
	}
}
