package insight

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestAShootsRowNamesTheLostFileAndNotItsSymptom(t *testing.T) {
	const damage = "etcd/member/snap/db is missing; restore it from a backup"
	for _, state := range []shoot.State{shoot.Succeeded, shoot.Processing} {
		var s shoot.Shoot
		s.Status.Operation = shoot.Operation{Type: shoot.Reconcile, State: state, Description: "Waiting for an extension"}
		s.Health.Conditions = []object.Condition{
			shoot.APIServerAvailable.Is(object.False, "HealthzRequestError", "The API server answered /healthz with status 500."),
			shoot.ControlPlaneHealthy.Is(object.False, "DataMissingOrDamaged", damage),
		}

		row := shootRow(s)

		assert.Equal(t, Trouble, row.Level, state)
		assert.Equal(t, damage, row.Detail, state)
	}
}
