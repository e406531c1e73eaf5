package service_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

var errLocked = fmt.Errorf("%w: a feature gate is locked", ports.ErrRefused)

// refusingShoots refuses the updates to one version.
type refusingShoots struct {
	ports.Shoots
	version  string
	refusals int
}

func (p *refusingShoots) Apply(ctx context.Context, change shoot.Change) error {
	if c, isUpdate := change.(shoot.Update); isUpdate && c.KubernetesVersion == p.version {
		p.refusals++
		return errLocked
	}
	return p.Shoots.Apply(ctx, change)
}

// expiredShoot can only go on to a version that the API refuses.
func expiredShoot(t *testing.T, requested bool) (*shootStory, *refusingShoots, fake.Pass) {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) {
		stored.Offers = shoot.Offers{{Version: "1.38.0"}}
		stored.Maintenance = shoot.Maintenance{Window: tenToEleven, Requested: requested}
	})
	calendar, api := s.calendar(), &refusingShoots{Shoots: s.Shoots(), version: "1.38.0"}
	calendar.Shoots = api
	return s, api, fake.Over(demo, calendar.Maintain)
}

const lockedOut = "Kubernetes cannot be updated from 1.37.2 to 1.38.0: the API refuses it: a feature gate is locked"

func TestARefusedUpgradeIsReportedAndTriedOnceInEachWindow(t *testing.T) {
	s, api, maintain := expiredShoot(t, false)

	require.NoError(t, s.Run(t.Context(), 2*day, maintain))
	assert.Equal(t, lockedOut, s.Shoot(demo).Maintenance.Failure)
	assert.Equal(t, 2, api.refusals)
	assert.Contains(t, events(s.Garden), "Warning MaintenanceFailed")

	api.version = ""
	require.NoError(t, s.Run(t.Context(), day, maintain))
	assert.Equal(t, "1.38.0", s.Shoot(demo).KubernetesVersion)
	assert.Empty(t, s.Shoot(demo).Maintenance.Failure)
}

func TestARefusedUpgradeUsesTheRequestUp(t *testing.T) {
	s, _, maintain := expiredShoot(t, true)
	earlier := len(s.Events())

	require.NoError(t, s.Run(t.Context(), time.Hour, maintain))

	assert.False(t, s.Shoot(demo).Maintenance.Requested)
	assert.Equal(t, lockedOut, s.Shoot(demo).Maintenance.Failure)
	assert.Equal(t, []string{"Warning MaintenanceFailed"}, events(s.Garden)[earlier:])
}

func TestAnUpgradeByHandEndsTheFailure(t *testing.T) {
	s, _, maintain := expiredShoot(t, true)
	require.NoError(t, s.Run(t.Context(), time.Hour, maintain))

	s.edit(func(stored *fake.Shoot) { stored.KubernetesVersion = "1.38.0" })
	require.NoError(t, s.Run(t.Context(), 0, maintain))

	assert.Empty(t, s.Shoot(demo).Maintenance.Failure)
}

func TestAnOutageIsNoRefusal(t *testing.T) {
	s := officeHours(t)
	s.Advance(19 * time.Hour)
	s.FailWrites(errBroken)
	_, err := s.calendar().Hibernate(t.Context(), demo)
	require.ErrorIs(t, err, errBroken)
	assert.True(t, s.hibernatedAfter(time.Minute))
}

func TestARefusedHibernationIsReportedAndSkipped(t *testing.T) {
	s := officeHours(t)
	refusal := func() object.Condition { return object.Find(s.Shoot(demo).Health.Constraints, shoot.ScheduleFollowed) }
	s.FailWrites(errLocked)

	require.False(t, s.hibernatedAfter(19*time.Hour))
	assert.Contains(t, events(s.Garden), "Warning HibernationRefused")
	assert.False(t, s.hibernatedAfter(time.Hour), "the API would take it by now")
	assert.False(t, s.hibernatedAfter(13*time.Hour))
	settle(t, s.Garden, s.care.Reconcile, demo)
	message := "The scheduled hibernation was skipped: the API refuses it: a feature gate is locked"
	assert.Equal(t, message, refusal().Message)

	assert.True(t, s.hibernatedAfter(10*time.Hour))
	assert.Zero(t, refusal())
}

func TestAHibernationThatIsRefusedUntilTheNextHealthCheckIsRetried(t *testing.T) {
	s := officeHours(t)
	settle(t, s.Garden, s.care.Reconcile, demo)
	s.Advance(19 * time.Hour)
	require.Equal(t, "Reconcile Succeeded", s.settle())
	unchecked := s.Shoot(demo).Health
	progressing := shoot.HibernationPossible.Is(object.Progressing, "", "")
	unchecked.Constraints = object.With(unchecked.Constraints, progressing, s.Now())
	require.NoError(t, s.Shoots().Apply(t.Context(), shoot.SetHealth{Shoot: s.Shoot(demo).Shoot, Health: unchecked}))

	s.FailWrites(errLocked)
	_, err := s.calendar().Hibernate(t.Context(), demo)

	require.ErrorIs(t, err, ports.ErrRefused)
	assert.True(t, s.hibernatedAfter(time.Second))
}
