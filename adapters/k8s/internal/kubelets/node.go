package kubelets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/domain/kubelet"
	"github.com/espalier-project/espalier/domain/object"
)

// ownNode returns nil for a Node that is gone, or that is not simulated.
func (k *Kubelets) ownNode(ctx context.Context, name string) (*corev1.Node, error) {
	n := &corev1.Node{}
	err := k.cluster.Cache.Get(ctx, client.ObjectKey{Name: name}, n)
	if err != nil || n.Spec.ProviderID != k.cluster.ProviderIDPrefix+name {
		return nil, client.IgnoreNotFound(err)
	}
	return n, nil
}

func isReady(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func (k *Kubelets) reportOn(n *corev1.Node, now time.Time) kubelet.NodeReport {
	stored, _ := k.renewed.Load(n.Name)
	renewed, _ := stored.(time.Time)
	pool, own := n.Labels[constants.LabelWorkerPool], n.Annotations[simulator.Annotation]
	return kubelet.RunNode(kubelet.Node{
		Script:  k.script.Load().ForKubelet(simulator.Node, pool, own),
		Created: n.CreationTimestamp.Time,
		Ready:   isReady(n),
		Renewed: renewed,
	}, now)
}

func (k *Kubelets) reconcileNode(ctx context.Context, key object.Key) (time.Duration, error) {
	n, err := k.ownNode(ctx, key.Name)
	if n == nil {
		k.renewed.Delete(key.Name)
		k.addresses.forget(key.Name)
		return 0, err
	}
	now := time.Now()
	report := k.reportOn(n, now)
	if report.Silent {
		return 0, nil
	}
	statusErr := k.writeStatus(ctx, n, report, metav1.NewTime(now))
	if report.RenewLease {
		err = k.renewLease(ctx, n, now)
	}
	return report.Again, errors.Join(statusErr, err)
}

func (k *Kubelets) writeStatus(ctx context.Context, n *corev1.Node, report kubelet.NodeReport, now metav1.Time) error {
	before := n.Status.DeepCopy()
	for _, c := range nodeConditions(report) {
		setNodeCondition(&n.Status, c, now)
	}
	// The API server of a simulated Shoot calls a kubelet at the address of this type.
	own := corev1.NodeAddress{Type: corev1.NodeInternalDNS, Address: k.endpoint.Addr().String()}
	others := slices.DeleteFunc(n.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == own.Type })
	n.Status.Addresses = append(others, own)
	n.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(k.endpoint.Port())
	if equality.Semantic.DeepEqual(before, &n.Status) {
		return nil
	}
	return k.cluster.Client.Status().Update(ctx, n)
}

func nodeConditions(report kubelet.NodeReport) []corev1.NodeCondition {
	ready := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "The node is simulated.",
	}
	if report.Problem != "" {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", report.Problem
	}
	return []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		ready,
	}
}

// setNodeCondition leaves the times of an unchanged condition alone, because the Lease is the heartbeat.
func setNodeCondition(status *corev1.NodeStatus, c corev1.NodeCondition, now metav1.Time) {
	c.LastHeartbeatTime, c.LastTransitionTime = now, now
	i := slices.IndexFunc(status.Conditions, func(old corev1.NodeCondition) bool { return old.Type == c.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, c)
		return
	}
	old := status.Conditions[i]
	if old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	if old.Status != c.Status || old.Reason != c.Reason || old.Message != c.Message {
		status.Conditions[i] = c
	}
}

func (k *Kubelets) renewLease(ctx context.Context, n *corev1.Node, now time.Time) error {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       corev1.NamespaceNodeLease,
			Name:            n.Name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: n.Name, UID: n.UID}},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       &n.Name,
			LeaseDurationSeconds: new(int32(40)),
			RenewTime:            new(metav1.NewMicroTime(now)),
		},
	}
	renewal := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, now.UTC().Format(metav1.RFC3339Micro))
	err := k.cluster.Client.Patch(ctx, lease.DeepCopy(), client.RawPatch(types.MergePatchType, renewal))
	if apierrors.IsNotFound(err) {
		err = k.cluster.Client.Create(ctx, lease)
	}
	if err == nil {
		k.renewed.Store(n.Name, now)
	}
	return err
}
