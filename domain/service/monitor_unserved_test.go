package service_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

var elsewhere = object.Key{Name: "elsewhere"}

// strandedShoot names a Seed that does not exist. The function lets time pass for the garden's monitor.
func strandedShoot(t *testing.T) (*shootStory, func(time.Duration)) {
	s := newShootStory(t)
	stranded := newShoot(demo)
	stranded.Seed = "elsewhere"
	s.PutShoot(stranded)
	policy := seed.MonitorPolicy{Started: s.Now(), Period: 40 * time.Second, ShootPeriod: time.Hour}
	monitor := &service.Monitor{Seeds: s.Seeds(), Shoots: s.Shoots(), Events: s, Clock: s, Policy: policy}
	return s, func(span time.Duration) {
		require.NoError(t, s.Run(t.Context(), span, fake.Over(elsewhere, monitor.Reconcile)))
	}
}

func TestAShootSaysThatItsSeedIsMissingAndGoesOnOnceItIsServed(t *testing.T) {
	s, wait := strandedShoot(t)
	wait(9 * time.Second)
	assert.Zero(t, s.status(), "the Seed may be on its way")

	wait(time.Second)
	assert.Equal(t, "Create Error", s.state())
	assert.Equal(t, `Seed "elsewhere" does not exist.`, s.status().Operation.Description)
	wait(time.Hour)
	assert.Equal(t, []string{"Warning ReconcileError"}, events(s.Garden))

	s.PutSeed(seed.Seed{Meta: meta(elsewhere)})
	wait(0)
	assert.Equal(t, `Seed "elsewhere" is not ready: no process gives it a heartbeat.`, s.status().Operation.Description)

	s.shoots.Clusters = s.Serve("elsewhere")
	_, err := s.seeds.Reconcile(t.Context(), elsewhere)
	require.NoError(t, err)
	assert.Equal(t, "Create Succeeded", s.settle())
}

func TestAShootWhoseSeedIsMissingCanBeDeleted(t *testing.T) {
	s, wait := strandedShoot(t)
	wait(time.Minute)
	s.Delete(ref(object.Shoot, demo))
	assert.Equal(t, "gone", s.state())
}

func TestAProcessWithoutTheSeedControllerGoesByAnothersHeartbeat(t *testing.T) {
	s := newShootStory(t)
	s.shoots.Policy.HeartbeatElsewhere = true
	s.seeds.Self = object.Operator{ID: "gardenlet", Version: "v1.150.0"}
	s.heartbeat()
	s.PutShoot(newShoot(demo))
	require.Equal(t, "Create Error", s.settle())
	assert.Contains(t, s.status().Operation.Description, "this process does not run the controller seed")
	assert.Contains(t, events(s.Garden), "Warning ReconcileError")

	s.seeds.Self = object.Operator{ID: "second process", Version: "v1"}
	s.heartbeat()
	assert.Equal(t, "Create Succeeded", s.settle())
}

func TestAShootReportsNoErrorWhileANewProcessGivesItsFirstHeartbeat(t *testing.T) {
	s := runningShoot(t)
	s.shoots.Policy.Self.ID, s.shoots.Policy.Started = "restarted", s.Now()
	s.Nudge(demo, false)

	again, err := s.shoots.Reconcile(t.Context(), demo)
	require.NoError(t, err)
	assert.Equal(t, time.Second, again)
	assert.Equal(t, shoot.Succeeded, s.status().Operation.State)

	s.Advance(30 * time.Second)
	_, err = s.shoots.Reconcile(t.Context(), demo)
	require.NoError(t, err)
	assert.Equal(t, shoot.Error, s.status().Operation.State)
	assert.Contains(t, s.status().Operation.Description, "no heartbeat from this process")
}
