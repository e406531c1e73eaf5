package service_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

func offerAs(version string, class shoot.Class) shoot.Offer {
	return shoot.Offer{Version: version, Stages: []shoot.Stage{{Class: class}}}
}

func offerUntil(version string, expiry time.Time) shoot.Offer {
	stages := []shoot.Stage{{Class: shoot.Supported}, {Class: shoot.Expired, From: expiry}}
	return shoot.Offer{Version: version, Stages: stages}
}

func linuxPool(name, image, kubelet string) shoot.Pool {
	return shoot.Pool{Name: name, OperatingSystem: "linux", ImageVersion: image, KubernetesVersion: kubelet}
}

// maintainedShoot is a running Shoot whose window is from ten to eleven. It needs no update, but for the edit.
func maintainedShoot(t *testing.T, edit func(*fake.Shoot)) *shootStory {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) {
		stored.Maintenance.Window, stored.Offers = tenToEleven, shoot.Offers{{Version: "1.37.2"}}
		edit(stored)
	})
	return s
}

func (s *shootStory) maintainFor(span time.Duration) fake.Shoot {
	s.t.Helper()
	require.NoError(s.t, s.Run(s.t.Context(), span, fake.Over(demo, s.calendar().Maintain)))
	return s.Shoot(demo)
}

func TestAnImageFollowsItsUpdateStrategy(t *testing.T) {
	current, expired := offerAs("1.1.0", shoot.Supported), offerAs("1.1.0", shoot.Expired)
	later := shoot.Offers{
		{Version: "1.3.0"}, {Version: "1.3.1"}, {Version: "1.4.0"}, {Version: "3.0.0"}, {Version: "4.0.0"},
	}
	with := func(offers ...shoot.Offer) shoot.Offers { return slices.Concat(offers, later) }
	for name, c := range map[string]struct {
		auto     bool
		strategy shoot.UpdateStrategy
		offers   shoot.Offers
		want     string
		fails    bool
	}{
		"automatic updates off":    {offers: with(current), want: "1.1.0"},
		"patch stays in its minor": {auto: true, strategy: shoot.PatchUpdates, offers: with(current), want: "1.1.0"},
		"minor stays in its major": {auto: true, strategy: shoot.MinorUpdates, offers: with(current), want: "1.4.0"},
		"major, the default":       {auto: true, offers: with(current), want: "4.0.0"},
		"a patch comes first":      {auto: true, offers: with(current, shoot.Offer{Version: "1.1.1"}), want: "1.1.1"},
		"no preview":               {auto: true, offers: with(current, offerAs("5.0.0", shoot.Preview)), want: "4.0.0"},
		"supported over deprecated": {
			auto: true, offers: with(current, offerAs("5.0.0", shoot.Deprecated)), want: "4.0.0",
		},
		"patch is forced over a gap":   {strategy: shoot.PatchUpdates, offers: with(expired), want: "1.3.1"},
		"an unlisted version, too":     {strategy: shoot.PatchUpdates, offers: later, want: "1.3.1"},
		"minor is forced in its major": {strategy: shoot.MinorUpdates, offers: with(expired), want: "1.4.0"},
		"an expired minor is not skipped": {
			strategy: shoot.PatchUpdates, offers: with(expired, offerAs("1.2.0", shoot.Expired)), want: "1.2.0",
		},
		"a minor in preview is skipped": {
			strategy: shoot.PatchUpdates, offers: with(expired, offerAs("1.2.0", shoot.Preview)), want: "1.3.1",
		},
		"minor is forced to the next major": {
			strategy: shoot.MinorUpdates, offers: append(shoot.Offers{expired}, later[3:]...), want: "3.0.0",
		},
		"patch is never forced to another major": {
			strategy: shoot.PatchUpdates, offers: append(shoot.Offers{expired}, later[3:]...), want: "1.1.0", fails: true,
		},
		"major has come to its end": {
			offers: shoot.Offers{{Version: "1.0.0"}, expired, offerAs("2.0.0", shoot.Expired)}, want: "1.1.0", fails: true,
		},
	} {
		after := maintainedShoot(t, func(s *fake.Shoot) {
			s.Maintenance.AutoUpdateImages = c.auto
			s.Pools = []shoot.Pool{linuxPool("a", "1.1.0", "")}
			s.Images = map[string]shoot.Image{"a": {Strategy: c.strategy, Offers: c.offers}}
		}).maintainFor(day)

		assert.Equal(t, c.want, after.Pools[0].ImageVersion, name)
		assert.Equal(t, c.fails, after.Maintenance.Failure != "", name)
	}
}

func TestAPoolWithNowhereToGoStopsNoOtherUpdate(t *testing.T) {
	linux := shoot.Offers{offerAs("1.0.0", shoot.Expired), {Version: "2.0.0"}}
	s := maintainedShoot(t, func(s *fake.Shoot) {
		s.Offers = shoot.Offers{offerAs("1.37.2", shoot.Expired), {Version: "1.37.3"}}
		s.Pools = []shoot.Pool{linuxPool("arm", "1.0.0", ""), linuxPool("amd", "1.0.0", ""), linuxPool("own", "1.0.0", "")}
		s.Images = map[string]shoot.Image{
			"arm": {Offers: linux, Fitting: func(_, _ string) shoot.Offers { return linux[:1] }},
			"amd": {Offers: linux},
		}
	})
	before, earlier := s.Shoot(demo), len(s.Events())

	after := s.maintainFor(day)

	assert.Equal(t, "1.37.3", after.KubernetesVersion)
	assert.Equal(t, []shoot.Pool{before.Pools[0], linuxPool("amd", "2.0.0", ""), before.Pools[2]}, after.Pools)
	assert.Equal(t, before.Generation+1, after.Generation, "it takes one write")
	assert.Equal(t, `Cannot update image "linux" of pool "arm" from 1.0.0, although it has expired: `+
		`the CloudProfile offers no later version that fits the pool and the update strategy "major".`,
		after.Maintenance.Failure)
	assert.Equal(t,
		[]string{"Normal KubernetesVersionMaintenance", "Normal MachineImageVersionMaintenance", "Warning MaintenanceFailed"},
		events(s.Garden)[earlier:])

	s.edit(func(stored *fake.Shoot) { stored.Pools = stored.Pools[1:] })
	assert.Empty(t, s.maintainFor(0).Maintenance.Failure)
}

func TestAPoolsOwnVersionKeepsCloseBehindTheControlPlane(t *testing.T) {
	const plane = "1.37.2"
	running, expired := offerAs(plane, shoot.Supported), offerAs(plane, shoot.Expired)
	for name, c := range map[string]struct {
		auto                         bool
		pool                         string
		offers                       shoot.Offers
		wantPlane, wantPool, failure string
	}{
		"it stays while it is on offer": {
			pool: "1.36.0", offers: shoot.Offers{running, {Version: "1.36.0"}, {Version: "1.36.1"}},
			wantPlane: plane, wantPool: "1.36.0",
		},
		"an automatic patch": {
			auto: true, pool: "1.36.0", offers: shoot.Offers{running, {Version: "1.36.0"}, {Version: "1.36.1"}},
			wantPlane: plane, wantPool: "1.36.1",
		},
		"forced, but not past the control plane": {
			pool: "1.36.0", offers: shoot.Offers{running, offerAs("1.36.0", shoot.Expired), {Version: "1.37.5"}},
			wantPlane: plane, wantPool: plane,
		},
		"forced together": {
			pool: plane, offers: shoot.Offers{expired, {Version: "1.38.0"}},
			wantPlane: "1.38.0", wantPool: "1.38.0",
		},
		"pulled along": {
			pool: "1.34.0", offers: shoot.Offers{expired, {Version: "1.34.0"}, {Version: "1.35.0"}, {Version: "1.38.0"}},
			wantPlane: "1.38.0", wantPool: "1.35.0",
		},
		"holding the control plane back": {
			pool: "1.34.0", offers: shoot.Offers{expired, {Version: "1.34.0"}, {Version: "1.38.0"}},
			wantPlane: plane, wantPool: "1.34.0",
			failure: `Cannot update Kubernetes from 1.37.2, although it has expired: ` +
				`pool "a" cannot leave Kubernetes 1.34.0, which is too old for 1.38.0.`,
		},
		"stored newer than the control plane": {
			auto: true, pool: "1.38.0", offers: shoot.Offers{running, {Version: "1.38.0"}, {Version: "1.38.1"}},
			wantPlane: plane, wantPool: "1.38.0",
		},
	} {
		after := maintainedShoot(t, func(s *fake.Shoot) {
			s.Maintenance.AutoUpdate, s.Offers, s.Pools = c.auto, c.offers, []shoot.Pool{linuxPool("a", "1.0.0", c.pool)}
		}).maintainFor(day)

		got := []string{after.KubernetesVersion, after.Pools[0].KubernetesVersion, after.Maintenance.Failure}
		assert.Equal(t, []string{c.wantPlane, c.wantPool, c.failure}, got, name)
	}
}

func TestAnImageMovesWithAKubeletThatItCannotRun(t *testing.T) {
	linux := shoot.Offers{{Version: "1.0.0"}, {Version: "2.0.0"}}
	var forNewKubelet shoot.Offers
	s := maintainedShoot(t, func(s *fake.Shoot) {
		s.Offers = shoot.Offers{offerAs("1.37.2", shoot.Expired), {Version: "1.38.0"}}
		s.Pools = []shoot.Pool{linuxPool("a", "1.0.0", "")}
		s.Images = map[string]shoot.Image{"a": {Offers: linux, Fitting: func(_, kubelet string) shoot.Offers {
			return map[string]shoot.Offers{"1.37.2": linux, "1.38.0": forNewKubelet}[kubelet]
		}}}
	})

	held := s.maintainFor(day)
	assert.Equal(t, "1.37.2", held.KubernetesVersion)
	assert.Contains(t, held.Maintenance.Failure, `no version of image "linux" of pool "a" that can run Kubernetes 1.38.0`)

	forNewKubelet = linux[1:]
	moved := s.maintainFor(day)
	assert.Equal(t, "1.38.0", moved.KubernetesVersion)
	assert.Equal(t, "2.0.0", moved.Pools[0].ImageVersion)
	assert.Empty(t, moved.Maintenance.Failure)
}

func TestAnUpgradeRemovesTheFieldsThatItsVersionForbids(t *testing.T) {
	past := shoot.RetiredField{Path: "spec.past", Since: "1.37.0"}
	future := shoot.RetiredField{Path: "spec.future", Since: "1.39.0"}
	s := maintainedShoot(t, func(s *fake.Shoot) {
		s.Offers = shoot.Offers{{Version: "1.38.0"}}
		s.Retired = []shoot.RetiredField{past, {Path: "spec.a", Since: "1.38.0"}, future}
	})

	assert.Equal(t, []shoot.RetiredField{past, future}, s.maintainFor(day).Retired)
	assert.Equal(t, "Updated Kubernetes from 1.37.2 to 1.38.0, because the CloudProfile no longer offers it. "+
		"Removed spec.a, which Kubernetes 1.38.0 forbids.", s.Events()[len(s.Events())-1].Message)
}

func TestAMissingProfileForcesNothing(t *testing.T) {
	s := maintainedShoot(t, func(s *fake.Shoot) {
		s.MissingProfile, s.Offers, s.Maintenance.Requested = "gone", shoot.Offers{{Version: "1.38.0"}}, true
	})
	writes := s.Writes()

	_, err := s.calendar().Maintain(t.Context(), demo)

	require.EqualError(t, err, "CloudProfile gone does not exist")
	assert.Equal(t, writes, s.Writes())
}

func TestAProfileThatLagsInTheCacheForcesNothing(t *testing.T) {
	s := maintainedShoot(t, func(s *fake.Shoot) {
		s.Offers, s.Maintenance.Requested = shoot.Offers{{Version: "1.38.0"}}, true
	})
	s.Lag()
	s.edit(func(stored *fake.Shoot) { stored.Offers = shoot.Offers{{Version: "1.37.2"}, {Version: "1.38.0"}} })

	_, err := s.calendar().Maintain(t.Context(), demo)

	require.ErrorIs(t, err, ports.ErrConflict)
	assert.Equal(t, "1.37.2", s.Shoot(demo).KubernetesVersion)
}

// withoutNewest is an application's filter on the versions of Kubernetes.
type withoutNewest struct{ ports.Shoots }

func (p withoutNewest) Offers(ctx context.Context, key object.Key) (shoot.Offers, error) {
	offers, err := p.Shoots.Offers(ctx, key)
	return offers[1:], err
}

func TestMaintenanceTakesNoVersionThatThePortOfShootsWithholds(t *testing.T) {
	s := maintainedShoot(t, func(s *fake.Shoot) { s.Offers = shoot.Offers{{Version: "1.38.1"}, {Version: "1.38.0"}} })
	calendar := s.calendar()
	calendar.Shoots = withoutNewest{calendar.Shoots}

	require.NoError(t, s.Run(t.Context(), day, fake.Over(demo, calendar.Maintain)))

	assert.Equal(t, "1.38.0", s.Shoot(demo).KubernetesVersion)
}

func TestARefusedUpdateOfAPoolIsReported(t *testing.T) {
	s := maintainedShoot(t, func(s *fake.Shoot) {
		s.Pools = []shoot.Pool{linuxPool("a", "1.0.0", "")}
		s.Images = map[string]shoot.Image{"a": {Offers: shoot.Offers{{Version: "2.0.0"}}}}
	})
	s.FailWrites(errLocked)

	const want = `The versions of pool "a" cannot be updated: the API refuses it: a feature gate is locked`
	assert.Equal(t, want, s.maintainFor(day).Maintenance.Failure)
	assert.Equal(t, "2.0.0", s.maintainFor(day).Pools[0].ImageVersion)
}

func TestWithoutTheMaintenancePortKubernetesIsStillUpdated(t *testing.T) {
	s := maintainedShoot(t, func(s *fake.Shoot) {
		s.Offers, s.Pools = shoot.Offers{{Version: "1.38.0"}}, []shoot.Pool{linuxPool("a", "1.0.0", "")}
	})
	calendar := s.calendar()
	calendar.Maintenance = nil

	require.NoError(t, s.Run(t.Context(), day, fake.Over(demo, calendar.Maintain)))

	assert.Equal(t, "1.38.0", s.Shoot(demo).KubernetesVersion)
	assert.Empty(t, s.Shoot(demo).Maintenance.Failure)
}

func TestTheForecastComesTrue(t *testing.T) {
	s := runningShoot(t)
	start := s.Now()
	s.edit(func(stored *fake.Shoot) {
		stored.Maintenance = shoot.Maintenance{Window: tenToEleven, AutoUpdate: true}
		stored.Offers = shoot.Offers{
			offerUntil("1.37.2", start.Add(2*day)),
			offerUntil("1.37.3", start.Add(5*day+10*time.Hour+20*time.Minute)), // It expires inside a window.
			offerUntil("1.38.0", start.Add(day)),
			offerUntil("1.39.0", start.Add(20*day)),
		}
		stored.Pools = []shoot.Pool{linuxPool("a", "1.0.0", "")}
		stored.Images = map[string]shoot.Image{
			"a": {Offers: shoot.Offers{offerUntil("1.0.0", start.Add(9*day)), {Version: "2.0.0"}}},
		}
	})
	facts, err := s.Maintenance().InNamespace(t.Context(), namespace)
	require.NoError(t, err)
	state := func(of fake.Shoot) []string {
		return []string{of.KubernetesVersion, of.Pools[0].ImageVersion, of.Maintenance.Failure}
	}

	var told []string
	for _, u := range shoot.Forecast(facts[0], start) {
		told = append(told, u.At.Sub(start).Truncate(day).String()+" "+u.From+">"+u.To)
		before := state(s.maintainFor(u.At.Sub(s.Now()) - time.Second))
		after := state(s.maintainFor(2 * time.Second))
		assert.Contains(t, before, u.From)
		assert.NotEqual(t, before, after)
		if u.To != "" {
			assert.Contains(t, after, u.To)
		}
	}

	assert.Equal(t, []string{
		"120h0m0s 1.37.3>1.38.0", "144h0m0s 1.38.0>1.39.0", "216h0m0s 1.0.0>2.0.0", "480h0m0s 1.39.0>",
	}, told)
}
