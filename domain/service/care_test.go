package service_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

// check runs care, and returns the label and each condition and constraint as "Status Reason".
func (s *shootStory) check() []string {
	s.t.Helper()
	settle(s.t, s.Garden, s.care.Reconcile, demo)
	stored := s.Shoot(demo)
	found := []string{string(stored.Label)}
	for _, c := range append(stored.Health.Conditions, stored.Health.Constraints...) {
		found = append(found, fmt.Sprint(c.Status, " ", c.Reason))
	}
	return found
}

var healthy = []string{
	"healthy",
	"True HealthzRequestSucceeded",
	"True ControlPlaneRunning",
	"True SystemComponentsRunning",
	"True NoProblematicWebhooks",
	"True NoProblematicWebhooks",
}

func TestAHealthyShootIsReportedSoOnlyAfterACheck(t *testing.T) {
	s := runningShoot(t)
	assert.Equal(t, object.Progressing, s.Shoot(demo).Health.Conditions[0].Status)

	assert.Equal(t, healthy, s.check())
	s.Advance(settle(t, s.Garden, s.care.Reconcile, demo))
	assert.Equal(t, time.Minute, settle(t, s.Garden, s.care.Reconcile, demo))
}

func TestEachFailureHasItsReason(t *testing.T) {
	for component, want := range map[shoot.Component][]string{
		shoot.Etcd: {
			"unhealthy",
			"False HealthzRequestError", "False EtcdUnhealthy", "True SystemComponentsRunning",
			"True NoProblematicWebhooks", "True NoProblematicWebhooks",
		},
		shoot.APIServer: {
			"unhealthy",
			"False HealthzRequestFailed", "False DeploymentUnhealthy", "Unknown ConditionCheckError",
			"False ConstraintNotChecked", "False ConstraintNotChecked",
		},
		shoot.ControllerManager: {
			"unhealthy",
			"True HealthzRequestSucceeded", "False DeploymentUnhealthy", "True SystemComponentsRunning",
			"True NoProblematicWebhooks", "True NoProblematicWebhooks",
		},
	} {
		s := runningShoot(t)
		s.site.HoldBack(component, "it exited")
		assert.Equal(t, want, s.check())
		assert.Contains(t, s.Shoot(demo).Health.Conditions[1].Message, "it exited")
	}
}

func TestAFailedCheckIsProgressingUntilItsThresholdHasPassed(t *testing.T) {
	s := runningShoot(t)
	s.care.Policy.Thresholds = shoot.Thresholds{
		shoot.APIServerAvailable:  time.Minute,
		shoot.ControlPlaneHealthy: time.Minute,
	}
	s.Advance(10 * time.Minute)
	require.Equal(t, healthy, s.check())

	s.site.HoldBack(shoot.APIServer, "it exited")
	assert.Equal(t, []string{"unknown", "Progressing HealthzRequestFailed"}, s.check()[:2])
	s.Advance(time.Minute)
	assert.Equal(t, []string{"unknown", "Progressing HealthzRequestFailed"}, s.check()[:2])
	s.Advance(time.Second)
	assert.Equal(t, []string{"unhealthy", "False HealthzRequestFailed"}, s.check()[:2])

	s.site.HoldBack(shoot.APIServer, "")
	s.site.HoldBack(shoot.Etcd, "it exited")
	assert.Equal(t, "Progressing HealthzRequestError", s.check()[1], "a new reason starts afresh")
}

func TestAHibernatedShootIsNotChecked(t *testing.T) {
	s := runningShoot(t)
	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = true })
	s.settle()

	assert.Equal(t, []string{
		"healthy",
		"True ConditionNotChecked", "True ConditionNotChecked", "True ConditionNotChecked",
		"True ConstraintNotChecked", "True ConstraintNotChecked",
	}, s.check())
	assert.Equal(t, "Shoot cluster has been hibernated.", s.Shoot(demo).Health.Conditions[0].Message)
}

func TestAnUnfinishedCreationExplainsFailedChecksUntilItHasErrors(t *testing.T) {
	s := newShootStory(t)
	s.site.HoldBack(shoot.APIServer, "it is starting")
	s.PutShoot(newShoot(demo))
	s.settle()
	assert.Equal(t, []string{"healthy", "Progressing HealthzRequestFailed"}, s.check()[:2])

	s.Advance(time.Hour)
	s.settle()
	assert.Equal(t, "unhealthy", s.check()[0])
}

func TestWhichWebhooksAreProblematic(t *testing.T) {
	for webhook, problematic := range map[shoot.Webhook]bool{
		{FailsClosed: true, Timeout: 30 * time.Second}:               false,
		{OnCritical: true, FailsClosed: true}:                        true,
		{OnCritical: true, Timeout: 15 * time.Second}:                false,
		{OnCritical: true, Timeout: 16 * time.Second}:                true,
		{OnCritical: true, OnLeases: true, Timeout: 3 * time.Second}: false,
		{OnCritical: true, OnLeases: true, Timeout: 4 * time.Second}: true,
	} {
		s := runningShoot(t)
		s.site.SetWebhooks(webhook)

		assert.Equal(t, problematic, s.check()[4] == "False ProblematicWebhooks", "%+v", webhook)
		assert.Equal(t, problematic, s.Shoot(demo).Health.Constraints[1].Code == "ERR_PROBLEMATIC_WEBHOOK")
	}
}

func TestAForeignConditionIsKeptAndCountsForTheLabel(t *testing.T) {
	s := runningShoot(t)
	foreign := shoot.Health{Conditions: []object.Condition{{Type: "Theirs", Status: object.Unknown, Reason: "Unsure"}}}
	require.NoError(t, s.Shoots().Apply(t.Context(), shoot.SetHealth{Shoot: s.Shoot(demo).Shoot, Health: foreign}))

	assert.Equal(t, append([]string{"unknown", "Unknown Unsure"}, healthy[1:]...), s.check())
}
