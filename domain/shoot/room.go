package shoot

import (
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// seedHasRoom is the constraint that is False while a Shoot waits for room, and absent otherwise.
// Its message is ControlPlane.NoRoom.
const seedHasRoom object.ConditionType = "SeedHasRoom"

// ReportedNoRoom is Facts.NoRoom for those who cannot ask the host of the control planes.
func (s Shoot) ReportedNoRoom() string {
	if s.Status.Operation.State != Pending {
		return ""
	}
	return object.Find(s.Health.Constraints, seedHasRoom).Message
}

// awaitRoom keeps the operation Pending. It sets no timer: the host of the control planes says when one has stopped.
func awaitRoom(s Shoot, why string, now time.Time) Decision {
	message := fmt.Sprintf("Seed %q has no room: %s. Hibernate or delete another Shoot.", s.Seed, why)
	d := object.Because[Change](NoRoom, message)
	status, health := s.Status, s.Health
	status.Operation = Operation{Type: s.nextType(), State: Pending, Description: message, Updated: now}
	health.Constraints = object.With(health.Constraints, seedHasRoom.Is(object.False, NoRoom, why), now)
	if !status.Operation.sameAs(s.Status.Operation) || !slices.Equal(health.Constraints, s.Health.Constraints) {
		d.Changes = []Change{SetStatus{Shoot: s, Status: status, Health: &health}}
	}
	return d
}
