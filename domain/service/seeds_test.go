package service_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestASilentSeedAndThenItsShootsTurnUnknown(t *testing.T) {
	s := runningShoot(t)
	settle(t, s.Garden, s.care.Reconcile, demo)
	policy := seed.MonitorPolicy{Started: s.Now(), Period: 40 * time.Second, ShootPeriod: 200 * time.Second}
	monitor := &service.Monitor{Seeds: s.Seeds(), Shoots: s.Shoots(), Events: s, Clock: s, Policy: policy}
	after := func(wait time.Duration) (object.ConditionStatus, shoot.Label, time.Duration) {
		s.Advance(wait)
		again := settle(t, s.Garden, monitor.Reconcile, local)
		stored, err := s.Seeds().Seed(t.Context(), "local")
		require.NoError(t, err)
		return stored.Status.Ready.Status, s.Shoot(demo).Label, again
	}
	s.site.SetUnreachable(errBroken)
	_, err := s.seeds.Reconcile(t.Context(), local)
	require.ErrorContains(t, err, errBroken.Error())

	assert.Equal(t, "True healthy 1s\n", fmt.Sprintln(after(39*time.Second)))
	assert.Equal(t, "Unknown healthy 3m20s\n", fmt.Sprintln(after(time.Second)))
	assert.Equal(t, "Unknown unknown 40s\n", fmt.Sprintln(after(200*time.Second)))
	assert.Equal(t, seed.Silent, object.Find(s.Shoot(demo).Health.Constraints, shoot.HibernationPossible).Reason)

	s.site.SetUnreachable(nil)
	s.heartbeat()
	settle(t, s.Garden, s.care.Reconcile, demo)
	assert.Equal(t, "True healthy 40s\n", fmt.Sprintln(after(0)))

	monitor.Policy.Started = s.Now().Add(day)
	assert.Equal(t, "True healthy 40s\n", fmt.Sprintln(after(day)), "the garden itself was down")
}

func (s *shootStory) lastHeartbeat() time.Time {
	renewed, err := s.Seeds().Heartbeat(s.t.Context(), "local")
	require.NoError(s.t, err)
	return renewed
}

func TestAHeartbeatRenewsTheLeaseWhileTheSeedAnswers(t *testing.T) {
	s := newShootStory(t)
	stored, err := s.Seeds().Seed(t.Context(), "local")
	require.NoError(t, err)
	assert.Empty(t, stored.Unready())
	assert.Equal(t, s.seeds.Self, stored.Status.Operator)

	s.Advance(2 * time.Second)
	writes := s.Writes()
	s.heartbeat()
	renewed := s.Now()
	assert.Equal(t, renewed, s.lastHeartbeat())
	assert.Equal(t, writes+1, s.Writes(), "an unchanged status is not written")

	s.Advance(2 * time.Second)
	s.site.SetUnreachable(errBroken)
	_, err = s.seeds.Reconcile(t.Context(), local)
	require.ErrorContains(t, err, errBroken.Error())
	assert.Equal(t, renewed, s.lastHeartbeat())
}
