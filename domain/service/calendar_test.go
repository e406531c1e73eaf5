package service_test

import (
	"testing"
	"time"
	_ "time/tzdata" // The machine may have no time zones.

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

func (s *shootStory) calendar() *service.Calendar {
	return &service.Calendar{Shoots: s.Shoots(), Sites: s, Events: s, Clock: s, Maintenance: s.Maintenance()}
}

// hibernatedAfter lets time pass and the schedules act.
func (s *shootStory) hibernatedAfter(wait time.Duration) bool {
	s.Advance(wait)
	settle(s.t, s.Garden, s.calendar().Hibernate, demo)
	return s.Shoot(demo).Hibernation.Enabled
}

// officeHours begins at 01:00 in Berlin, and is hibernated from 20:00 to 08:00 there.
func officeHours(t *testing.T) *shootStory {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) {
		stored.Hibernation.Alarms = []shoot.Alarm{
			{Hibernate: true, Cron: "0 20 * * *", Location: "Europe/Berlin"},
			{Cron: "0 8 * * *", Location: "Europe/Berlin"},
		}
	})
	return s
}

func TestAScheduleFollowsItsTimeZone(t *testing.T) {
	s := officeHours(t)
	assert.Equal(t, 7*time.Hour, settle(t, s.Garden, s.calendar().Hibernate, demo))

	assert.False(t, s.hibernatedAfter(19*time.Hour-time.Second))
	assert.True(t, s.hibernatedAfter(time.Second))
	assert.False(t, s.hibernatedAfter(12*time.Hour))
	assert.True(t, s.hibernatedAfter(180*day+11*time.Hour), "in summer it is an hour earlier in UTC")
	assert.Subset(t, events(s.Garden), []string{"Normal Hibernated", "Normal WokenUp"})
}

func TestAMissedScheduleIsAppliedOnce(t *testing.T) {
	s := officeHours(t)
	before := s.Shoot(demo).Generation

	assert.True(t, s.hibernatedAfter(400*day+22*time.Hour))
	assert.Equal(t, before+1, s.Shoot(demo).Generation)

	s.edit(wake)
	assert.False(t, s.hibernatedAfter(time.Hour))
}

func TestAManualChangeAfterAMissedScheduleWins(t *testing.T) {
	s := officeHours(t)
	require.True(t, s.hibernatedAfter(19*time.Hour))
	s.Advance(day + time.Hour) // Both alarms pass while no controller runs.

	s.edit(wake)

	assert.False(t, s.hibernatedAfter(time.Minute))
	assert.True(t, s.hibernatedAfter(day))
}

func TestMaintenanceChoosesTheNextVersion(t *testing.T) {
	as := func(version string, class shoot.Class) shoot.Offer {
		return shoot.Offer{Version: version, Stages: []shoot.Stage{{Class: class}}}
	}
	current, expired := as("1.37.2", shoot.Supported), as("1.37.2", shoot.Expired)
	const updated, untouched = "Normal KubernetesVersionMaintenance", "Normal Reconciled"
	for name, c := range map[string]struct {
		auto        bool
		offers      shoot.Offers
		want, event string
	}{
		"the newest patch": {
			auto:   true,
			offers: shoot.Offers{current, {Version: "1.37.10"}, {Version: "1.37.9"}, {Version: "1.38.0"}},
			want:   "1.37.10", event: updated,
		},
		"supported over deprecated": {
			auto:   true,
			offers: shoot.Offers{current, as("1.37.4", shoot.Deprecated), {Version: "1.37.3"}},
			want:   "1.37.3", event: updated,
		},
		"no preview and no minor": {
			auto:   true,
			offers: shoot.Offers{current, as("1.37.3", shoot.Preview), {Version: "1.38.0"}},
			want:   "1.37.2", event: untouched,
		},
		"automatic updates off": {
			offers: shoot.Offers{current, {Version: "1.37.3"}},
			want:   "1.37.2", event: untouched,
		},
		"expired, with a patch": {
			offers: shoot.Offers{expired, {Version: "1.37.3"}, {Version: "1.38.0"}},
			want:   "1.37.3", event: updated,
		},
		"expired, one minor in each window": {
			offers: shoot.Offers{expired, as("1.38.1", shoot.Expired), {Version: "1.39.0"}},
			want:   "1.38.1", event: updated,
		},
		"no longer on offer": {
			offers: shoot.Offers{{Version: "1.38.0"}},
			want:   "1.38.0", event: updated,
		},
		"expired, with no later patch and no next minor": {
			auto:   true,
			offers: shoot.Offers{expired, {Version: "1.39.0"}},
			want:   "1.37.2", event: "Warning MaintenanceFailed",
		},
	} {
		s := runningShoot(t)
		s.edit(func(stored *fake.Shoot) {
			stored.Offers, stored.Maintenance = c.offers, shoot.Maintenance{Window: tenToEleven, AutoUpdate: c.auto}
		})
		s.settle()
		wait := settle(t, s.Garden, s.calendar().Maintain, demo)
		require.Equal(t, "1.37.2", s.Shoot(demo).KubernetesVersion, "not outside the window")

		s.Advance(wait)
		assert.Greater(t, settle(t, s.Garden, s.calendar().Maintain, demo), 23*time.Hour)

		assert.Equal(t, c.want, s.Shoot(demo).KubernetesVersion, name)
		assert.Equal(t, c.event, events(s.Garden)[len(s.Events())-1], name)
	}
}

func TestMaintainRunsMaintenanceNow(t *testing.T) {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) {
		stored.Offers = shoot.Offers{{Version: "1.37.3"}}
		stored.Maintenance = shoot.Maintenance{Window: tenToEleven, Confined: true, Requested: true}
		stored.Tasks = []shoot.Task{"restartCoreAddons"}
	})

	settle(t, s.Garden, s.calendar().Maintain, demo)

	assert.Subset(t, s.Shoot(demo).Tasks, []shoot.Task{"restartCoreAddons", shoot.InfrastructureTask})
	assert.False(t, s.Shoot(demo).Maintenance.Requested)
	assert.Equal(t, 2, s.runs())
	assert.Equal(t, "1.37.3", s.plane(s.Shoot(demo).ControlPlaneID()).KubernetesVersion)
}
