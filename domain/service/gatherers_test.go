package service_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

func TestAGathererThatCannotAskTheHostStillKnowsWhyThereIsNoRoom(t *testing.T) {
	s := runningShoot(t)
	s.site.SetLimit(1)
	second := inDev("second")
	s.PutShoot(newShoot(second))
	settle(t, s.Garden, s.scheduler.Reconcile, second)
	settle(t, s.Garden, s.shoots.Reconcile, second)
	noRoom := func(site ports.Site, reached bool) string {
		gatherer := service.ShootGatherer{
			Shoots: s.Shoots(),
			Site:   func(shoot.Facts) (ports.Site, bool) { return site, reached },
		}
		facts, err := gatherer.Gather(t.Context(), second, ports.Cached)
		require.NoError(t, err)
		return facts.NoRoom
	}
	site, _ := s.Site("local")
	fromHost := noRoom(site, true)
	require.NotEmpty(t, fromHost)

	site.ControlPlanes = nil

	assert.Equal(t, fromHost, noRoom(site, true))
	assert.Equal(t, fromHost, noRoom(ports.Site{}, false))
	assert.Equal(t, object.False, object.Find(s.Shoot(second).Health.Constraints, "SeedHasRoom").Status)

	s.site.SetLimit(2)
	settle(t, s.Garden, s.shoots.Reconcile, second)

	assert.Empty(t, noRoom(site, true))
	assert.Zero(t, object.Find(s.Shoot(second).Health.Constraints, "SeedHasRoom"))
}

func TestOnlyACompleteGatheringReadsTheAttemptOfAShootThatHasSucceeded(t *testing.T) {
	s := runningShoot(t)
	site, _ := s.Site("local")
	require.NoError(t, site.Attempts.Save(t.Context(), s.Shoot(demo).Meta, shoot.Attempt{Number: 7}))

	for complete, want := range map[bool]int{false: 0, true: 7} {
		gatherer := service.ShootGatherer{
			Shoots:   s.Shoots(),
			Site:     func(shoot.Facts) (ports.Site, bool) { return site, true },
			Complete: complete,
		}
		facts, err := gatherer.Gather(t.Context(), demo, ports.Cached)
		require.NoError(t, err)
		assert.Equal(t, want, facts.Attempt.Number)
	}
}

func TestOnlyACompleteGatheringReadsTheExtensionObjects(t *testing.T) {
	s := runningShoot(t)
	site, _ := s.Site("local")
	site.ShootObjects = unreadableObjects{site.ShootObjects}

	for complete, want := range map[bool]error{false: nil, true: errBroken} {
		gatherer := service.ShootGatherer{
			Shoots:   s.Shoots(),
			Site:     func(shoot.Facts) (ports.Site, bool) { return site, true },
			Complete: complete,
		}
		_, err := gatherer.Gather(t.Context(), demo, ports.Cached)
		assert.ErrorIs(t, err, want)
	}
}

type unreadableObjects struct{ ports.ShootObjects }

func (unreadableObjects) Objects(context.Context, shoot.TechnicalID) ([]shoot.ExtensionObject, error) {
	return nil, errBroken
}

func TestARefusedSeedSaysWhyItIsNotServed(t *testing.T) {
	s := newShootStory(t)

	require.NoError(t, s.seeds.Refuse(t.Context(), "local", &seed.WrongClusterError{}))

	stored, err := s.Seeds().Seed(t.Context(), "local")
	require.NoError(t, err)
	assert.Equal(t, object.False, stored.Status.Ready.Status)
	assert.Equal(t, seed.WrongCluster, stored.Status.Ready.Reason)
	assert.Contains(t, events(s.Garden), "Warning "+string(seed.WrongCluster))
}
