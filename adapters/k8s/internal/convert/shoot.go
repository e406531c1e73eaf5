package convert

import (
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Whereabouts returns the Seed that works on a Shoot, and the one to which it is to move, if any.
func Whereabouts(s *gardenv1beta1.Shoot) (on, destination seed.Name) {
	inSpec, inStatus := seed.Name(ptr.Deref(s.Spec.SeedName, "")), seed.Name(ptr.Deref(s.Status.SeedName, ""))
	return shoot.Whereabouts(inSpec, inStatus, seed.Name(s.Annotations[shoot.ConfirmSeedIsOff]))
}
