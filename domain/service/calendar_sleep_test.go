package service_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// sleepStory has a running Shoot that sleeps after half an hour, on a host that takes requests for it.
type sleepStory struct {
	*shootStory
	ports.ControlPlanes
	lastUse time.Time
	awaits  bool
}

func newSleepStory(t *testing.T) *sleepStory {
	s := &sleepStory{shootStory: runningShoot(t)}
	s.ControlPlanes, s.lastUse = s.site, s.Now()
	s.edit(func(stored *fake.Shoot) { stored.Hibernation.SleepAfter = 30 * time.Minute })
	return s
}

func (s *sleepStory) Site(name seed.Name) (ports.Site, bool) {
	site, served := s.Garden.Site(name)
	site.ControlPlanes = s
	return site, served
}

func (s *sleepStory) LastUse(context.Context, shoot.ControlPlaneID) (time.Time, error) {
	return s.lastUse, nil
}

func (s *sleepStory) AwaitRequests(_ context.Context, _ shoot.ControlPlaneID, awaits bool) error {
	s.awaits = awaits
	return nil
}

// sleepsAfter runs the controllers for a time, and reports whether the control plane has stopped.
func (s *sleepStory) sleepsAfter(span time.Duration) bool {
	s.t.Helper()
	calendar := s.calendar()
	calendar.Sites = s
	passes := []fake.Pass{fake.Over(demo, calendar.Hibernate), fake.Over(demo, s.shoots.Reconcile)}
	require.NoError(s.t, s.Run(s.t.Context(), span, passes...))
	return !s.plane(s.Shoot(demo).ControlPlaneID()).Running
}

func (s *sleepStory) request() {
	s.Advance(time.Second)
	s.lastUse = s.Now()
}

func TestAnIdleShootSleepsAndARequestWakesIt(t *testing.T) {
	s := newSleepStory(t)
	require.False(t, s.sleepsAfter(29*time.Minute))
	s.request()
	require.False(t, s.sleepsAfter(30*time.Minute-time.Second))
	require.True(t, s.sleepsAfter(time.Second))
	require.True(t, s.sleepsAfter(day))
	assert.True(t, s.awaits)

	s.request()

	assert.False(t, s.sleepsAfter(0))
	assert.True(t, s.awaits, "the request is held until the API server takes it")
	assert.Zero(t, s.Shoot(demo).Hibernation.AsleepSince)
	assert.Subset(t, events(s.Garden), []string{"Normal Hibernated", "Normal WokenUp"})
	assert.True(t, s.sleepsAfter(30*time.Minute))
}

func TestAShootThatAPersonHibernatedStaysAsleep(t *testing.T) {
	s := newSleepStory(t)
	require.True(t, s.sleepsAfter(time.Hour))
	s.edit(wake)
	s.edit(hibernate)
	require.True(t, s.sleepsAfter(0))

	s.request()

	assert.True(t, s.sleepsAfter(time.Minute))
	assert.False(t, s.awaits)
}

func TestAScheduleTakesOverAShootThatSleepsAlready(t *testing.T) {
	s := newSleepStory(t)
	s.edit(func(stored *fake.Shoot) {
		stored.Hibernation.Alarms = []shoot.Alarm{{Hibernate: true, Cron: "0 2 * * *"}, {Cron: "0 4 * * *"}}
	})
	require.True(t, s.sleepsAfter(3*time.Hour))

	s.request()

	assert.True(t, s.sleepsAfter(time.Minute))
	assert.False(t, s.awaits)
	assert.False(t, s.sleepsAfter(time.Hour+20*time.Minute), "the time since the schedule woke it counts")
	assert.True(t, s.sleepsAfter(10*time.Minute))
}

func TestAShootStaysAwakeWhileItsUseIsUnknownOrItIsInTrouble(t *testing.T) {
	for name, prepare := range map[string]func(*sleepStory){
		"unknown use": func(s *sleepStory) { s.lastUse = time.Time{} },
		"a Seed":      func(s *sleepStory) { s.edit(func(stored *fake.Shoot) { stored.UseAsSeed = "true" }) },
		"failed": func(s *sleepStory) {
			s.edit(func(stored *fake.Shoot) { stored.KubernetesVersion = "2.0.0" })
		},
	} {
		s := newSleepStory(t)
		prepare(s)
		assert.False(t, s.sleepsAfter(2*time.Hour), name)
		assert.False(t, s.Shoot(demo).Hibernation.Enabled, name)
	}
}
