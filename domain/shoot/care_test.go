package shoot

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
)

func TestAFailingMaintenanceOfEtcdShowsUntilItIsKnownToSucceed(t *testing.T) {
	s := Shoot{Status: Status{Operation: Operation{Type: Reconcile, State: Succeeded}}}
	check := func(found Findings) object.Condition {
		for _, change := range Care(s, found, CarePolicy{}, time.Unix(0, 0)).Changes {
			if set, ok := change.(SetHealth); ok {
				s.Health = set.Health
			}
		}
		return object.Find(s.Health.Constraints, "EtcdMaintained")
	}

	failing := check(Findings{Plane: ControlPlane{Exists: true, EtcdMaintenanceFailure: "no right"}})

	assert.Equal(t, object.False, failing.Status)
	assert.Equal(t, "Looking after etcd has failed: no right", failing.Message)
	assert.Equal(t, failing, check(Findings{PlaneErr: errors.New("no route")}))
	assert.Zero(t, check(Findings{Plane: ControlPlane{Exists: true}}))
}
