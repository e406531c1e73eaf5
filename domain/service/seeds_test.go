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

func TestSEED4_ASilentSeedAndThenItsShootsTurnUnknown(t *testing.T) {
	s := runningShoot(t)
	settle(t, s.Garden, s.care.Reconcile, demo)
	monitor := &service.Monitor{Seeds: s.Seeds(), Shoots: s.Shoots(), Events: s, Clock: s, Policy: seed.MonitorPolicy{Started: s.Now(), Period: 40 * time.Second, ShootPeriod: 200 * time.Second}}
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
