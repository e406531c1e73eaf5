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
)

func (s *shootStory) storedSeed() seed.Seed {
	stored, err := s.Seeds().Seed(s.t.Context(), "local")
	require.NoError(s.t, err)
	return stored
}

// recordCluster makes it the one in the Seed's status, and the one that answers.
func (s *shootStory) recordCluster(c seed.Cluster) {
	stored := s.storedSeed()
	stored.Status.Cluster = c
	require.NoError(s.t, s.Seeds().Apply(s.t.Context(), seed.SetStatus{Seed: stored.Meta, Status: stored.Status}))
	s.site.SetIdentity(c.Identity, c.UID)
}

func (s *shootStory) confirmCluster(name string) {
	stored := s.storedSeed()
	stored.ConfirmedCluster = name
	s.PutSeed(stored)
	s.heartbeat()
}

func TestASeedIsServedOnlyInItsOwnCluster(t *testing.T) {
	cluster := func(identity string, uid object.UID) seed.Cluster { return seed.Cluster{Identity: identity, UID: uid} }
	for name, c := range map[string]struct {
		recorded, found seed.Cluster
		// confirmation is empty if none is needed.
		confirmation string
	}{
		"the same":                         {cluster("north", "1"), cluster("north", "1"), ""},
		"it has gained its ConfigMap":      {cluster("1", "1"), cluster("north", "1"), ""},
		"it has lost its ConfigMap":        {cluster("north", "1"), cluster("1", "1"), ""},
		"no UID on record":                 {cluster("north", ""), cluster("north", "1"), ""},
		"no UID on record, gained":         {cluster("1", ""), cluster("north", "1"), ""},
		"no UID on record, another":        {cluster("north", ""), cluster("south", "2"), "south"},
		"another":                          {cluster("north", "1"), cluster("south", "2"), "south"},
		"another without a ConfigMap":      {cluster("north", "1"), cluster("2", "2"), "2"},
		"built anew with the old identity": {cluster("north", "1"), cluster("north", "2"), "2"},
		"a copy with its own identity":     {cluster("north", "1"), cluster("south", "1"), "south"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShootStory(t)
			s.recordCluster(c.recorded)
			s.site.SetIdentity(c.found.Identity, c.found.UID)
			lastServed := s.Now()
			s.Advance(time.Second)
			s.heartbeat()

			want := cluster(c.recorded.Identity, c.found.UID)
			if c.confirmation != "" {
				for _, useless := range []string{"true", c.recorded.Identity} {
					s.confirmCluster(useless)
				}
				status := s.storedSeed().Status
				assert.Equal(t, c.recorded, status.Cluster)
				assert.Equal(t, object.False, status.Ready.Status)
				assert.Contains(t, status.Ready.Message, seed.ConfirmAnnotation+"="+c.confirmation)
				assert.Equal(t, lastServed, s.lastHeartbeat())
				assert.Equal(t, []string{"Warning WrongCluster"}, events(s.Garden))

				s.confirmCluster(c.confirmation)
				want = c.found
			}
			s.heartbeat()
			status := s.storedSeed().Status
			assert.Equal(t, want, cluster(status.Cluster.Identity, status.Cluster.UID))
			assert.Equal(t, object.True, status.Ready.Status)
			assert.Equal(t, s.Now(), s.lastHeartbeat())
		})
	}
}

func TestAnOldConfirmationAdmitsNoFurtherCluster(t *testing.T) {
	s := newShootStory(t)
	s.site.SetIdentity("south", "2")
	s.confirmCluster("south")
	require.Equal(t, "south", s.storedSeed().Status.Cluster.Identity)

	s.site.SetIdentity("south", "3")
	s.heartbeat()

	assert.Equal(t, seed.WrongCluster, s.storedSeed().Status.Ready.Reason)
}

func TestSilenceDoesNotHideThatTheClusterIsWrong(t *testing.T) {
	s := runningShoot(t)
	settle(t, s.Garden, s.care.Reconcile, demo)
	policy := seed.MonitorPolicy{Started: s.Now(), Period: 40 * time.Second, ShootPeriod: 200 * time.Second}
	monitor := &service.Monitor{Seeds: s.Seeds(), Shoots: s.Shoots(), Events: s, Clock: s, Policy: policy}
	s.site.SetIdentity("south", "2")
	s.heartbeat()
	refusal := s.storedSeed().Status.Ready

	s.Advance(time.Hour)
	settle(t, s.Garden, monitor.Reconcile, local)
	settle(t, s.Garden, s.seeds.Reconcile, local)

	assert.Equal(t, refusal, s.storedSeed().Status.Ready)
	assert.Equal(t, shoot.LabelUnknown, s.Shoot(demo).Label)
	assert.True(t, s.storedSeed().IsSilent(), "a Seed that was made from a Shoot can go with it")
	assert.Contains(t, events(s.Garden), "Warning WrongCluster")

	s.site.SetUnreachable(errBroken)
	_, err := s.seeds.Reconcile(t.Context(), local)
	require.Error(t, err)
	assert.Contains(t, s.storedSeed().Status.Ready.Message, errBroken.Error(), "the cause has changed")
}
