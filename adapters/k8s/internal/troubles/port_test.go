package troubles

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
)

func TestAShootThatIsToMoveIsStillReportedOnByItsOldSeed(t *testing.T) {
	s := &gardenv1beta1.Shoot{}
	s.Spec.SeedName, s.Status.SeedName = new("north"), new("local")

	assert.EqualValues(t, "local", SubjectOf(object.Shoot, s).Seed)
}
