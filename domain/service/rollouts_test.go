package service_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

var (
	upgrade    = inDev("upgrade")
	fleetOffer = shoot.Offers{{Version: "1.35.0"}, {Version: "1.35.1"}, {Version: "1.36.0"}, {Version: "1.36.2"}}
)

// fleetStory is a garden with healthy Shoots of Kubernetes 1.35.0 and the label env=dev.
type fleetStory struct {
	*shootStory
	ports.ShootClusters
	names []string
	// breaks has, for some Shoots, the versions with which their API server fails.
	breaks map[string]string
}

func newFleet(t *testing.T, names ...string) *fleetStory {
	s := &fleetStory{shootStory: newShootStory(t), names: names, breaks: map[string]string{}}
	s.ShootClusters, s.care.Clusters = s.site, s
	for _, name := range names {
		member := newShoot(inDev(name))
		member.Seed, member.KubernetesVersion, member.Offers = "local", "1.35.0", fleetOffer
		member.Labels = map[string]string{"env": "dev"}
		s.PutShoot(member)
	}
	s.run(0)
	return s
}

func (s *fleetStory) Probe(ctx context.Context, access shoot.Access) shoot.Probe {
	for name, version := range s.breaks {
		stored := s.Shoot(inDev(name))
		if access.URL == stored.Status.URL && strings.HasPrefix(stored.KubernetesVersion, version) {
			return shoot.Probe{StatusCode: http.StatusInternalServerError}
		}
	}
	return s.ShootClusters.Probe(ctx, access)
}

func (s *fleetStory) rollouts() *service.Rollouts {
	return &service.Rollouts{Rollouts: s.Rollouts(), Events: s, Clock: s}
}

func (s *fleetStory) run(span time.Duration) {
	s.t.Helper()
	passes := []fake.Pass{fake.Over(upgrade, s.rollouts().Reconcile)}
	for _, name := range s.names {
		passes = append(passes, fake.Over(inDev(name), s.shoots.Reconcile), fake.Over(inDev(name), s.care.Reconcile))
	}
	require.NoError(s.t, s.Run(s.t.Context(), span, passes...))
}

func (s *fleetStory) change(name string, edit func(*fake.Shoot)) {
	stored := s.Shoot(inDev(name))
	edit(&stored)
	s.PutShoot(stored)
}

func (s *fleetStory) rollout() rollout.Rollout {
	r, err := s.Rollouts().Rollout(s.t.Context(), upgrade)
	require.NoError(s.t, err)
	return r
}

// ask starts the rollout or edits it, and lets the controllers work for a second.
func (s *fleetStory) ask(edit func(*rollout.Spec)) {
	s.t.Helper()
	spec := s.rollout().Spec
	spec.Selector, spec.Version = "env=dev", cmp.Or(spec.Version, "1.36")
	edit(&spec)
	s.PutRollout(upgrade, spec)
	s.run(time.Second)
}

// waves returns the rollout's phase, and the wave of each Shoot, as in "Halted 1 2 0".
func (s *fleetStory) waves() string {
	text := string(s.rollout().Status.Phase)
	for _, name := range s.names {
		text += fmt.Sprint(" ", s.Shoot(inDev(name)).Upgrade.Wave)
	}
	return text
}

func asItIs(*rollout.Spec) {}

func TestARolloutGoesInWavesAndSoaksAfterEach(t *testing.T) {
	s := newFleet(t, "a", "b", "c", "d", "other")
	s.change("other", func(stored *fake.Shoot) { stored.Labels = nil })

	s.ask(func(spec *rollout.Spec) { spec.MaxUnavailable, spec.Soak = 2, 10*time.Minute })

	for _, want := range []string{"Progressing 1 0 0 0 0", "Progressing 1 2 2 0 0", "Progressing 1 2 2 3 0"} {
		s.run(9 * time.Minute)
		assert.Equal(t, want, s.waves())
		s.run(time.Minute + time.Second)
	}
	assert.Equal(t, "Completed 1 2 2 3 0", s.waves())
	assert.Equal(t, "1.36.2", s.plane(s.Shoot(inDev("d")).ControlPlaneID()).KubernetesVersion)
	before := s.Writes()
	settle(t, s.Garden, s.rollouts().Reconcile, upgrade)
	assert.Equal(t, before, s.Writes())
}

func TestARolloutHaltsAndNamesTheShootThatBroke(t *testing.T) {
	s := newFleet(t, "a", "b", "c", "d", "e", "f")
	s.breaks["b"] = "1.36"

	s.ask(func(spec *rollout.Spec) { spec.MaxUnavailable = 2 })
	assert.Equal(t, "Progressing 1 2 2 0 0 0", s.waves(), "one failed check halts nothing yet")
	s.run(2 * time.Minute)

	assert.Equal(t, "Halted 1 2 2 0 0 0", s.waves())
	assert.Contains(t, s.rollout().Status.Message,
		"Shoot garden-dev/b was healthy before it got Kubernetes 1.36.2, and is not now: APIServerAvailable is False")
	assert.Contains(t, events(s.Garden), "Warning Halted")

	s.ask(func(spec *rollout.Spec) { spec.Resumes++ })
	assert.Equal(t, "Halted 1 2 2 0 0 0", s.waves(), "it is still broken")

	clear(s.breaks)
	s.run(5 * time.Minute)
	assert.Equal(t, "Halted 1 2 2 0 0 0", s.waves(), "a person decides")

	s.ask(func(spec *rollout.Spec) { spec.Resumes++ })
	assert.Equal(t, "Completed 1 2 2 3 4 4", s.waves(), "with a new canary")
}

func TestARolloutGoesOnWithoutAnIgnoredShoot(t *testing.T) {
	s := newFleet(t, "a", "b")
	s.breaks["a"] = "1.36"
	s.ask(asItIs)
	s.run(2 * time.Minute)
	require.Equal(t, "Halted 1 0", s.waves())

	s.ask(func(spec *rollout.Spec) { spec.Resumes, spec.Ignored = 1, []object.Key{inDev("a")} })

	assert.Equal(t, "Completed 1 2", s.waves())
}

func TestAShootThatBreaksDuringTheSoakHaltsTheRolloutEvenWithoutItsLabel(t *testing.T) {
	s := newFleet(t, "a", "b")
	s.ask(func(spec *rollout.Spec) { spec.Soak = 10 * time.Minute })
	s.run(5 * time.Minute)

	s.breaks["a"] = "1.36"
	s.change("a", func(stored *fake.Shoot) { stored.Labels = nil })
	s.run(10 * time.Minute)

	assert.Equal(t, "Halted 1 0", s.waves())
}

func TestAnUnhealthyOrSleepingShootIsNoCanaryAndHaltsNothing(t *testing.T) {
	s := newFleet(t, "asleep", "broken", "healthy")
	s.change("asleep", hibernate)
	s.breaks["broken"] = "1."
	s.run(3 * time.Minute)

	s.ask(asItIs)
	s.run(3 * time.Minute)

	assert.Equal(t, "Completed 3 2 1", s.waves())
	assert.True(t, s.Shoot(inDev("asleep")).Status.Hibernated)
}

func TestARolloutOfSleepingShootsWaitsForACanary(t *testing.T) {
	s := newFleet(t, "a", "b")
	s.change("a", hibernate)
	s.change("b", hibernate)
	s.ask(asItIs)
	require.Equal(t, "Progressing 0 0", s.waves())
	assert.Contains(t, s.rollout().Status.Message, "must be awake and healthy")

	s.change("b", wake)
	s.run(time.Minute)

	assert.Equal(t, "Completed 2 1", s.waves())
}

func TestPauseAndAbortStartNoWave(t *testing.T) {
	s := newFleet(t, "a", "b", "c")
	s.ask(func(spec *rollout.Spec) { spec.Soak = time.Minute })
	s.ask(func(spec *rollout.Spec) { spec.Paused = true })
	s.run(10 * time.Minute)
	assert.Equal(t, "Paused 1 0 0", s.waves())

	s.ask(func(spec *rollout.Spec) { spec.Paused = false })
	s.ask(func(spec *rollout.Spec) { spec.Aborted = true })
	s.run(10 * time.Minute)

	assert.Equal(t, "Aborted 1 2 0", s.waves())
}

func TestARolloutSkipsWhatItMayNotOrCannotUpgrade(t *testing.T) {
	s := newFleet(t, "confined", "forbidden", "old", "plain", "unoffered")
	s.Forbid(inDev("forbidden"))
	s.change("confined", func(stored *fake.Shoot) { stored.Maintenance.Confined = true })
	s.change("old", func(stored *fake.Shoot) { stored.KubernetesVersion = "1.34.0" })
	s.change("unoffered", func(stored *fake.Shoot) { stored.Offers = fleetOffer[:2] })

	s.ask(asItIs)

	assert.Equal(t, "Completed 0 0 0 1 0", s.waves())
	assert.Equal(t, "Shoots with Kubernetes 1.36 or later: 1. Skipped: 4.", s.rollout().Status.Message)
}

func TestAllShootsGetThePatchThatTheCanaryGot(t *testing.T) {
	s := newFleet(t, "a", "b")
	s.ask(func(spec *rollout.Spec) { spec.Soak = time.Minute })

	s.change("b", func(stored *fake.Shoot) { stored.Offers = append(shoot.Offers{{Version: "1.36.3"}}, fleetOffer...) })
	s.run(3 * time.Minute)

	assert.Equal(t, "1.36.2", s.Shoot(inDev("b")).KubernetesVersion)
}

func TestAnUpgradeThatTheAPIRefusesHaltsTheRollout(t *testing.T) {
	s := newFleet(t, "a", "b")
	s.FailWrites(nil, fmt.Errorf("%w: a feature gate is gone", ports.ErrRefused))

	s.ask(asItIs)

	assert.Equal(t, "Halted 0 0", s.waves())
	assert.Regexp(t, "Shoot garden-dev/a cannot be upgraded: .*a feature gate is gone", s.rollout().Status.Message)
}

func TestMaintenanceGivesAVersionThatBrokeAShootOnlyToThoseThatMustHaveIt(t *testing.T) {
	s := newFleet(t, "first", "second", "expired")
	s.breaks["first"] = "1.35.1"
	maintain := func(name string) string {
		s.change(name, func(stored *fake.Shoot) {
			stored.Maintenance = shoot.Maintenance{Window: tenToEleven, AutoUpdate: true, Requested: true}
		})
		settle(t, s.Garden, s.calendar().Maintain, inDev(name))
		s.run(2 * time.Minute)
		return s.Shoot(inDev(name)).KubernetesVersion
	}
	require.Equal(t, "1.35.1", maintain("first"))

	assert.Equal(t, "1.35.0", maintain("second"))
	mentions := func(e object.Event) bool {
		return strings.Contains(e.Message, "Shoot first was healthy before it got Kubernetes 1.35.1, and is not now")
	}
	assert.True(t, slices.ContainsFunc(s.Events(), mentions))

	s.change("expired", func(stored *fake.Shoot) { stored.Offers = fleetOffer[1:] })
	assert.Equal(t, "1.35.1", maintain("expired"))

	s.change("first", hibernate)
	s.run(2 * time.Minute)
	assert.Equal(t, "1.35.0", maintain("second"), "sleep has cured nothing")

	clear(s.breaks)
	s.change("first", wake)
	s.run(2 * time.Minute)
	assert.Equal(t, "1.35.1", maintain("second"))
}

// haltedFleet has a rollout whose canary, a, has broken during its soak. That soak is over.
func haltedFleet(t *testing.T) *fleetStory {
	s := newFleet(t, "a", "b")
	s.ask(func(spec *rollout.Spec) { spec.Soak, spec.Resumes = 5*time.Minute, 3 })
	s.breaks["a"] = "1.36"
	s.run(10 * time.Minute)
	require.Equal(t, "Halted 1 0", s.waves())
	return s
}

func TestNeitherAnOperationNorSleepHidesABrokenShoot(t *testing.T) {
	s := haltedFleet(t)
	spec := s.rollout().Spec
	spec.Resumes++
	s.Nudge(inDev("a"), false)
	s.PutRollout(upgrade, spec)
	settle(t, s.Garden, s.rollouts().Reconcile, upgrade)
	assert.Equal(t, "Progressing 1 0", s.waves())
	s.run(5 * time.Minute)
	require.Equal(t, "Halted 1 0", s.waves())

	s.change("a", hibernate)
	s.run(time.Minute)
	s.ask(func(spec *rollout.Spec) { spec.Resumes++ })

	assert.Equal(t, "Halted 1 0", s.waves())
	assert.Contains(t, s.rollout().Status.Message, "when it was hibernated, APIServerAvailable is False")
}

func TestLoweringResumesEndsNoHalt(t *testing.T) {
	s := haltedFleet(t)
	clear(s.breaks)
	s.run(2 * time.Minute)

	s.ask(func(spec *rollout.Spec) { spec.Resumes = 0 })

	assert.Equal(t, "Halted 1 0", s.waves())
}

func TestACanaryStaysInItsRolloutThroughMaintenance(t *testing.T) {
	s := newFleet(t, "a", "b")
	s.ask(func(spec *rollout.Spec) { spec.Version, spec.Soak = "1.36.0", time.Hour })
	s.breaks["a"] = "1.36.2"

	s.change("a", func(stored *fake.Shoot) {
		stored.Maintenance = shoot.Maintenance{Window: tenToEleven, AutoUpdate: true, Requested: true}
	})
	settle(t, s.Garden, s.calendar().Maintain, inDev("a"))
	s.run(5 * time.Minute)

	assert.Equal(t, "Halted 1 0", s.waves())
}

func TestAnUpgradeThatKeepsFailingIsRetriedWithoutOtherWrites(t *testing.T) {
	s := newFleet(t, "a")
	s.PutRollout(upgrade, rollout.Spec{Selector: "env=dev", Version: "1.36"})
	before := s.Writes()
	s.FailWrites(nil, errBroken, errBroken, errBroken)

	for range 3 {
		_, err := s.rollouts().Reconcile(t.Context(), upgrade)
		require.ErrorIs(t, err, errBroken)
	}

	assert.Equal(t, before+1, s.Writes())
	s.run(time.Second)
	assert.Equal(t, "Completed 1", s.waves())
}

func TestOnlyAShootWithTheVeryVersionStandsInForACanary(t *testing.T) {
	for version, want := range map[string]string{"1.36.0": "Progressing 0 0", "1.36.2": "Completed 1 0"} {
		s := newFleet(t, "asleep", "ahead")
		s.change("asleep", hibernate)
		s.change("ahead", func(stored *fake.Shoot) { stored.KubernetesVersion = version })
		s.run(time.Minute)

		s.ask(asItIs)

		assert.Equal(t, want, s.waves(), version)
	}
}

func TestARolloutThatUpgradesNothingIsNoSuccess(t *testing.T) {
	empty := newFleet(t)
	empty.ask(asItIs)
	assert.Equal(t, "Progressing", empty.waves())

	s := newFleet(t, "a")
	s.ask(func(spec *rollout.Spec) { spec.Version = "1.99" })
	assert.Equal(t, "Halted 0", s.waves())
	assert.Contains(t, s.rollout().Status.Message, "its profile does not offer Kubernetes 1.99")
}
