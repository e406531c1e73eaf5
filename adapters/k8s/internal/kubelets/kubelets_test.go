package kubelets

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/kubelet"
	"github.com/espalier-project/espalier/domain/object"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func newPod(name string) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	p.Spec.NodeName, p.Spec.Containers = "node", []corev1.Container{{Name: "main"}}
	p.Spec.InitContainers = []corev1.Container{{Name: "first"}}
	return p
}

func TestEachStageIsReadBackAsItWasWrittenAndIsWrittenOnce(t *testing.T) {
	p := newPod("a")
	for i, state := range []kubelet.State{
		{Stage: kubelet.Creating}, {Stage: kubelet.Running}, {Stage: kubelet.BackingOff},
		{Stage: kubelet.Running, Restarts: 1}, {Stage: kubelet.BackingOff, Restarts: 1},
	} {
		state.Since = start.Add(time.Duration(i) * time.Minute)
		status := podStatus{PodReport: kubelet.PodReport{State: state}, now: state.Since}
		status.applyTo(p)
		written := p.DeepCopy()
		assert.Equal(t, state, stateOf(p, start.Add(time.Hour)))

		status.now = status.now.Add(time.Second)
		status.applyTo(p)
		assert.Equal(t, written, p, "%+v", state)
	}
}

func TestAPodIsReadyOnlyOnceItsGatesAreOpen(t *testing.T) {
	p := newPod("a")
	p.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "gate"}}
	ready := func() corev1.ConditionStatus {
		podStatus{PodReport: kubelet.PodReport{State: kubelet.State{Stage: kubelet.Running}, Ready: true}}.applyTo(p)
		return object.First(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == "Ready" }).Status
	}
	assert.Equal(t, corev1.ConditionFalse, ready())

	p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: "gate", Status: corev1.ConditionTrue})
	assert.Equal(t, corev1.ConditionTrue, ready())
}

func TestNoAddressIsGivenTwiceWhileTheCacheIsBehind(t *testing.T) {
	running, ended, first, second := newPod("running"), newPod("ended"), newPod("first"), newPod("second")
	running.Status.PodIP = "10.0.0.1"
	ended.Status.PodIP, ended.Status.Phase = "10.0.0.2", corev1.PodSucceeded
	byNode := func(client.Object) []string { return []string{"node"} }
	cached := fake.NewClientBuilder().WithObjects(running, ended, first, second).
		WithIndex(&corev1.Pod{}, kube.NodeNameField, byNode).Build()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}, Spec: corev1.NodeSpec{PodCIDR: "10.0.0.0/24"}}

	var all addresses
	var given []string
	for _, p := range []*corev1.Pod{first, second, first} {
		address, err := all.assign(t.Context(), cached, p, node)
		require.NoError(t, err)
		given = append(given, address)
	}
	assert.Equal(t, []string{"10.0.0.2", "10.0.0.3", "10.0.0.2"}, given)
}
