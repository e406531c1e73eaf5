package shoot

import (
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/rotation"
)

// Each stage restarts the components, and a highly available control plane restarts one replica at a time.
const rotationStageTimeout = 15 * time.Minute

// AcceptRotation returns the Shoot's rotation once an operation has been asked for, or why that is refused.
func (s Shoot) AcceptRotation(op rotation.Operation, now time.Time) (rotation.Status, error) {
	switch {
	case s.Terminating:
		return rotation.Status{}, errors.New("the Shoot is being deleted")
	case s.nextType() == Create:
		return rotation.Status{}, errors.New("the Shoot's creation has not succeeded yet")
	case s.Hibernation.Enabled:
		return rotation.Status{}, errors.New("the Shoot is hibernated; wake it up first")
	}
	return s.Status.Rotation.After(op, now)
}

// withRotationSteps adds what the phases of the Shoot's rotation ask for. The steps come before anything that hands
// out credentials, so extensions and new nodes get the new ones.
//
// Every attempt takes all of them from the top. So the Secrets are always rewritten just before the old encryption
// keys go, also if a restore has brought back older ones since an earlier attempt.
func (f Facts) withRotationSteps(flow []Step) []Step {
	status := f.Shoot.Status.Rotation
	if status.Change(rotation.Trust).IsEmpty() {
		return flow
	}
	steps := []Step{
		{Name: TrustNewKeys, Title: "Adding the new keys", Rotates: status.Change(rotation.Trust)},
		{Name: UseNewKeys, Title: "Switching to the new keys", Rotates: status.Change(rotation.Use)},
	}
	retire := status.Change(rotation.Retire)
	if retire.EncryptionKey != 0 {
		steps = append(steps, Step{Name: RewriteSecrets, Title: "Encrypting the Secrets with the new key", Rotates: retire})
	}
	if !retire.IsEmpty() {
		steps = append(steps, Step{Name: RetireOldKeys, Title: "Removing the old keys", Rotates: retire})
	}
	if retire.ServiceAccountKey != 0 {
		steps = append(steps, Step{Name: RenewTokenSecrets, Title: "Renewing the tokens in Secrets"})
	}
	if f.nodeSupport().Enabled {
		return insertBefore(flow, PrepareForNodes, steps...)
	}
	return insertBefore(flow, GrantAccess, steps...)
}

// AwaitRotation is the outcome of a step whose stage the components are still taking.
func AwaitRotation(waitingFor string) Outcome {
	return Outcome{WaitingFor: waitingFor, Timeout: rotationStageTimeout}
}

// rotationAfterSuccess moves the phases on, unless the operation had no steps for them. A rotation waits while its
// Shoot is hibernated.
func (s Shoot) rotationAfterSuccess(now time.Time) rotation.Status {
	if s.Terminating || s.Hibernation.Enabled || s.nextType() == Migrate {
		return s.Status.Rotation
	}
	return s.Status.Rotation.Succeeded(now)
}
