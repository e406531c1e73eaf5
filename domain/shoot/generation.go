package shoot

import "slices"

// RequestedOperation is one item of the annotation gardener.cloud/operation.
type RequestedOperation string

// The requested operations that raise a Shoot's generation.
const (
	RequestedReconcile RequestedOperation = "reconcile"
	RequestedRetry     RequestedOperation = "retry"
)

// Edit is one write to a stored Shoot. It decides whether the Shoot gets a new
// generation, which is what starts an operation outside the regular schedule.
type Edit struct {
	// Before and After are the stored and the written Shoot. Only Seed, Forced, Availability, Confirmation, Restore,
	// Hibernation.Enabled, Maintenance.Confined, Status.Operation and Status.Rotation are read.
	Before, After Shoot
	// SpecChanged covers the whole spec, of which a Shoot value holds only a part.
	SpecChanged bool
	// Requested lists the operations that the written Shoot is annotated with.
	Requested []RequestedOperation
}

// RaisesGeneration reports whether the edit gives the Shoot a new generation.
func (e Edit) RaisesGeneration() bool {
	_, startsOperation := e.AcceptedOperation()
	forcesDeletion := e.After.Forced && !e.Before.Forced
	rotates := e.After.Status.Rotation != e.Before.Status.Rotation
	confirms := e.After.Availability.inEffect() != e.Before.Availability.inEffect() ||
		e.After.Confirmation.Warning() != e.Before.Confirmation.Warning()
	changed := e.SpecChanged || confirms
	return startsOperation || forcesDeletion || rotates || e.changesRestore() || changed && !e.waitsForMaintenance()
}

// changesRestore is true for a new request, and for one that is taken back after it has failed. The operation itself
// removes one that it has carried out.
func (e Edit) changesRestore() bool {
	before, after := e.Before.Restore, e.After.Restore
	return after.ID != before.ID && (after.ID != "" || e.Before.Status.Operation.State != Processing)
}

// AcceptedOperation returns the requested operation that the edit starts, which is then to be removed from the
// annotation. A Failed Shoot accepts only "retry", and only on its own. Any other Shoot accepts "reconcile", once
// it has had an operation.
func (e Edit) AcceptedOperation() (RequestedOperation, bool) {
	last := e.Before.Status.Operation
	switch {
	case last == Operation{}:
		return "", false
	case last.State == Failed:
		return RequestedRetry, slices.Equal(e.Requested, []RequestedOperation{RequestedRetry})
	default:
		return RequestedReconcile, slices.Contains(e.Requested, RequestedReconcile)
	}
}

// waitsForMaintenance reports whether a change of the spec is held back until the
// maintenance window. Hibernating, waking up and getting a Seed never wait.
func (e Edit) waitsForMaintenance() bool {
	return e.After.Maintenance.Confined &&
		e.After.Hibernation.Enabled == e.Before.Hibernation.Enabled &&
		e.After.Seed == e.Before.Seed
}
