package shoot

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
)

func caredFor(s Shoot, plane ControlPlane, now time.Time) Shoot {
	for _, change := range Care(s, Findings{Plane: plane}, CarePolicy{}, now).Changes {
		if set, isHealth := change.(SetHealth); isHealth {
			s.Health = set.Health
		}
	}
	return s
}

func TestTheWarningOfExpiringCAsEndsWithTheirRotation(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	warning := func(s Shoot) object.ConditionStatus {
		return object.Find(s.Health.Constraints, CACertificateValiditiesAcceptable).Status
	}
	plane := ControlPlane{Exists: true, Running: true}
	plane.Expiry.CAs = now.AddDate(0, 1, 0)
	s := caredFor(Shoot{Status: Status{Operation: Operation{Type: Reconcile, State: Succeeded}}}, plane, now)
	require.Equal(t, object.False, warning(s))

	assert.Equal(t, object.False, warning(caredFor(s, ControlPlane{Exists: true}, now)), "the date is not known")
	plane.Expiry.CAs = now.AddDate(10, 0, 0)
	assert.Empty(t, warning(caredFor(s, plane, now)))
}

func TestAStoppedControlPlaneHasNotLostItsData(t *testing.T) {
	s := Shoot{Status: Status{Operation: Operation{Type: Reconcile, State: Failed}}}
	assert.False(t, caredFor(s, ControlPlane{Exists: true}, time.Now()).HasLostData())
	assert.True(t, caredFor(s, ControlPlane{}, time.Now()).HasLostData())
}
