package simulation

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

const (
	fleetSize              = 200
	oldVersion, newVersion = "1.35.0", "1.36.0"
)

var rolloutKey = object.Key{Namespace: "garden", Name: "upgrade"}

// fleet is a world of its own: many Shoots, their controllers, and one rollout to a version that breaks some.
type fleet struct {
	*fake.Garden
	t      *testing.T
	random *rand.Rand
	spec   rollout.Spec
	keys   []object.Key
	// fragile has, by their URL, the Shoots whose API server fails with the new version.
	fragile map[string]object.Key
	// underWay has the upgraded Shoots for which no health check has run yet, and failed the wave of each that broke.
	underWay map[object.Key]bool
	failed   map[object.Key]int
	// recent are the Shoots of the last waves, whose controllers have work.
	recent       []object.Key
	canaryPassed bool

	starts   int
	catchUp  func()
	shoots   *service.Shoots
	care     *service.Care
	rollouts *service.Rollouts
	tally    map[string]int
}

func newFleet(t *testing.T, story uint64, tally map[string]int) *fleet {
	f := &fleet{
		Garden:   fake.NewGarden(),
		t:        t,
		random:   rand.New(rand.NewPCG(story, 2)),
		fragile:  map[string]object.Key{},
		underWay: map[object.Key]bool{},
		failed:   map[object.Key]int{},
		catchUp:  func() {},
		tally:    tally,
	}
	f.Serve("one")
	f.PutSeed(seed.Seed{Meta: object.Meta{Key: object.Key{Name: "one"}}, Provider: "local"})
	f.PutProject(project.Project{Meta: object.Meta{Key: object.Key{Name: "a"}}, Namespace: "garden-a"})
	f.restart()
	for i := range fleetSize {
		f.addShoot(inProject(object.Shoot, "a", fmt.Sprintf("s%03d", i)).Key)
	}
	f.spec = rollout.Spec{Selector: "env=dev", AllNamespaces: true, Version: "1.36"}
	f.spec.MaxUnavailable, f.spec.Soak = 5+f.random.IntN(20), time.Duration(f.random.IntN(2))*time.Minute
	f.PutRollout(rolloutKey, f.spec)
	return f
}

func (f *fleet) addShoot(key object.Key) {
	s := fake.Shoot{Offers: shoot.Offers{{Version: oldVersion}, {Version: newVersion}}}
	s.Key, s.Seed, s.Provider, s.KubernetesVersion = key, "one", "local", oldVersion
	s.Labels, s.Hibernation.Enabled = map[string]string{"env": "dev"}, f.oneIn(8)
	f.PutShoot(s)
	require.NoError(f.t, f.Run(f.t.Context(), 0, fake.Over(key, f.shoots.Reconcile), fake.Over(key, f.care.Reconcile)))
	f.keys = append(f.keys, key)
	if !s.Hibernation.Enabled && f.oneIn(40) {
		f.fragile[f.Shoot(key).Status.URL] = key
	}
}

func (f *fleet) oneIn(n int) bool { return f.random.IntN(n) == 0 }

func (f *fleet) restart() {
	f.catchUp()
	f.starts++
	self := object.Operator{ID: fmt.Sprint("process-", f.starts), Version: "v1"}
	seeds := &service.Seeds{Seeds: f.Seeds(), Sites: f, Events: f, Clock: f, Self: self, Period: time.Second}
	_, err := seeds.Reconcile(f.t.Context(), object.Key{Name: "one"})
	require.NoError(f.t, err)
	clusters := fleetClusters{fleet: f}
	f.shoots = &service.Shoots{
		Shoots: f.Shoots(), CAs: f.ShootCAs(), Sites: f, Clusters: clusters, Events: f, Clock: f,
		Policy: shoot.Policy{Self: self, Started: f.Now(), SyncPeriod: time.Hour, RetryDuration: 12 * time.Hour},
	}
	f.care = &service.Care{
		Shoots: f.Shoots(), Catalogs: f, Sites: f, Clusters: clusters, Events: f, Clock: f, Period: time.Minute,
	}
	f.rollouts = &service.Rollouts{Rollouts: fleetRollouts{f.Rollouts(), f}, Events: f, Clock: f}
}

// Record drops events, which no rule reads.
func (*fleet) Record(object.Event) {}

// disturb takes one step that is not the rollout's. A pass that fails is made again in a later step.
func (f *fleet) disturb() {
	key := f.keys[f.random.IntN(fleetSize)]
	if len(f.recent) > 0 && !f.oneIn(20) {
		key = f.recent[f.random.IntN(len(f.recent))]
	}
	switch n := f.random.IntN(100); {
	case n < 45:
		_, _ = f.shoots.Reconcile(f.t.Context(), key)
	case n < 90:
		_, _ = f.care.Reconcile(f.t.Context(), key)
	case n < 93:
		f.Advance(time.Duration(f.random.IntN(30)) * time.Second)
	case n < 95:
		f.catchUp = f.Lag()
		f.tally["lag"]++
	case n < 99:
		f.catchUp()
	default:
		f.restart()
		f.tally["restart"]++
	}
}

// attend does what the rollout's author would, and reports whether the rollout is over.
func (f *fleet) attend() bool {
	r, err := f.Rollouts().Rollout(f.t.Context(), rolloutKey)
	require.NoError(f.t, err)
	// A watch would tell these Shoots' controllers of their work.
	f.recent = slices.DeleteFunc(slices.Clone(f.keys), func(key object.Key) bool {
		fitness, _ := f.Shoot(key).Fitness(f.Now())
		return fitness == shoot.Fit || slices.Contains(f.spec.Ignored, key)
	})
	if r.Status.Phase == rollout.Halted && r.Status.Resumes == r.Resumes {
		require.Contains(f.t, f.failed, r.Status.HaltedBy, "a Shoot that works has halted it: %s", r.Status.Message)
		delete(f.failed, r.Status.HaltedBy)
		f.spec.Resumes++
		f.spec.Ignored, f.canaryPassed = append(slices.Clone(f.spec.Ignored), r.Status.HaltedBy), false
		f.PutRollout(rolloutKey, f.spec)
		f.tally["halt"]++
	}
	return r.Status.Phase == rollout.Completed
}

// judge checks an upgrade against what is true of the Shoots, whatever their status says.
func (f *fleet) judge(c rollout.Upgrade) {
	s := f.Shoot(c.Shoot.Key)
	maps.DeleteFunc(f.underWay, func(key object.Key, _ bool) bool {
		status := f.Shoot(key).Status
		return status.Hibernated && status.ObservedGeneration == f.Shoot(key).Generation
	})
	f.underWay[s.Key] = true
	require.LessOrEqual(f.t, len(f.underWay), f.spec.MaxUnavailable, "too many are in flight")
	if !f.canaryPassed && (!s.Hibernation.Enabled || !f.onlySleepersAreLeft()) {
		require.Len(f.t, f.underWay, 1, "a canary has company")
		require.False(f.t, s.Hibernation.Enabled, "a canary sleeps")
	}
	for key, wave := range f.failed {
		require.Equal(f.t, wave, c.Record.Wave, "a wave begins after %s has broken", key)
	}
	if _, isFragile := f.fragile[s.Status.URL]; isFragile {
		f.failed[s.Key] = c.Record.Wave
	}
}

// onlySleepersAreLeft is true once every awake Shoot has the new version. Those that work then stand in for a canary.
func (f *fleet) onlySleepersAreLeft() bool {
	return !slices.ContainsFunc(f.keys, func(key object.Key) bool {
		s := f.Shoot(key)
		return !s.Hibernation.Enabled && s.KubernetesVersion != newVersion
	})
}

// fleetRollouts lets the world move on before each write, and fails some.
type fleetRollouts struct {
	ports.Rollouts
	fleet *fleet
}

func (p fleetRollouts) Apply(ctx context.Context, change rollout.Change) error {
	f, starts := p.fleet, p.fleet.starts
	f.disturb()
	if f.starts != starts || f.oneIn(40) {
		f.tally["cut off"]++
		return errRefused
	}
	if err := p.Rollouts.Apply(ctx, change); err != nil {
		return err
	}
	if c, isUpgrade := change.(rollout.Upgrade); isUpgrade {
		f.judge(c)
	}
	if f.oneIn(40) {
		return fake.ErrAnswerLost
	}
	return nil
}

type fleetClusters struct {
	openClusters
	fleet *fleet
}

// Probe goes by the version that the control plane runs.
func (c fleetClusters) Probe(ctx context.Context, access shoot.Access) shoot.Probe {
	f := c.fleet
	site, _ := f.Site("one")
	runsNew := func(key object.Key) bool {
		plane, err := site.ControlPlanes.Observe(ctx, f.Shoot(key).ControlPlaneID())
		return err == nil && plane.Access.URL == access.URL && plane.KubernetesVersion == newVersion
	}
	key, isFragile := f.fragile[access.URL]
	for key := range f.underWay {
		if runsNew(key) {
			delete(f.underWay, key)
			f.canaryPassed = f.canaryPassed || !isFragile
		}
	}
	if isFragile && runsNew(key) {
		return shoot.Probe{StatusCode: http.StatusInternalServerError}
	}
	return shoot.Probe{StatusCode: http.StatusOK}
}

func TestARolloutKeepsItsLimitAndStartsNoWaveAfterAFailure(t *testing.T) {
	if testing.Short() {
		t.Skip("each story takes seconds")
	}
	tally, stories := map[string]int{}, uint64(max(*steps/15_000, 1))
	for story := *firstSeed; story < *firstSeed+stories; story++ {
		t.Run(fmt.Sprint("seed ", story), func(t *testing.T) {
			f := newFleet(t, story, tally)
			for round := 0; !f.attend(); round++ {
				require.Less(t, round, 20_000, "the rollout does not end")
				_, _ = f.rollouts.Reconcile(t.Context(), rolloutKey)
				for range 20 {
					f.disturb()
				}
			}
			assert.Empty(t, f.failed, "these broke without halting it")
			for _, key := range f.keys {
				assert.Equal(t, newVersion, f.Shoot(key).KubernetesVersion, key)
			}
		})
	}
	t.Log(tally)
	for _, what := range []string{"lag", "restart", "cut off", "halt"} {
		assert.Positive(t, tally[what], "no story had a %s", what)
	}
}
