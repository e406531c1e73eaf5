package simulator

import (
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/domain/extension"
)

const simulatedReason = "Simulated"

func stateOf(o extensionsv1alpha1.Object) gardenv1beta1.LastOperationState {
	if op := o.GetExtensionStatus().GetLastOperation(); op != nil {
		return op.State
	}
	return ""
}

// report sets the last operation. An unchanged one keeps its time, or each write would bring another pass.
func report(o extensionsv1alpha1.Object, state gardenv1beta1.LastOperationState, description string, now time.Time) {
	status := o.GetExtensionStatus()
	last := status.GetLastOperation()
	op := &gardenv1beta1.LastOperation{
		Type:           gardenv1beta1.LastOperationTypeReconcile,
		State:          state,
		Description:    description,
		LastUpdateTime: metav1.NewTime(now),
	}
	switch {
	case o.GetDeletionTimestamp() != nil:
		op.Type = gardenv1beta1.LastOperationTypeDelete
	case last == nil,
		last.Type == gardenv1beta1.LastOperationTypeCreate && last.State != gardenv1beta1.LastOperationStateSucceeded:
		op.Type = gardenv1beta1.LastOperationTypeCreate
	}
	if state == gardenv1beta1.LastOperationStateSucceeded {
		op.Progress = 100
	}
	if last != nil && last.Type == op.Type && last.State == state && !triggered(o) {
		op.LastUpdateTime = last.LastUpdateTime
	}
	status.SetLastOperation(op)
	status.SetLastError(nil)
	status.SetObservedGeneration(o.GetGeneration())
}

func fail(o extensionsv1alpha1.Object, code gardenv1beta1.ErrorCode, description string, now time.Time) {
	report(o, gardenv1beta1.LastOperationStateError, description, now)
	status := o.GetExtensionStatus()
	failure := &gardenv1beta1.LastError{
		Description:    description,
		LastUpdateTime: new(status.GetLastOperation().LastUpdateTime),
	}
	if code != "" {
		failure.Codes = []gardenv1beta1.ErrorCode{code}
	}
	status.SetLastError(failure)
}

// reportHealth only ever reports a fault. The simulator creates nothing that it could report as healthy.
func reportHealth(kind extension.Kind, o extensionsv1alpha1.Object, b Behaviour, now time.Time) {
	status := o.GetExtensionStatus()
	ours := func(c gardenv1beta1.Condition) bool { return c.Reason == simulatedReason }
	trouble := gardenv1beta1.Condition{
		Type:               gardenv1beta1.ShootSystemComponentsHealthy,
		Status:             gardenv1beta1.ConditionFalse,
		Reason:             simulatedReason,
		Message:            "This fault is simulated.",
		LastTransitionTime: metav1.NewTime(now),
		LastUpdateTime:     metav1.NewTime(now),
	}
	switch kind {
	case extension.Worker:
		trouble.Type = gardenv1beta1.ShootEveryNodeReady
	case extension.ControlPlane, extension.Infrastructure, extension.DNSRecord:
		trouble.Type = gardenv1beta1.ShootControlPlaneHealthy
	}
	reported := slices.ContainsFunc(status.GetConditions(), ours)
	switch {
	case b.Unhealthy && !reported:
		status.SetConditions(append(status.GetConditions(), trouble))
	case !b.Unhealthy && reported:
		status.SetConditions(slices.DeleteFunc(status.GetConditions(), ours))
	}
}
