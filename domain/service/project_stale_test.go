package service_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

type staleStory struct {
	projectStory
	stale *service.Staleness
}

func newStaleStory(t *testing.T) staleStory {
	s := readyProject(t)
	policy := project.StalePolicy{
		MinimumLifetime: 30 * day,
		GracePeriod:     14 * day,
		Expiration:      90 * day,
		SyncPeriod:      1000 * day,
	}
	return staleStory{s, &service.Staleness{Projects: s.Projects(), Events: s, Clock: s, Policy: policy}}
}

// announcedProject is stale, and has a date for its deletion, which is 76 days away.
func announcedProject(t *testing.T) staleStory {
	s := newStaleStory(t)
	s.after(30 * day)
	require.NotZero(t, s.after(14*day).AutoDelete)
	return s
}

func (s staleStory) after(wait time.Duration) project.Staleness {
	s.t.Helper()
	s.Advance(wait)
	s.again()
	return s.Project("dev").Project.Staleness
}

func (s staleStory) again() time.Duration { return settle(s.t, s.Garden, s.stale.Reconcile, dev) }

func (s staleStory) deleted() bool { return s.Project("dev").Project.Terminating }

// lend has a Shoot of another Project use the target, if there is one, through a binding.
func (s staleStory) lend(target object.Ref, labels texts, used bool) {
	s.PutTarget(binding.Target{Kind: target.Kind, Meta: meta(target.Key), Labels: labels})
	b := binding.Binding{Kind: object.CredentialsBinding, Meta: meta(sb2.Key), Credentials: target}
	if target.Kind == object.Quota {
		b.Credentials, b.Quotas = ref(object.Secret, sb2.Key), []object.Key{target.Key}
	}
	s.PutBinding(b)
	if used {
		borrower := newShoot(sb2.Key)
		borrower.Binding = b.Ref()
		s.PutShoot(borrower)
	}
}

func TestAnIdleProjectIsDeletedOnItsAnnouncedDate(t *testing.T) {
	s := newStaleStory(t)
	assert.Equal(t, 30*day, s.again(), "each pass asks for the moment when the answer changes")
	assert.Zero(t, s.after(30*day-time.Second))

	stale := s.after(time.Second)
	assert.Equal(t, project.Staleness{Since: s.Now()}, stale)
	assert.Equal(t, 14*day, s.again())

	assert.Equal(t, project.Staleness{Since: stale.Since, AutoDelete: stale.Since.Add(90 * day)}, s.after(14*day))
	assert.Equal(t, 76*day, s.again())
	announcement := s.Events()[len(s.Events())-1]
	assert.True(t, announcement.Warning)
	assert.Contains(t, announcement.Message, "will be deleted on 2030-05-01T00:00:00Z")

	s.after(76*day - time.Second)
	assert.False(t, s.deleted())
	s.after(time.Second)
	assert.True(t, s.deleted())
}

func TestADateIsAnnouncedBeforeItIsActedOnEvenIfItHasPassed(t *testing.T) {
	s := newStaleStory(t)
	s.after(30 * day)
	s.Advance(200 * day)

	_, err := s.stale.Reconcile(t.Context(), dev)

	require.NoError(t, err)
	assert.False(t, s.deleted())
	assert.Contains(t, events(s.Garden), "Warning StaleDeletionScheduled")
}

// Each use happens on the day of the deletion, and the cache has not seen it.
func TestUseClearsTheDatesAndStopsTheDeletion(t *testing.T) {
	bound := texts{cbLabel: "true"}
	for name, happen := range map[string]func(staleStory){
		"skip annotation": func(s staleStory) { s.annotate("project.gardener.cloud/skip-stale-check", "1") },
		"activity": func(s staleStory) {
			used := project.RecordActivity{Project: s.Project("dev").Project.Meta, At: s.Now()}
			require.NoError(t, s.Projects().Apply(t.Context(), used))
		},
		"Shoot":                 func(s staleStory) { s.PutShoot(newShoot(demo)) },
		"BackupEntry":           func(s staleStory) { s.PutBackupEntry(demo) },
		"lent Secret":           func(s staleStory) { s.lend(secret, bound, true) },
		"lent InternalSecret":   func(s staleStory) { s.lend(ref(object.InternalSecret, demo), bound, true) },
		"lent WorkloadIdentity": func(s staleStory) { s.lend(ref(object.WorkloadIdentity, demo), bound, true) },
		"lent Quota":            func(s staleStory) { s.lend(quota, nil, true) },
	} {
		s := announcedProject(t)
		s.Advance(76 * day)
		s.Lag()
		happen(s)

		assert.Zero(t, s.after(0), name)
		assert.False(t, s.deleted(), name)
	}
}

func TestWhatDoesNotKeepAProjectFromGoingStale(t *testing.T) {
	for name, happen := range map[string]func(staleStory){
		"an unused binding": func(s staleStory) { s.lend(secret, texts{cbLabel: "true"}, false) },
		"a generated Secret": func(s staleStory) {
			s.lend(secret, texts{cbLabel: "true", "gardener.cloud/role": "kubeconfig"}, true)
		},
		"skip-stale-check=no": func(s staleStory) { s.annotate("project.gardener.cloud/skip-stale-check", "no") },
	} {
		s := newStaleStory(t)
		happen(s)

		assert.NotZero(t, s.after(30*day).Since, name)
	}
}

func TestAnAnnouncedDateOnlyMovesLater(t *testing.T) {
	s := announcedProject(t)
	announced := s.after(0)

	s.stale.Policy.Expiration = 15 * day
	assert.Equal(t, announced, s.after(10*day))
	assert.False(t, s.deleted())

	s.stale.Policy.Expiration = 100 * day
	assert.Equal(t, announced.AutoDelete.Add(10*day), s.after(0).AutoDelete)
}

func TestTheGardensOwnProjectIsNeverStale(t *testing.T) {
	s, garden := newStaleStory(t), object.Key{Name: "garden"}
	s.PutProject(project.Project{Meta: meta(garden), Namespace: "garden"})
	settle(t, s.Garden, s.service.Reconcile, garden)
	s.Advance(1000 * day)

	settle(t, s.Garden, s.stale.Reconcile, garden)

	assert.Zero(t, s.Project("garden").Project.Staleness)
}

func TestAMissingNamespaceIsAnErrorAndNoReasonToDelete(t *testing.T) {
	s := announcedProject(t)
	s.Delete(ref(object.Namespace, object.Key{Name: namespace}))
	s.Advance(100 * day)

	_, err := s.stale.Reconcile(t.Context(), dev)

	require.ErrorContains(t, err, `Namespace "garden-dev" does not exist`)
	assert.False(t, s.deleted())
}

func TestAForecastIsWhatThenHappens(t *testing.T) {
	for _, grace := range []time.Duration{14 * day, 100 * day} {
		s := newStaleStory(t)
		s.stale.Policy.GracePeriod = grace
		usage, err := s.Projects().Usage(t.Context(), "dev", ports.Live)
		require.NoError(t, err)
		fate := project.Forecast(usage, s.stale.Policy, s.Now())
		for again := s.again(); !s.deleted(); again = s.again() {
			s.Advance(again)
		}
		assert.Equal(t, project.Fate{Stale: s.Project("dev").Project.Staleness.Since, Deleted: s.Now()}, fate)

		usage.Residents = []object.Ref{ref(object.Shoot, demo)}
		assert.Zero(t, project.Forecast(usage, s.stale.Policy, s.Now()))
	}
}
