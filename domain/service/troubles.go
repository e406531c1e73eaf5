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

// A write that hangs must leave time to put the report somewhere else.
const reportTimeout = 4 * time.Second

// Troubles reports on an object that the passes of some controller keep failing for it. Whoever
// runs the controllers tells it how each pass has ended, so no service has to. It remembers only
// what fails: a pass that succeeds costs a look into a map.
type Troubles struct {
	Troubles ports.Troubles
	Events   ports.Events
	Clock    ports.Clock
	// Wake brings a call of Reconcile. It must not block.
	Wake func(object.TroubleKey)

	mu       sync.Mutex
	concerns map[object.TroubleKey]*concern
	// subjects has the object of each piece of work that fails.
	subjects map[work]object.Ref
}

// work is one key of one controller.
type work struct{ controller, item string }

// concern is what is known of one report, or of failures that may lead to one.
type concern struct {
	failures map[string]trouble.Failure
	// reported is true if a report may stand.
	reported  bool
	inherited time.Time
	inEvent   object.Trouble
}

// Observe takes the end of a pass. The item tells a controller's keys apart, of which several may be
// about one object. After a failure, it returns the longest that the next pass may wait.
func (s *Troubles) Observe(key object.TroubleKey, item string, began time.Time, err error) (retry time.Duration) {
	if errors.Is(err, context.Canceled) { // A shutdown says nothing either way.
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	piece := work{key.Source, item}
	if before, failing := s.subjects[piece]; failing && before != key.About {
		s.succeed(object.TroubleKey{About: before, Source: key.Source}, item)
	}
	if err == nil {
		s.succeed(key, item)
		return 0
	}
	now, c := s.Clock.Now(), s.concern(key)
	c.failures[item] = c.failures[item].Add(trouble.Pass{
		Controller: key.Source, Began: began, Ended: now, Err: err, LostRace: errors.Is(err, ports.ErrConflict),
	})
	s.subjects[piece] = key.About
	if c.failures[item].Lasting {
		c.reported = true
		s.Wake(key)
	}
	return c.failures[item].Retry(now)
}

// Report is for trouble that no pass is about. It is reported at once, in the words of the cause.
// A nil cause takes the report back, also one from before a restart.
func (s *Troubles) Report(key object.TroubleKey, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.concern(key)
	c.reported = true
	if cause == nil {
		s.succeed(key, "")
		return
	}
	since := cmp.Or(c.failures[""].Since, s.Clock.Now())
	c.failures[""] = trouble.Failure{Since: since, Message: cause.Error(), Lasting: true}
	s.Wake(key)
}

func (s *Troubles) succeed(key object.TroubleKey, item string) {
	delete(s.subjects, work{key.Source, item})
	c := s.concerns[key]
	if c == nil {
		return
	}
	delete(c.failures, item)
	c.inherited = time.Time{}
	if c.reported {
		s.Wake(key)
	} else if len(c.failures) == 0 {
		delete(s.concerns, key)
	}
}

func (s *Troubles) concern(key object.TroubleKey) *concern {
	if s.concerns == nil {
		s.concerns, s.subjects = map[object.TroubleKey]*concern{}, map[work]object.Ref{}
	}
	if s.concerns[key] == nil {
		s.concerns[key] = &concern{failures: map[string]trouble.Failure{}}
	}
	return s.concerns[key]
}

// Recall takes over the reports that an earlier process has left. The controllers come with the kinds
// that they work on. Those of a Seed come with its name, and leave other Seeds' objects alone.
func (s *Troubles) Recall(ctx context.Context, on seed.Name, controllers map[string][]object.Kind) error {
	found, err := s.Troubles.InEvents(ctx, "")
	kinds := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(controllers))...)))
	for _, kind := range slices.Compact(kinds) {
		if trouble.HasConditions(kind) {
			inStatus, failure := s.Troubles.InStatus(ctx, kind, "")
			found, err = append(found, inStatus...), errors.Join(err, failure)
		}
	}
	for _, report := range found {
		ours := slices.Contains(controllers[report.Source], report.About.Kind)
		if ours && on != "" {
			subject, failure := s.Troubles.Subject(ctx, report.About)
			ours, err = subject.Seed == on, errors.Join(err, failure)
		}
		s.inherit(report, ours)
	}
	return err
}

// inherit also remembers an Event that is not ours yet, since Report may be called for it.
func (s *Troubles) inherit(report object.Trouble, ours bool) {
	if !ours && !report.InEvent {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.concern(report.TroubleKey)
	if report.InEvent && c.inEvent.UID == "" {
		c.inEvent = report
	}
	if ours {
		c.reported, c.inherited = true, s.Clock.Now()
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
	c := s.concern(key)
	oldestFirst := func(a, b trouble.Failure) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Message, b.Message))
	}
	return trouble.Facts{
		Key:       key,
		Object:    subject.Meta,
		InStatus:  object.First(subject.InStatus, func(t object.Trouble) bool { return t.Source == key.Source }),
		InEvent:   c.inEvent,
		Failures:  slices.SortedFunc(maps.Values(c.failures), oldestFirst),
		Inherited: c.inherited,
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

// rememberEvent spares a watch on all Events.
func (s *Troubles) rememberEvent(change trouble.Change, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.concern(change.Trouble.TroubleKey)
	c.inEvent = change.Trouble
	switch {
	case err != nil: // Only the answer may have been lost. So it is to be written again, or else removed.
		c.inEvent.Updated = time.Time{}
	case change.Remove:
		c.inEvent = object.Trouble{}
	}
}

func (s *Troubles) forget(key object.TroubleKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.concerns[key]; c != nil && len(c.failures) == 0 && c.inEvent.UID == "" {
		delete(s.concerns, key)
	}
}
