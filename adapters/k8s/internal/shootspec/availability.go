package shootspec

import (
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Availability returns what the Shoot asks of its control plane's replicas.
func Availability(s *gardenv1beta1.Shoot) shoot.Availability {
	wanted := shoot.Availability{Confirmed: object.Truthy(s.Annotations[shoot.ConfirmAvailability])}
	if plane := s.Spec.ControlPlane; plane != nil && plane.HighAvailability != nil {
		wanted.Tolerance = shoot.FailureTolerance(plane.HighAvailability.FailureTolerance.Type)
	}
	return wanted
}
