package service_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// troubleStory has Shoot demo, for which a controller named "tested" makes passes.
type troubleStory struct {
	*shootStory
	key      object.TroubleKey
	stored   ports.Troubles
	troubles *service.Troubles
	// due has when each report is to be looked at.
	due map[object.TroubleKey]time.Time
}

func newTroubleStory(t *testing.T) *troubleStory {
	key := object.TroubleKey{About: ref(object.Shoot, demo), Source: "tested"}
	s := &troubleStory{shootStory: runningShoot(t), key: key}
	s.stored = fake.NewTroubles(s.Garden)
	s.restartOn("local")
	return s
}

func (s *troubleStory) restartOn(on seed.Name) {
	s.due = map[object.TroubleKey]time.Time{}
	s.troubles = &service.Troubles{
		Troubles: s.stored,
		Events:   s,
		Clock:    s,
		Wake:     func(key object.TroubleKey) { s.due[key] = s.Now() },
	}
	require.NoError(s.t, s.troubles.Recall(s.t.Context(), on, map[string][]object.Kind{"tested": {s.key.About.Kind}}))
}

func (s *troubleStory) aboutABinding() {
	s.key.About = ref(object.SecretBinding, inDev("keys"))
	s.PutBinding(binding.Binding{Kind: object.SecretBinding, Meta: meta(inDev("keys"))})
}

// wait lets time pass, and reconciles each report when it is due.
func (s *troubleStory) wait(span time.Duration) {
	for end := s.Now().Add(span); ; s.Advance(time.Second) {
		for key, at := range s.due {
			if at.After(s.Now()) {
				continue
			}
			delete(s.due, key)
			if again, err := s.troubles.Reconcile(s.t.Context(), key); err != nil || again > 0 {
				s.due[key] = s.Now().Add(again)
			}
		}
		if !s.Now().Before(end) {
			return
		}
	}
}

func (s *troubleStory) pass(err error) (retry time.Duration) {
	retry = s.troubles.Observe(s.key, "demo", s.Now(), err)
	s.wait(0)
	return retry
}

// failFor makes failing passes for a span of time, each as late as the retry allows.
func (s *troubleStory) failFor(span time.Duration, err error) {
	for end := s.Now().Add(span); s.Now().Before(end); {
		s.wait(s.pass(err))
	}
}

// reports returns "status: message" or "event: message" for each.
func (s *troubleStory) reports() []string {
	subject, err := s.stored.Subject(s.t.Context(), s.key.About)
	require.NoError(s.t, err)
	inEvents, err := s.stored.InEvents(s.t.Context(), "")
	require.NoError(s.t, err)
	var all []string
	for _, report := range subject.InStatus {
		all = append(all, "status: "+report.Message)
	}
	for _, report := range inEvents {
		all = append(all, "event: "+report.Message)
	}
	return all
}

const brokenReport = "Controller tested keeps failing: the API is broken"

func TestALastingFailureIsReportedUntilAPassSucceeds(t *testing.T) {
	for _, cause := range []error{errBroken, ports.ErrConflict} {
		s := newTroubleStory(t)
		began, earlier := s.Now(), len(s.Events())

		s.failFor(25*time.Second, cause)

		require.Equal(t, []string{"status: Controller tested keeps failing: " + cause.Error()}, s.reports())
		condition := object.Find(s.Shoot(demo).Health.Conditions, "healthy.espalier.dev/tested")
		assert.Equal(t, object.False, condition.Status)
		assert.Equal(t, began, condition.Transitioned)
		writes := s.Writes()
		s.failFor(time.Hour, cause)
		assert.Equal(t, writes, s.Writes(), "it is written once")

		s.pass(nil)

		assert.Empty(t, s.reports())
		assert.Equal(t, []string{"Warning KeepsFailing", "Normal Recovered"}, events(s.Garden)[earlier:])
	}
}

func TestPassingFailuresAndLostRacesAreNotReported(t *testing.T) {
	s := newTroubleStory(t)
	writes := s.Writes()
	for range 100 {
		s.failFor(9*time.Second, errBroken)
		s.pass(nil)
		s.failFor(19*time.Second, ports.ErrConflict)
		s.pass(nil)
	}
	s.pass(ports.ErrConflict)
	s.Advance(time.Hour) // The machine sleeps between two lost races.
	s.pass(ports.ErrConflict)
	s.pass(context.Canceled)

	assert.Equal(t, writes, s.Writes())
}

func TestASinglePassThatFailsSlowlyIsReported(t *testing.T) {
	s := newTroubleStory(t)
	s.troubles.Observe(s.key, "demo", s.Now().Add(-service.SlowPass), errBroken)
	s.wait(0)
	assert.Equal(t, []string{"status: " + brokenReport}, s.reports())
}

func TestACauseThatKeepsChangingIsRewrittenOnlyNowAndThen(t *testing.T) {
	s := newTroubleStory(t)
	writes := s.Writes()
	for port := range 60 {
		s.pass(fmt.Errorf("port %d is closed", port))
		s.wait(time.Second)
	}
	s.wait(20 * time.Second)
	assert.Equal(t, []string{"status: Controller tested keeps failing: port 59 is closed"}, s.reports())
	assert.Equal(t, 4, s.Writes()-writes)
}

func TestAReportStandsWhileAnyPartOfTheWorkFails(t *testing.T) {
	s := newTroubleStory(t)
	s.failFor(20*time.Second, errBroken)
	s.troubles.Observe(s.key, "another part", s.Now(), nil)
	s.wait(time.Minute)
	require.NotEmpty(t, s.reports())

	s.troubles.Observe(object.TroubleKey{About: ref(object.Seed, local), Source: "tested"}, "demo", s.Now(), nil)
	s.wait(0)
	assert.Empty(t, s.reports(), "the part has succeeded, although it is about another object by now")
}

func TestCareAndTheLifecycleKeepAReport(t *testing.T) {
	s := newTroubleStory(t)
	s.failFor(20*time.Second, errBroken)

	s.Nudge(demo, false)
	require.Equal(t, "Reconcile Succeeded", s.settle())
	settle(t, s.Garden, s.care.Reconcile, demo)
	assert.Equal(t, []string{"status: " + brokenReport}, s.reports())
	assert.Equal(t, shoot.LabelUnhealthy, s.Shoot(demo).Label)

	s.pass(nil)
	settle(t, s.Garden, s.care.Reconcile, demo)
	assert.Equal(t, shoot.LabelHealthy, s.Shoot(demo).Label)
}

func TestAnEventCarriesTheReportOnAKindWithoutStatus(t *testing.T) {
	s := newTroubleStory(t)
	s.aboutABinding()
	s.failFor(2*time.Hour, errBroken)
	require.Equal(t, []string{"event: " + brokenReport}, s.reports())
	standing, err := s.stored.InEvents(t.Context(), namespace)
	require.NoError(t, err)
	assert.WithinDuration(t, s.Now(), standing[0].Updated, 10*time.Minute, "it is renewed before it expires")

	s.Delete(s.key.About)
	s.pass(nil)
	assert.Empty(t, s.reports())
}

func TestAnEventCarriesTheReportWhileTheStatusIsRefused(t *testing.T) {
	s := newTroubleStory(t)
	s.failFor(10*time.Second, errBroken)
	s.FailWrites(errBroken)
	s.pass(errBroken)
	require.Equal(t, []string{"event: " + brokenReport}, s.reports())

	s.wait(time.Second)
	assert.Equal(t, []string{"status: " + brokenReport}, s.reports())
}

func TestAReportWhoseAnswerWasLostIsTakenBack(t *testing.T) {
	s := newTroubleStory(t)
	s.aboutABinding()
	s.failFor(10*time.Second, errBroken)
	s.FailWrites(fake.ErrAnswerLost, errBroken)
	s.pass(errBroken)
	require.NotEmpty(t, s.reports())
	assert.Contains(t, events(s.Garden), "Warning KeepsFailing")

	s.pass(nil)
	assert.Empty(t, s.reports())
}

func TestAReportFromBeforeARestartStandsOnlyWhileItIsTrue(t *testing.T) {
	for _, inEvent := range []bool{false, true} {
		s, on := newTroubleStory(t), seed.Name("local")
		if inEvent {
			s.aboutABinding()
			on = ""
		}
		s.failFor(20*time.Second, errBroken)
		writes := s.Writes()

		s.restartOn(on)
		s.failFor(time.Minute, errBroken)
		assert.Equal(t, writes, s.Writes(), "it still fails")

		s.restartOn("another")
		s.wait(time.Hour)
		assert.NotEmpty(t, s.reports(), "it is not that process's to judge")

		s.restartOn(on)
		s.pass(nil)
		assert.Empty(t, s.reports(), "a pass has succeeded")

		s.failFor(20*time.Second, errBroken)
		s.restartOn(on)
		s.wait(15 * time.Second)
		assert.Empty(t, s.reports(), "there is nothing left to make a pass for")
	}
}

func TestTroubleOutsideAnyPassIsReportedAtOnce(t *testing.T) {
	s := newTroubleStory(t)
	s.key = object.TroubleKey{About: ref(object.Seed, local), Source: "files"}
	s.troubles.Report(s.key, errors.New("a file is missing"))
	s.wait(0)
	s.restartOn("")
	s.wait(time.Minute)
	require.Equal(t, []string{"status: a file is missing"}, s.reports())

	s.troubles.Report(s.key, nil)
	s.wait(0)
	assert.Empty(t, s.reports())
}
