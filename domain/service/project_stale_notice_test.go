package service_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/project"
)

func TestADateLeavesTheFullNoticeHoweverLateItIsAnnounced(t *testing.T) {
	for _, downtime := range []time.Duration{15 * day, 89 * day, 90 * day, 400 * day} {
		s := newStaleStory(t)
		s.after(30 * day)

		announced := s.after(downtime)

		assert.Equal(t, s.Now().Add(76*day), announced.AutoDelete, "after %v", downtime)
		assert.Equal(t, announced, s.after(76*day-time.Second), "the date stays")
		assert.False(t, s.deleted())
		s.after(time.Second)
		assert.True(t, s.deleted())
	}
}

func TestTheNoticeIsAtLeastADay(t *testing.T) {
	s := newStaleStory(t)
	s.stale.Policy.GracePeriod = 100 * day
	s.after(30 * day)

	announced := s.after(100 * day)

	assert.Equal(t, s.Now().Add(day), announced.AutoDelete)
	assert.False(t, s.deleted())
}

func TestADateThatHadPassedWhenItWasStoredIsAnnouncedAgain(t *testing.T) {
	s := newStaleStory(t)
	since := s.after(30 * day).Since
	s.Advance(100 * day)
	require.NoError(t, s.Projects().Apply(t.Context(), project.SetStaleness{
		Project:   s.Project("dev").Project.Meta,
		Staleness: project.Staleness{Since: since, AutoDelete: since.Add(90 * day)},
	}))

	announced := s.after(time.Minute)

	assert.Equal(t, project.Staleness{Since: since, AutoDelete: s.Now().Add(76 * day)}, announced)
	assert.False(t, s.deleted())
	assert.Contains(t, events(s.Garden), "Warning StaleDeletionScheduled")
}

func TestADateThatWasAnnouncedInTimeHoldsAfterDowntime(t *testing.T) {
	s := announcedProject(t)

	s.after(200 * day)

	assert.True(t, s.deleted())
}

func TestALongerPolicyNeverMovesADateIntoThePast(t *testing.T) {
	s := announcedProject(t)
	s.stale.Policy.Expiration = 100 * day

	moved := s.after(200 * day)

	assert.Equal(t, s.Now().Add(day), moved.AutoDelete)
	assert.False(t, s.deleted())
}

func TestActivityThatNoCheckHasSeenStartsTheCountAgain(t *testing.T) {
	s := announcedProject(t)
	s.Advance(10 * day)
	used := project.RecordActivity{Project: s.Project("dev").Project.Meta, At: s.Now()}
	require.NoError(t, s.Projects().Apply(t.Context(), used))

	stale := s.after(70 * day)

	assert.Equal(t, project.Staleness{Since: s.Now()}, stale)
	assert.False(t, s.deleted())
}
