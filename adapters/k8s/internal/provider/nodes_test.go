package provider

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestANodesPodsAreDeletedAfterItEvenIfThatFails(t *testing.T) {
	var asked []string
	refuse := func(_ context.Context, _ client.WithWatch, o client.Object, _ ...client.DeleteOption) error {
		asked = append(asked, o.GetName())
		return assert.AnError
	}
	nodeName := func(p client.Object) []string { return []string{p.(*corev1.Pod).Spec.NodeName} }
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "webhook"}, Spec: corev1.PodSpec{NodeName: "pool-1"}}
	live := fake.NewClientBuilder().WithObjects(pod).WithIndex(pod, "spec.nodeName", nodeName).
		WithInterceptorFuncs(interceptor.Funcs{Delete: refuse}).Build()

	assert.ErrorIs(t, (&cluster{live: live}).deleteNode(t.Context(), "pool-1"), assert.AnError)
	assert.Equal(t, []string{"pool-1", "webhook"}, asked)
}
