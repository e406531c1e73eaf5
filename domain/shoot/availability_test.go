package shoot

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
)

var (
	requested = Availability{Tolerance: ZoneFailure}
	confirmed = Availability{Tolerance: ZoneFailure, Confirmed: true}
)

func TestOnlyAStoredRequestForHighAvailabilityNeedsConfirming(t *testing.T) {
	assert.True(t, requested.IsConfirmedAfter(Availability{}))
	assert.False(t, requested.IsConfirmedAfter(requested))
	assert.True(t, confirmed.IsConfirmedAfter(requested))
	assert.True(t, requested.IsConfirmedAfter(confirmed))
	assert.False(t, Availability{Confirmed: true}.IsConfirmedAfter(Availability{}))

	edit := Edit{Before: Shoot{Availability: requested}, After: Shoot{Availability: confirmed}}
	assert.True(t, edit.RaisesGeneration())
	assert.Empty(t, Facts{Shoot: edit.Before}.ControlPlaneSpec(false).Tolerance)
	assert.Equal(t, ZoneFailure, Facts{Shoot: edit.After}.ControlPlaneSpec(false).Tolerance)
}

func TestCareSaysWhyAShootIsNotAsAvailableAsItAsks(t *testing.T) {
	s := Shoot{Status: Status{Operation: Operation{Type: Reconcile, State: Succeeded}}}
	check := func(wanted Availability, plane ControlPlane) object.Reason {
		s.Availability, plane.Exists, plane.Running = wanted, true, true
		for _, change := range Care(s, Findings{Plane: plane}, CarePolicy{}, time.Unix(0, 0)).Changes {
			if set, ok := change.(SetHealth); ok {
				s.Health = set.Health
			}
		}
		return object.Find(s.Health.Constraints, "HighAvailabilityInEffect").Reason
	}
	degraded := ControlPlane{CanReplicate: true, Components: map[Component]Readiness{
		Etcd: {Ready: true, Degraded: "no node fits"}, APIServer: {Ready: true}, ControllerManager: {Ready: true},
	}}

	assert.EqualValues(t, "NotSupported", check(confirmed, ControlPlane{}))
	assert.EqualValues(t, "NotConfirmed", check(requested, degraded))
	assert.Empty(t, check(confirmed, degraded))
	health := object.Find(s.Health.Conditions, ControlPlaneHealthy)
	assert.Equal(t, object.False, health.Status)
	assert.Equal(t, "etcd lacks a replica: no node fits", health.Message)
}

func TestASeedWithTooFewZonesDoesNotFitAShootThatMustOutliveOne(t *testing.T) {
	assert.Contains(t, confirmed.zoneObjection([]string{"a", "b"}), "2 of the 3 zones")
	assert.Empty(t, confirmed.zoneObjection([]string{"a", "b", "c"}))
	assert.Empty(t, confirmed.zoneObjection(nil))
	assert.Empty(t, Availability{Tolerance: NodeFailure, Confirmed: true}.zoneObjection([]string{"a"}))
}
