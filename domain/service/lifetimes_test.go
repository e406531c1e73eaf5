package service_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	expiry "github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

const trialLifetime = 14 * day

var trialQuota, teamQuota = inDev("trial"), inDev("team")

// lifetimeStory has a new Shoot whose binding lists two Quotas. One of them has trialLifetime.
type lifetimeStory struct {
	*fake.Garden
	t       *testing.T
	service *service.Lifetimes
	port    *faultyLifetimes
}

// faultyLifetimes fails every read and every deletion with the given errors, unless they are nil.
type faultyLifetimes struct {
	ports.Lifetimes
	read, deletion error
	// beforeDeletion, if set, runs between the decision to delete and the write.
	beforeDeletion func()
}

func (p *faultyLifetimes) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (expiry.Facts, error) {
	if p.read != nil {
		return expiry.Facts{}, p.read
	}
	return p.Lifetimes.Facts(ctx, key, fresh)
}

func (p *faultyLifetimes) Apply(ctx context.Context, change expiry.Change) error {
	_, deletes := change.(expiry.Delete)
	if deletes && p.beforeDeletion != nil {
		p.beforeDeletion()
	}
	if deletes && p.deletion != nil {
		return p.deletion
	}
	return p.Lifetimes.Apply(ctx, change)
}

func newLifetimeStory(t *testing.T) lifetimeStory {
	g := fake.NewGarden()
	s := lifetimeStory{Garden: g, t: t, port: &faultyLifetimes{Lifetimes: g.Lifetimes()}}
	s.service = &service.Lifetimes{Lifetimes: s.port, Events: g, Clock: g, SyncPeriod: time.Hour}
	s.putQuota(trialQuota, 14)
	s.putQuota(teamQuota, 0)
	b := binding.Binding{Meta: meta(inDev("cloud")), Kind: object.SecretBinding}
	b.Quotas = []object.Key{teamQuota, trialQuota}
	g.PutBinding(b)
	bound := newShoot(demo)
	bound.Binding = b.Ref()
	g.PutShoot(bound)
	require.NoError(t, g.Shoots().Apply(t.Context(), shoot.Protect{Shoot: g.Shoot(demo).Meta}))
	return s
}

func (s lifetimeStory) putQuota(key object.Key, days int) {
	s.PutTarget(binding.Target{Meta: meta(key), Kind: object.Quota})
	s.SetLifetime(key, days)
}

func (s lifetimeStory) run(span time.Duration) {
	s.t.Helper()
	require.NoError(s.t, s.Run(s.t.Context(), span, fake.Over(demo, s.service.Reconcile)))
}

func (s lifetimeStory) facts() expiry.Facts {
	facts, err := s.Lifetimes().Facts(s.t.Context(), demo, ports.Live)
	require.NoError(s.t, err)
	return facts
}

func (s lifetimeStory) in(span time.Duration) string { return s.Now().Add(span).Format(time.RFC3339) }

// requireDeletionIn checks that the date is shown, and that the Shoot is deleted then and not a second earlier.
func (s lifetimeStory) requireDeletionIn(span time.Duration) {
	s.t.Helper()
	s.run(0)
	assert.Equal(s.t, s.in(span), s.facts().Annotations.Expiration)
	assert.Contains(s.t, s.facts().Constraint.Message, "will be deleted on "+s.in(span))
	s.run(span - time.Second)
	require.False(s.t, s.Shoot(demo).Terminating, "it is deleted early")
	assert.False(s.t, s.facts().Annotations.Confirmed)
	s.run(time.Second)
	require.True(s.t, s.Shoot(demo).Terminating, "it is not deleted")
}

func TestANewShootIsDeletedOneLifetimeAfterItsCreation(t *testing.T) {
	s := newLifetimeStory(t)
	s.Advance(3 * time.Second)

	s.requireDeletionIn(trialLifetime - 3*time.Second)

	assert.Equal(t, []string{"Warning ExpirationScheduled", "Warning Expired"}, events(s.Garden))
}

func TestAShootThatWaitsForItsDateIsNotWrittenTo(t *testing.T) {
	s := newLifetimeStory(t)
	s.run(0)
	before := s.Writes()

	s.run(trialLifetime - time.Second)

	assert.Equal(t, before, s.Writes())
}

func TestTheShortestLifetimeCounts(t *testing.T) {
	s := newLifetimeStory(t)
	s.SetLifetime(teamQuota, 3)

	s.requireDeletionIn(3 * day)
}

func TestAnOldShootGetsTheFullNotice(t *testing.T) {
	for _, annotation := range []string{"", "soon", "2001-01-01T00:00:00Z", "9999-12-31T23:59:59-05:00"} {
		t.Run(fmt.Sprintf("annotated with %q", annotation), func(t *testing.T) {
			s := newLifetimeStory(t)
			s.SetExpiration(demo, annotation)
			s.Advance(400 * day)

			s.requireDeletionIn(trialLifetime)
		})
	}
}

func TestALifetimeThatComesLaterGivesTheFullNotice(t *testing.T) {
	s := newLifetimeStory(t)
	s.SetLifetime(trialQuota, 0)
	s.run(100 * day)
	assert.Empty(t, s.Events())

	s.SetLifetime(trialQuota, 14)

	s.requireDeletionIn(trialLifetime)
}

func TestAnAnnouncedDateIsNeverBroughtForward(t *testing.T) {
	for name, edit := range map[string]func(lifetimeStory){
		"a shorter lifetime":    func(s lifetimeStory) { s.SetLifetime(trialQuota, 1) },
		"an earlier time":       func(s lifetimeStory) { s.SetExpiration(demo, s.in(time.Hour)) },
		"a time in the past":    func(s lifetimeStory) { s.SetExpiration(demo, s.in(-day)) },
		"a malformed time":      func(s lifetimeStory) { s.SetExpiration(demo, "never") },
		"no annotation anymore": func(s lifetimeStory) { s.SetExpiration(demo, "") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newLifetimeStory(t)
			s.run(4 * day)

			edit(s)

			s.requireDeletionIn(10 * day)
		})
	}
}

func TestAMemberExtendsAShootsLife(t *testing.T) {
	s := newLifetimeStory(t)
	s.run(13 * day)

	s.SetExpiration(demo, s.in(5*day))

	s.requireDeletionIn(5 * day)
	announcedTwice := []string{"Warning ExpirationScheduled", "Warning ExpirationScheduled", "Warning Expired"}
	assert.Equal(t, announcedTwice, events(s.Garden))
}

func TestALongerLifetimeMovesTheDate(t *testing.T) {
	s := newLifetimeStory(t)
	s.run(13 * day)

	s.SetLifetime(trialQuota, 20)

	s.requireDeletionIn(7 * day)
}

func TestCorrectingALifetimeThatWasTooShortSavesAnOldShoot(t *testing.T) {
	s := newLifetimeStory(t)
	s.Advance(100 * day)
	s.SetLifetime(trialQuota, 1)
	s.run(time.Hour)

	s.SetLifetime(trialQuota, 90)

	s.requireDeletionIn(90*day - time.Hour)
}

func TestADateThatAShootShowsAlreadyIsNotBroughtForward(t *testing.T) {
	s := newLifetimeStory(t)
	s.SetExpiration(demo, s.in(90*day))

	s.requireDeletionIn(90 * day)
}

func TestARefusedDeletionIsTriedAgainEvenIfChecksAreRare(t *testing.T) {
	s := newLifetimeStory(t)
	s.service.SyncPeriod, s.port.deletion = 36*time.Hour, ports.ErrRefused
	s.run(trialLifetime + 5*day)

	s.port.deletion = nil
	s.run(6 * time.Hour)

	assert.True(t, s.Shoot(demo).Terminating)
}

func TestARefusedDeletionThatNobodyHasTriedAgainIsAnnouncedAnew(t *testing.T) {
	s := newLifetimeStory(t)
	s.port.deletion = ports.ErrRefused
	s.run(trialLifetime + 5*day)

	s.port.deletion = nil
	s.Advance(25 * time.Hour)

	s.requireDeletionIn(trialLifetime)
}

func TestAHugeLifetimeDoesNotOverflow(t *testing.T) {
	s := newLifetimeStory(t)
	s.SetLifetime(trialQuota, math.MaxInt32)

	s.run(day)

	assert.Greater(t, expiry.Announced(s.facts().Constraint).Year(), 2200)
}

func TestADateThatWasMissedByLessThanADayStillCounts(t *testing.T) {
	s := newLifetimeStory(t)
	s.run(0)

	s.Advance(trialLifetime + 23*time.Hour)
	s.run(0)

	assert.True(t, s.Shoot(demo).Terminating)
}

func TestADateThatWasMissedByLongIsAnnouncedAnew(t *testing.T) {
	s := newLifetimeStory(t)
	s.run(0)

	s.Advance(trialLifetime + 25*time.Hour)

	s.requireDeletionIn(trialLifetime)
}

func TestAShootLosesItsDateWithItsLifetime(t *testing.T) {
	s := newLifetimeStory(t)
	s.run(day)

	s.SetLifetime(trialQuota, 0)
	s.run(100 * day)

	assert.False(t, s.Shoot(demo).Terminating)
	assert.Zero(t, s.facts().Annotations)
	assert.Zero(t, s.facts().Constraint)
	assert.Equal(t, []string{"Warning ExpirationScheduled", "Normal NoExpiration"}, events(s.Garden))
}

func TestAMissingQuotaSuspendsTheExpiry(t *testing.T) {
	for _, missing := range []object.Key{trialQuota, teamQuota} {
		t.Run(missing.Name, func(t *testing.T) {
			s := newLifetimeStory(t)
			s.run(day)

			s.Delete(ref(object.Quota, missing))
			s.run(13*day + time.Hour)
			assert.False(t, s.Shoot(demo).Terminating)
			assert.Contains(t, s.facts().Constraint.Message, "Quota "+missing.String()+" does not exist")

			s.putQuota(missing, 14)
			s.requireDeletionIn(trialLifetime)
		})
	}
}

func TestAQuotaThatCannotBeReadLeadsToNoChange(t *testing.T) {
	s := newLifetimeStory(t)
	s.run(0)
	s.Advance(trialLifetime)
	before := s.Writes()
	s.port.read = errBroken

	_, err := s.service.Reconcile(t.Context(), demo)

	assert.ErrorIs(t, err, errBroken)
	assert.Equal(t, before, s.Writes())
}

func TestAnExpiryIsConfirmedLive(t *testing.T) {
	s := newLifetimeStory(t)
	s.port.deletion = errBroken
	require.ErrorIs(t, s.Run(t.Context(), trialLifetime, fake.Over(demo, s.service.Reconcile)), errBroken)
	s.port.deletion = nil

	defer s.Lag()()
	s.SetLifetime(trialQuota, 0)
	s.run(0)

	assert.False(t, s.Shoot(demo).Terminating)
	assert.Zero(t, s.facts().Annotations)
}

func TestAnExtensionAtTheLastMomentStopsTheDeletion(t *testing.T) {
	s := newLifetimeStory(t)
	s.port.beforeDeletion = func() { s.SetExpiration(demo, s.in(day)) }

	s.run(trialLifetime)

	assert.False(t, s.Shoot(demo).Terminating)
	assert.Equal(t, expiry.Annotations{Expiration: s.in(day)}, s.facts().Annotations)
}

func TestARefusedDeletionShowsOnTheShootAndIsTriedAgain(t *testing.T) {
	s := newLifetimeStory(t)
	s.port.deletion = fmt.Errorf("%w: its Project asks for dual approval", ports.ErrRefused)

	s.run(trialLifetime + 5*day)
	assert.Contains(t, s.facts().Constraint.Message, "could not be deleted: the API refuses it: its Project asks")
	assert.Equal(t, []string{"Warning ExpirationScheduled", "Warning ExpiredDeletionRefused"}, events(s.Garden))

	s.port.deletion = nil
	s.run(time.Hour)
	assert.True(t, s.Shoot(demo).Terminating)
}

func TestAUsersConfirmationOfTheDeletionStays(t *testing.T) {
	s := newLifetimeStory(t)
	confirm := expiry.Annotate{Shoot: s.Shoot(demo).Meta, To: expiry.Annotations{Confirmed: true}}
	require.NoError(t, s.Lifetimes().Apply(t.Context(), confirm))

	s.run(day)

	assert.Equal(t, expiry.Annotations{Expiration: s.in(13 * day), Confirmed: true}, s.facts().Annotations)
}

func TestARefusedAnnouncementIsAFailure(t *testing.T) {
	s := newLifetimeStory(t)
	s.FailWrites(ports.ErrRefused)

	_, err := s.service.Reconcile(t.Context(), demo)

	assert.ErrorIs(t, err, ports.ErrRefused)
	assert.Empty(t, s.Events())
}
