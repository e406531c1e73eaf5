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
	"github.com/espalier-project/espalier/ports/fake"
)

var local = object.Key{Name: "local"}

// shootStory is a garden with Project dev and Seed local, and one process that serves it.
type shootStory struct {
	*fake.Garden
	t         *testing.T
	site      *fake.Site
	starts    int
	seeds     *service.Seeds
	scheduler *service.Scheduler
	shoots    *service.Shoots
	care      *service.Care
}

func newShootStory(t *testing.T) *shootStory {
	g := fake.NewGarden()
	s := &shootStory{Garden: g, t: t, site: g.Serve("local")}
	g.PutProject(devProject())
	g.PutSeed(seed.Seed{Meta: meta(local), Provider: "local"})
	s.restart("v1")
	return s
}

// runningShoot is the story after Shoot demo has been created.
func runningShoot(t *testing.T) *shootStory {
	s := newShootStory(t)
	s.PutShoot(newShoot(demo))
	require.Equal(t, "Create Succeeded", s.settle())
	return s
}

// restart replaces the process. Control planes keep running, as the port promises.
func (s *shootStory) restart(version string) {
	s.starts++
	self := object.Operator{ID: fmt.Sprint("process-", s.starts), Name: "host", Version: version}
	s.seeds = &service.Seeds{Seeds: s.Seeds(), Sites: s, Events: s, Clock: s, Self: self, Period: 2 * time.Second}
	s.scheduler = &service.Scheduler{Shoots: s.Shoots(), Events: s, Clock: s}
	s.care = &service.Care{
		Shoots:   s.Shoots(),
		Catalogs: s,
		Sites:    s,
		Clusters: s.site,
		Events:   s,
		Clock:    s,
		Period:   time.Minute,
	}
	s.shoots = &service.Shoots{
		Shoots: s.Shoots(), CAs: s.ShootCAs(), Sites: s, Clusters: s.site, Events: s, Clock: s,
		Policy: shoot.Policy{Self: self, Started: s.Now(), SyncPeriod: time.Hour, RetryDuration: 12 * time.Hour},
	}
	s.heartbeat()
}

func (s *shootStory) heartbeat() {
	_, err := s.seeds.Reconcile(s.t.Context(), local)
	require.NoError(s.t, err)
}

// settle returns the type and state of demo's last operation.
func (s *shootStory) settle() string {
	s.t.Helper()
	settle(s.t, s.Garden, s.scheduler.Reconcile, demo)
	s.again()
	return s.state()
}

// again settles the lifecycle and returns when it would look again.
func (s *shootStory) again() time.Duration {
	s.t.Helper()
	return settle(s.t, s.Garden, s.shoots.Reconcile, demo)
}

func (s *shootStory) state() string {
	if !s.Shoot(demo).Exists() {
		return "gone"
	}
	return fmt.Sprint(s.status().Operation.Type, " ", s.status().Operation.State)
}

func (s *shootStory) status() shoot.Status { return s.Shoot(demo).Status }

func (s *shootStory) plane(id shoot.ControlPlaneID) shoot.ControlPlane {
	plane, err := s.site.Observe(s.t.Context(), id)
	require.NoError(s.t, err)
	return plane
}

func (s *shootStory) edit(change func(*fake.Shoot)) {
	stored := s.Shoot(demo)
	change(&stored)
	s.PutShoot(stored)
}

func TestANewShootGetsAControlPlane(t *testing.T) {
	s := runningShoot(t)

	created := s.Shoot(demo)
	assert.True(t, created.Protected)
	assert.Equal(t, shoot.Status{
		Operation: shoot.Operation{
			Type:        "Create",
			State:       "Succeeded",
			Progress:    100,
			Updated:     s.Now(),
			Description: "Shoot cluster has been successfully reconciled.",
		},
		ObservedGeneration: created.Generation,
		Operator:           s.shoots.Policy.Self,
		Seed:               "local",
		UID:                created.UID,
		TechnicalID:        "shoot--dev--demo",
		ClusterIdentity:    "shoot--dev--demo-" + string(created.UID) + "-fake",
		URL:                "https://shoot--dev--demo.invalid",
	}, created.Status)
	assert.True(t, s.site.HasNamespace("shoot--dev--demo"))
	assert.True(t, s.site.Granted(created.ControlPlaneID()))
	assert.Equal(t, s.plane(created.ControlPlaneID()).Access.ClientCAKey, s.PublishedCAs(demo).ClientCAKey)
	assert.Equal(t, []string{"Normal SchedulingSuccessful", "Normal Reconciling", "Normal Reconciled"}, events(s.Garden))
}

func TestAShootOnAnotherSeedIsUntouched(t *testing.T) {
	s := newShootStory(t)
	elsewhere := newShoot(demo)
	elsewhere.Seed = "other"
	s.PutShoot(elsewhere)
	before := s.Shoot(demo)

	s.settle()
	settle(t, s.Garden, s.care.Reconcile, demo)

	assert.Equal(t, before, s.Shoot(demo))
}

func TestAShootThatFitsNowhereIsPendingUntilASeedFits(t *testing.T) {
	s := newShootStory(t)
	foreign := newShoot(demo)
	foreign.Provider = "aws"
	s.PutShoot(foreign)
	s.PutSeed(seed.Seed{Meta: meta(object.Key{Name: "silent"}), Provider: "aws"})

	assert.Equal(t, "Create Pending", s.settle())
	description := `No Seed fits this Shoot of provider "aws" in region "". Seed "local": its provider is "local"; ` +
		`Seed "silent": its condition GardenletReady is not True.`
	assert.Equal(t, description, s.status().Operation.Description)
	assert.False(t, s.Shoot(demo).Protected, "it can be deleted at once")

	s.PutSeed(seed.Seed{Meta: meta(local), Provider: "aws"})
	s.heartbeat()
	assert.Equal(t, "Create Succeeded", s.settle())
}

func TestTheSeedWithTheFewestShootsIsChosen(t *testing.T) {
	s := runningShoot(t)
	spare, second := object.Key{Name: "spare"}, inDev("second")
	s.Serve("spare")
	s.PutSeed(seed.Seed{Meta: meta(spare), Provider: "local"})
	_, err := s.seeds.Reconcile(t.Context(), spare)
	require.NoError(t, err)
	s.PutShoot(newShoot(second))

	settle(t, s.Garden, s.scheduler.Reconcile, second)

	assert.Equal(t, seed.Name("spare"), s.Shoot(second).Seed)
}

func TestARestartAbortsAndThenFinishesTheOperation(t *testing.T) {
	s := newShootStory(t)
	s.site.HoldBack(shoot.APIServer, "it is slow")
	s.PutShoot(newShoot(demo))
	require.Equal(t, "Create Processing", s.settle())
	aborted := s.status()
	aborted.Operation.State = shoot.Aborted

	s.restart("v1")
	require.NoError(t, s.shoots.AbortStale(t.Context(), "local"))
	assert.Equal(t, aborted, s.status(), "only the state changes")

	s.site.HoldBack(shoot.APIServer, "")
	assert.Equal(t, "Create Succeeded", s.settle())
}

func TestAShootThatCouldNotBeAbortedIsAbortedByItsOwnPass(t *testing.T) {
	s := newShootStory(t)
	s.site.HoldBack(shoot.Etcd, "it is slow")
	other := inDev("other")
	for _, key := range []object.Key{demo, other} {
		s.PutShoot(newShoot(key))
		settle(t, s.Garden, s.scheduler.Reconcile, key)
		settle(t, s.Garden, s.shoots.Reconcile, key)
	}
	s.restart("v1")
	s.FailWrites(errBroken)

	require.ErrorIs(t, s.shoots.AbortStale(t.Context(), "local"), errBroken)
	assert.Equal(t, "Create Processing", s.state())
	assert.Equal(t, shoot.Aborted, s.Shoot(other).Status.Operation.State)

	_, err := s.shoots.Reconcile(t.Context(), demo)
	require.NoError(t, err)
	assert.Equal(t, "Create Aborted", s.state())
}

func TestASucceededShootRunsAgainOnlyForAReason(t *testing.T) {
	changePurpose := func(stored *fake.Shoot) { stored.ForTesting = true }
	for name, c := range map[string]struct {
		happen func(*shootStory)
		want   string
	}{
		"a restart":       {func(s *shootStory) { s.restart("v1") }, "Create Succeeded"},
		"59 minutes":      {func(s *shootStory) { s.Advance(59 * time.Minute) }, "Create Succeeded"},
		"the sync period": {func(s *shootStory) { s.Advance(time.Hour) }, "Reconcile Succeeded"},
		"a new Espalier":  {func(s *shootStory) { s.restart("v2") }, "Reconcile Succeeded"},
		"a new spec":      {func(s *shootStory) { s.edit(changePurpose) }, "Reconcile Succeeded"},
	} {
		s := runningShoot(t)
		require.Equal(t, time.Hour, s.again())
		c.happen(s)
		assert.Equal(t, c.want, s.settle(), name)
	}
}

func TestAStepThatNeverFinishesIsRetriedWithBackoffAndThenFails(t *testing.T) {
	s := newShootStory(t)
	s.site.HoldBack(shoot.APIServer, "it exited: bad flag")
	s.PutShoot(newShoot(demo))
	require.Equal(t, "Create Processing", s.settle())
	assert.Equal(t, "Waiting for kube-apiserver: it exited: bad flag", s.status().Operation.Description)
	assert.InDelta(t, 50, s.status().Operation.Progress, 25, "about half of the steps are done")

	for _, backoff := range []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second} {
		s.Advance(s.again())
		assert.Equal(t, backoff, s.again())
		assert.Equal(t, "Create Error", s.state())
		description := "Waiting for kube-apiserver: timed out after 5m0s: it exited: bad flag. Operation will be retried."
		assert.Equal(t, description, s.status().Operation.Description)
		s.Advance(backoff)
	}

	require.Equal(t, "Create Processing", s.settle())
	s.Advance(12 * time.Hour)
	assert.Zero(t, s.again())
	assert.Equal(t, "Create Failed", s.state())
	assert.Equal(t, shoot.AwaitAPIServer, s.status().Errors[0].Step)
	assert.Zero(t, s.status().RetryCycleStart)
}

func TestAConfigurationProblemParksTheShootUntilItIsEdited(t *testing.T) {
	s := newShootStory(t)
	unsupported := newShoot(demo)
	unsupported.KubernetesVersion = "0.1.0"
	s.PutShoot(unsupported)

	assert.Equal(t, "Create Failed", s.settle())
	assert.Equal(t, []shoot.ErrorCode{"ERR_CONFIGURATION_PROBLEM"}, s.status().Errors[0].Codes)
	assert.Contains(t, events(s.Garden), "Warning ReconcileError")

	s.edit(func(stored *fake.Shoot) { stored.KubernetesVersion = "1.37.2" })
	assert.Equal(t, "Create Succeeded", s.settle())
	assert.Empty(t, s.status().Errors)
}

func TestAnUnmetPreconditionIsAnErrorThatIsWrittenOnce(t *testing.T) {
	s := newShootStory(t)
	lost := newShoot(demo)
	lost.MissingProfile = "nowhere"
	s.PutShoot(lost)

	assert.Equal(t, "Create Error", s.settle())
	assert.Equal(t, `CloudProfile "nowhere" does not exist.`, s.status().Operation.Description)
	s.Advance(100 * day)
	assert.Equal(t, 15*time.Second, s.again())
	assert.Equal(t, "Create Error", s.state(), "never Failed")
}

func TestDeletionLeavesNothing(t *testing.T) {
	s := runningShoot(t)
	deleted := s.Shoot(demo)
	site, _ := s.Site("local")

	s.Delete(ref(object.Shoot, demo))

	assert.Equal(t, "gone", s.settle())
	assert.False(t, s.plane(deleted.ControlPlaneID()).Exists)
	assert.False(t, s.site.HasNamespace(deleted.Status.TechnicalID))
	assert.Zero(t, s.PublishedCAs(demo))
	attempt, err := site.Attempts.Attempt(t.Context(), deleted.Meta)
	require.NoError(t, err)
	assert.Zero(t, attempt)
	assert.Subset(t, events(s.Garden), []string{"Normal Deleting", "Normal Deleted"})
}

func TestDeletionCutsIntoACreationThatHangs(t *testing.T) {
	s := newShootStory(t)
	s.site.HoldBack(shoot.Etcd, "it is slow")
	s.PutShoot(newShoot(demo))
	require.Equal(t, "Create Processing", s.settle())

	s.Delete(ref(object.Shoot, demo))

	assert.Equal(t, "gone", s.settle())
}

func TestAShootThatNeverStartedGoesWithoutAFlow(t *testing.T) {
	s := newShootStory(t)
	lost := newShoot(demo)
	lost.MissingProfile = "nowhere"
	s.PutShoot(lost)
	require.Equal(t, "Create Error", s.settle())

	s.Delete(ref(object.Shoot, demo))

	assert.Equal(t, "gone", s.settle())
	assert.NotContains(t, events(s.Garden), "Normal Deleting")
}

func TestACreationWaitsForEveryComponentOfTheControlPlane(t *testing.T) {
	for _, component := range shoot.Components() {
		s := newShootStory(t)
		s.site.HoldBack(component, "it is slow")
		s.PutShoot(newShoot(demo))

		assert.Equal(t, "Create Processing", s.settle(), component)
		assert.Contains(t, s.status().Operation.Description, "Waiting for "+string(component)+": it is slow")
	}
}
