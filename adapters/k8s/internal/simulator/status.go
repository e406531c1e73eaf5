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
