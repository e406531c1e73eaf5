package shoot

import (
	"errors"
	"slices"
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
	case s.Status.Operation.State == Error, s.Status.Operation.State == Failed:
		return s.Status.Rotation.WithoutCompletion(op).After(op, now)
	}
	return s.Status.Rotation.After(op, now)
}

// withRotationSteps adds what the phases of the Shoot's rotation ask for. The keys change before any step hands out
// credentials, so extensions and new nodes get the new ones. Writes to the cluster come after the Worker, because a
// webhook that runs on the nodes may have to admit them.
func (f Facts) withRotationSteps(flow []Step) []Step {
	handsOutCredentials := GrantAccess
	if f.nodeSupport().Enabled {
		handsOutCredentials = PrepareForNodes
	}
	flow = insertBefore(flow, handsOutCredentials, keySteps(f.Shoot.Status.Rotation)...)
	return insertBefore(flow, DeployLateExtensions, cleanupSteps(f.Shoot.Status.Rotation)...)
}

func keySteps(status rotation.Status) []Step {
	retire := status.Change(rotation.Retire)
	retire.EncryptionKey = 0
	return withoutEmptyStages(
		Step{Name: TrustNewKeys, Title: "Adding the new keys", Rotates: status.Change(rotation.Trust)},
		Step{Name: UseNewKeys, Title: "Switching to the new keys", Rotates: status.Change(rotation.Use)},
		Step{Name: RetireOldKeys, Title: "Removing the old keys", Rotates: retire},
	)
}

// cleanupSteps allow for a restore, which brings back old objects. Every attempt rewrites the Secrets just before the
// old encryption keys go, and every operation after a completion looks for old credentials.
func cleanupSteps(status rotation.Status) []Step {
	encryption := rotation.Change{Stage: rotation.Retire, EncryptionKey: status.Change(rotation.Retire).EncryptionKey}
	return withoutEmptyStages(
		Step{Name: DropOldCredentials, Title: "Removing old credentials from the cluster", Rotates: status.Retired()},
		Step{Name: RewriteSecrets, Title: "Encrypting the Secrets with the new key", Rotates: encryption},
		Step{Name: RetireEncryptionKey, Title: "Removing the old encryption keys", Rotates: encryption},
	)
}

func withoutEmptyStages(steps ...Step) []Step {
	return slices.DeleteFunc(steps, func(step Step) bool { return step.Rotates.IsEmpty() })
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
