package service_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

// runs settles demo and returns how many operations have been started so far.
func (s *shootStory) runs() int {
	s.settle()
	return len(slices.DeleteFunc(events(s.Garden), func(e string) bool { return e != "Normal Reconciling" }))
}

func hibernate(stored *fake.Shoot) { stored.Hibernation.Enabled = true }
func wake(stored *fake.Shoot)      { stored.Hibernation.Enabled = false }

var tenToEleven = shoot.Window{Begin: 10 * time.Hour, Length: time.Hour}

func TestAFailedShootRunsAgainOnRetryButNotOnReconcile(t *testing.T) {
	s := runningShoot(t)
	s.site.FailEnsure(shoot.Misconfigured("it is wrong"))
	s.Nudge(demo, false)
	assert.Equal(t, 2, s.runs())
	require.Equal(t, "Reconcile Failed", s.state())

	s.Nudge(demo, false)
	s.Advance(100 * day)
	assert.Equal(t, 2, s.runs())

	s.Nudge(demo, true)
	assert.Equal(t, 3, s.runs())
	assert.Equal(t, "Reconcile Succeeded", s.state())
}

func TestIgnoreCountsInNamespaceGardenOrIfConfigured(t *testing.T) {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) { stored.Ignored = true })
	s.Nudge(demo, false)
	assert.Equal(t, 2, s.runs(), "elsewhere it runs")

	s.shoots.Policy.RespectOverrides = true
	s.Delete(ref(object.Shoot, demo))
	assert.Equal(t, "Reconcile Succeeded", s.settle(), "it holds up deletion too")
	s.edit(func(stored *fake.Shoot) { stored.Ignored = false })
	assert.Equal(t, "gone", s.settle())

	s.shoots.Policy.RespectOverrides = false
	s.PutProject(project.Project{Meta: meta(object.Key{Name: "garden"}), Namespace: "garden"})
	theirs := newShoot(object.Key{Namespace: "garden", Name: "demo"})
	theirs.Seed, theirs.Ignored = "local", true
	s.PutShoot(theirs)
	assert.Zero(t, settle(t, s.Garden, s.shoots.Reconcile, theirs.Key))
	assert.Equal(t, shoot.Pending, s.Shoot(theirs.Key).Status.Operation.State)
}

func TestTheSyncPeriodCanOnlyBeLengthened(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{time.Minute: time.Hour, day: day} {
		s := runningShoot(t)
		s.edit(func(stored *fake.Shoot) { stored.SyncPeriod = asked })
		assert.Equal(t, time.Hour, s.again())
		s.shoots.Policy.RespectOverrides = true
		assert.Equal(t, want, s.again())
	}
}

func TestAnEmergencyStopStartsNothing(t *testing.T) {
	s := runningShoot(t)
	stop := func(on bool) {
		s.PutSeed(seed.Seed{Meta: meta(local), Provider: "local", EmergencyStop: on})
		s.heartbeat()
	}
	stop(true)
	s.edit(hibernate)
	assert.Equal(t, 1, s.runs())

	stop(false)
	assert.Equal(t, 2, s.runs())
}

func TestAConfinedShootRunsOnceInEachWindow(t *testing.T) {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) { stored.Maintenance = shoot.Maintenance{Window: tenToEleven, Confined: true} })
	s.edit(func(stored *fake.Shoot) { stored.KubernetesVersion = "1.37.3" })
	inWindow := func(wait time.Duration) {
		t.Helper()
		at := s.Now().Add(wait)
		assert.True(t, at.Hour() == 10 && at.Minute() < 45, "%v", at)
	}
	inWindow(s.again())

	s.Advance(10*time.Hour - time.Second)
	assert.Equal(t, 1, s.runs())
	s.Advance(time.Second)
	assert.Equal(t, 2, s.runs())
	assert.Equal(t, "1.37.3", s.plane(s.Shoot(demo).ControlPlaneID()).KubernetesVersion)
	s.Advance(30 * time.Minute)
	assert.Equal(t, 2, s.runs())
	inWindow(s.again())

	s.Advance(day - 29*time.Minute)
	s.restart("v1")
	assert.Equal(t, 2, s.runs(), "after a restart, not all at once")
	inWindow(s.again())
	s.Advance(s.again())
	assert.Equal(t, 3, s.runs())

	s.Advance(2 * time.Hour)
	s.edit(hibernate)
	assert.Equal(t, 4, s.runs(), "hibernation does not wait")
}

func TestHibernationStopsEverythingAndKeepsTheData(t *testing.T) {
	s := runningShoot(t)
	id := s.Shoot(demo).ControlPlaneID()
	for _, hibernated := range []bool{true, false} {
		s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = hibernated })

		assert.Equal(t, "Reconcile Succeeded", s.settle())
		assert.Equal(t, hibernated, s.status().Hibernated)
		assert.Equal(t, !hibernated, s.plane(id).Running)
	}
	assert.Equal(t, 1, s.site.Creations())
}

func TestAShootCanBeCreatedAndDeletedWhileHibernated(t *testing.T) {
	s := newShootStory(t)
	hibernated := newShoot(demo)
	hibernate(&hibernated)
	s.PutShoot(hibernated)
	require.Equal(t, "Create Succeeded", s.settle())
	id := s.Shoot(demo).ControlPlaneID()
	assert.False(t, s.plane(id).Running)

	s.Delete(ref(object.Shoot, demo))

	assert.Equal(t, "gone", s.settle())
	assert.False(t, s.plane(id).Exists)
}

// Each write of each operation fails in turn, and a new process takes over from there.
func TestEveryOperationSurvivesACrashAtEveryStep(t *testing.T) {
	for name, c := range map[string]struct {
		begin func(*testing.T) *shootStory
		want  string
	}{
		"create": {func(t *testing.T) *shootStory {
			s, placed := newShootStory(t), newShoot(demo)
			placed.Seed = "local"
			s.PutShoot(placed)
			return s
		}, "Create Succeeded"},
		"hibernate": {func(t *testing.T) *shootStory {
			s := runningShoot(t)
			s.edit(hibernate)
			return s
		}, "Reconcile Succeeded"},
		"wake": {func(t *testing.T) *shootStory {
			s := runningShoot(t)
			s.edit(hibernate)
			s.settle()
			s.edit(wake)
			return s
		}, "Reconcile Succeeded"},
		"upgrade": {func(t *testing.T) *shootStory {
			s := runningShoot(t)
			s.edit(func(stored *fake.Shoot) { stored.KubernetesVersion = "1.38.0" })
			return s
		}, "Reconcile Succeeded"},
		"delete": {func(t *testing.T) *shootStory {
			s := runningShoot(t)
			s.Delete(ref(object.Shoot, demo))
			return s
		}, "gone"},
	} {
		crashes := 0
		for crashed := true; crashed; crashes++ {
			s := c.begin(t)
			crashed = s.crashAfter(crashes)
			s.restart("v1")
			require.NoError(t, s.shoots.AbortStale(t.Context(), "local"))

			require.Equal(t, c.want, s.settle(), "%s, after %d writes", name, crashes)
			require.Equal(t, 1, s.site.Creations(), "the data is that of the first control plane")
			stored := s.Shoot(demo)
			plane := s.plane(stored.ControlPlaneID())
			require.Equal(t, stored.KubernetesVersion, plane.KubernetesVersion)
			require.Equal(t, stored.Exists() && !stored.Hibernation.Enabled, plane.Running)
		}
		assert.Greater(t, crashes, 4, name)
	}
}

// crashAfter lets so many writes through and no more, and reports whether the operation wanted more.
func (s *shootStory) crashAfter(writes int) bool {
	s.FailWrites(append(make([]error, writes), slices.Repeat([]error{context.Canceled}, 100)...)...)
	defer s.FailWrites()
	for range 20 {
		if _, err := s.shoots.Reconcile(s.t.Context(), demo); err != nil {
			return true
		}
	}
	return false
}

func TestCancellingAHalfDoneHibernationBringsEverythingBack(t *testing.T) {
	s := runningShoot(t)
	s.edit(hibernate)
	require.True(t, s.crashAfter(2))
	id := s.Shoot(demo).ControlPlaneID()
	require.False(t, s.plane(id).Running)

	s.edit(wake)

	assert.Equal(t, "Reconcile Succeeded", s.settle())
	assert.True(t, s.plane(id).Running)
	assert.Equal(t, healthy, s.check())
}

func TestAPassingErrorNeverGivesFailedHoweverOldTheCycle(t *testing.T) {
	s := runningShoot(t)
	s.site.FailEnsure(errors.New("429 Too Many Requests"), context.DeadlineExceeded)
	s.Nudge(demo, false)
	require.Equal(t, "Reconcile Error", s.settle())

	s.Advance(7 * day) // Espalier is down.
	s.restart("v1")
	s.Advance(s.again())
	assert.Equal(t, "Reconcile Error", s.settle())

	s.Advance(s.again())
	assert.Equal(t, "Reconcile Succeeded", s.settle())
}

func TestARateLimitIsRetriedByItself(t *testing.T) {
	s := runningShoot(t)
	s.site.FailEnsure(&shoot.CodedError{Codes: []shoot.ErrorCode{shoot.RateLimitsExceeded}, Message: "slow down"})
	s.Nudge(demo, false)
	require.Equal(t, "Reconcile Failed", s.settle())

	assert.InDelta(t, 12.5, s.again().Minutes(), 2.5)
	s.Advance(s.again())
	assert.Equal(t, "Reconcile Succeeded", s.settle())
}

func TestExtensionsLearnOfAFailureFromTheCluster(t *testing.T) {
	for state, cause := range map[shoot.State]error{
		shoot.Error:  errBroken,
		shoot.Failed: &shoot.CodedError{Codes: []shoot.ErrorCode{shoot.RateLimitsExceeded}, Message: "slow down"},
	} {
		s := runningShoot(t)
		s.site.FailEnsure(cause)
		s.Nudge(demo, false)
		s.settle()

		assert.Equal(t, state, s.site.Described(s.status().TechnicalID).Status.Operation.State)
	}
}

func TestLostDataIsAnErrorAndNeverAFreshCluster(t *testing.T) {
	s := runningShoot(t)
	s.site.Lose(s.Shoot(demo).ControlPlaneID())
	s.Nudge(demo, false)

	assert.Equal(t, "Reconcile Error", s.settle())
	assert.Equal(t, 1, s.site.Creations())
	assert.Equal(t, []string{"unhealthy", "False APIServerDown", "False EtcdMissing"}, s.check()[:3])
}

func TestOneControlPlaneTooManyStaysPending(t *testing.T) {
	s := newShootStory(t)
	s.site.SetLimit(1)
	first := newShoot(inDev("first"))
	first.Seed = "local"
	s.PutShoot(first)
	settle(t, s.Garden, s.shoots.Reconcile, first.Key)
	s.PutShoot(newShoot(demo))

	assert.Equal(t, "Create Pending", s.settle())
	description := `Seed "local" has no room: it runs its limit of 1 control planes. Hibernate or delete another Shoot.`
	assert.Equal(t, description, s.status().Operation.Description)

	hibernate(&first)
	s.PutShoot(first)
	settle(t, s.Garden, s.shoots.Reconcile, first.Key)
	assert.Equal(t, "Create Succeeded", s.settle())
}

func TestWhatIsOverdueAtAStartIsSpreadOut(t *testing.T) {
	s := newShootStory(t)
	keys := map[bool][]object.Key{}
	for i := range 100 {
		key, fails := inDev(fmt.Sprint("s", i)), i%2 == 0
		wanted := newShoot(key)
		wanted.Seed, keys[fails] = "local", append(keys[fails], key)
		s.PutShoot(wanted)
		if fails {
			s.site.FailEnsure(errBroken)
		}
		settle(t, s.Garden, s.shoots.Reconcile, key)
	}
	s.Advance(day)
	s.restart("v1")

	for what, c := range map[string]struct {
		pass func(context.Context, object.Key) (time.Duration, error)
		keys []object.Key
		span time.Duration
	}{
		"retries": {s.shoots.Reconcile, keys[true], 30 * time.Second},
		"syncs":   {s.shoots.Reconcile, keys[false], 10 * time.Minute},
		"care":    {s.care.Reconcile, keys[false], time.Minute},
	} {
		tenths := map[time.Duration]int{}
		for _, key := range c.keys {
			tenths[settle(t, s.Garden, c.pass, key)*10/c.span]++
		}
		assert.Greater(t, len(tenths), 7, what)
		assert.Less(t, slices.Max(slices.Collect(maps.Keys(tenths))), time.Duration(10), what)
	}
}
