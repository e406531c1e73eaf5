package service_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

const badGate = "it exited: bad gate"

func crashesWithBadGate(s shoot.Settings) string {
	if s.APIServerGates["Bad"] {
		return badGate
	}
	return ""
}

func withBadGate(s *fake.Shoot) { s.Settings.APIServerGates = map[string]bool{"Bad": true} }

func (s *shootStory) demoPlane() shoot.ControlPlane { return s.plane(s.Shoot(demo).ControlPlaneID()) }

func TestACrashLoopIsReportedAtOnceAndTheCreationGoesOnWhenItEnds(t *testing.T) {
	s := newShootStory(t)
	s.site.CrashWith(func(shoot.Settings) string { return "it exited: no space" })
	s.PutShoot(newShoot(demo))

	assert.Equal(t, "Create Processing", s.settle())
	require.Len(t, s.status().Errors, 1)
	assert.Equal(t, "Waiting for kube-apiserver: it exited: no space", s.status().Errors[0].Description)
	assert.Equal(t, "unhealthy", s.check()[0])
	assert.Equal(t, []string{"Warning ReconcileError", "Warning CrashLooping"}, events(s.Garden)[2:])

	s.site.CrashWith(nil)
	assert.Equal(t, "Create Succeeded", s.settle())
	assert.Empty(t, s.status().Errors)
}

func TestACrashLoopShowsWhileAnOperationWaitsForSomethingElse(t *testing.T) {
	s := runningCloudShoot(t)
	s.Nudge(demo, false)
	require.Equal(t, "Reconcile Processing", s.settle())

	s.site.CrashWith(func(shoot.Settings) string { return "it exited" })

	assert.Equal(t, "unhealthy", s.check()[0])
	assert.Contains(t, events(s.Garden), "Warning CrashLooping")
}

func TestAShootThatCrashLoopsCanBeHibernated(t *testing.T) {
	s := newShootStory(t)
	s.site.CrashWith(func(shoot.Settings) string { return "it exited" })
	s.PutShoot(newShoot(demo))
	s.settle()

	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = true })

	assert.Equal(t, "Create Succeeded", s.settle())
	assert.False(t, s.demoPlane().Running)
}

func TestSettingsThatDoNotStartAreTakenBackButTheVersionIsNot(t *testing.T) {
	s := runningShoot(t)
	s.site.CrashWith(crashesWithBadGate)

	s.edit(func(stored *fake.Shoot) {
		withBadGate(stored)
		stored.KubernetesVersion = "1.38.0"
	})

	assert.Equal(t, "Reconcile Failed", s.settle())
	assert.Equal(t, "Deploying the control plane: kube-apiserver does not start with the new settings: "+badGate+
		". The control plane went back to the last settings that served.", s.status().Operation.Description)
	assert.Equal(t, []shoot.ErrorCode{shoot.ConfigurationProblem}, s.status().Errors[0].Codes)
	assert.True(t, s.demoPlane().Components[shoot.APIServer].Ready)
	assert.Equal(t, "1.38.0", s.demoPlane().KubernetesVersion)

	t.Log("A retry gives the new settings another chance.")
	s.site.CrashWith(nil)
	s.Nudge(demo, true)
	assert.Equal(t, "Reconcile Succeeded", s.settle())
	assert.True(t, s.demoPlane().LastServed.APIServerGates["Bad"])
}

func TestSettingsWithWhichAComponentHangsAreTakenBackAfterFiveMinutes(t *testing.T) {
	s := runningShoot(t)
	s.site.HoldBack(shoot.APIServer, "it runs but is not ready")
	s.edit(withBadGate)
	require.Equal(t, "Reconcile Processing", s.settle())
	require.Equal(t, 5*time.Minute, s.again())

	s.Advance(5 * time.Minute)

	assert.Equal(t, "Reconcile Failed", s.settle())
	assert.Contains(t, s.status().Operation.Description, "went back to the last settings that served")
}

func TestACrashWithSettingsThatHaveServedIsNoConfigurationProblem(t *testing.T) {
	s := runningShoot(t)
	s.site.CrashWith(func(shoot.Settings) string { return "it exited: no space" })

	s.Nudge(demo, false)

	assert.Equal(t, "Reconcile Processing", s.settle())
	assert.Empty(t, s.status().Errors[0].Codes)
}

func TestDamageIsReportedWhileAShootIsHibernatedAndKeepsItFromWaking(t *testing.T) {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = true })
	s.settle()
	id := s.Shoot(demo).ControlPlaneID()

	s.site.Damage(id, "ca.key is missing; restore it")

	assert.Equal(t, []string{"unhealthy", "True ConditionNotChecked", "False DataMissingOrDamaged"}, s.check()[:3])
	assert.Equal(t, "ca.key is missing; restore it", s.Shoot(demo).Health.Conditions[1].Message)
	assert.Contains(t, events(s.Garden), "Warning DataMissingOrDamaged")
	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = false })
	assert.Equal(t, "Reconcile Error", s.settle())
	assert.Contains(t, s.status().Operation.Description, "ca.key is missing")

	s.site.Damage(id, "")
	s.Advance(time.Minute)
	assert.Equal(t, "Reconcile Succeeded", s.settle())
	assert.Equal(t, healthy, s.check())
}

func TestAHibernatedShootWhoseControlPlaneHasVanishedIsUnhealthy(t *testing.T) {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = true })
	s.settle()

	s.site.Lose(s.Shoot(demo).ControlPlaneID())

	assert.Equal(t, "unhealthy", s.check()[0])
	assert.Contains(t, s.Shoot(demo).Health.Conditions[1].Message, "shoot--dev--demo is missing")
}

func TestAControlPlaneThatIsLostDuringItsCreationIsNotMadeAfresh(t *testing.T) {
	s := newShootStory(t)
	s.site.HoldBack(shoot.ControllerManager, "it is starting")
	s.PutShoot(newShoot(demo))
	require.Equal(t, "Create Processing", s.settle())

	s.site.Lose(s.Shoot(demo).ControlPlaneID())

	s.settle()
	require.Len(t, s.status().Errors, 1)
	assert.Contains(t, s.status().Errors[0].Description, "data is missing")
	assert.Equal(t, 1, s.site.Creations())
}

func TestADamagedShootIsHibernatedOnlyOnceItHasStoppedServing(t *testing.T) {
	s := runningShoot(t)
	s.site.Damage(s.Shoot(demo).ControlPlaneID(), "ca.key is missing; restore it")

	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = true })

	assert.Equal(t, "Reconcile Error", s.settle())
	assert.True(t, s.demoPlane().Running)
	reason := "it keeps running, because it could not start again: ca.key is missing"
	assert.Contains(t, s.status().Operation.Description, reason)
	assert.Equal(t, shoot.PublishCAs, s.status().Errors[0].Step, "damaged keys do not replace those in the garden")

	s.site.HoldBack(shoot.APIServer, "it exited")
	s.Advance(time.Minute)
	assert.Equal(t, "Reconcile Error", s.settle())
	assert.False(t, s.demoPlane().Running)
}
