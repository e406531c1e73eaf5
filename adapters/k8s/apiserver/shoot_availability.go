package apiserver

import (
	"github.com/gardener/gardener/pkg/apis/core"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// availabilityOf takes nil for a Shoot that is not stored yet.
func availabilityOf(s *core.Shoot) shoot.Availability {
	tolerance := value(value(value(s).Spec.ControlPlane).HighAvailability).FailureTolerance.Type
	return shoot.Availability{
		Tolerance: shoot.FailureTolerance(tolerance),
		Confirmed: object.Truthy(value(s).Annotations[shoot.ConfirmAvailability]),
	}
}

func confirmAvailability(s, old *core.Shoot) {
	setAnnotation(s, shoot.ConfirmAvailability, "true", availabilityOf(s).IsConfirmedAfter(availabilityOf(old)))
}
