package provider

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/domain/machine"
)

var (
	zoneA, zoneB = machine.PoolZone{Pool: "plain", Zone: "a"}, machine.PoolZone{Pool: "plain", Zone: "b"}
	tainted      = machine.PoolZone{Pool: "tainted"}
)

// demandWith returns that of a ReplicaSet's pod with the label app=web.
func demandWith(t *testing.T, spec string) machine.Demand {
	p := &corev1.Pod{}
	const metadata = `{namespace: shop, labels: {app: web}, ownerReferences: [{kind: ReplicaSet, controller: true}]}`
	require.NoError(t, yaml.UnmarshalStrict([]byte(`{metadata: `+metadata+`, spec: {`+spec+`}}`), p))
	return demandOf(p, sampleNodes([]machine.Pool{
		{Name: "plain", Zones: []string{"a", "b"}},
		{Name: "tainted", Node: machine.NodeSettings{Taints: []machine.Taint{{Key: "own", Effect: "NoSchedule"}}}},
	}))
}

func TestAPodSuitsThePoolsThatItSelectsAndTolerates(t *testing.T) {
	for spec, want := range map[string][]machine.PoolZone{
		``: {zoneA, zoneB},
		`nodeSelector: {topology.kubernetes.io/zone: b}`:            {zoneB},
		`tolerations: [{key: own, operator: Exists}]`:               {zoneA, zoneB, tainted},
		`containers: [{resources: {requests: {example.com/x: 1}}}]`: nil,
	} {
		assert.Equal(t, want, demandWith(t, spec).Suits, spec)
	}
}

func TestAPodNeedsWhatTheSchedulerCounts(t *testing.T) {
	demand := demandWith(t, `initContainers: [{resources: {requests: {cpu: 2}}}],
  containers: [{resources: {requests: {cpu: 1, memory: 1Ki}}}, {resources: {requests: {nvidia.com/gpu: 1}}}]`)

	assert.Equal(t, machine.Resources{MilliCPU: 2000, Memory: 1024, GPUs: 1, Pods: 1}, demand.Needs)
}

func TestAPodMovesOnlyIfItsConstraintsAreUnderstood(t *testing.T) {
	repelling := func(app string) string {
		return `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
  [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: ` + app + `}}}]}}`
	}
	own := demandWith(t, repelling("web"))
	assert.Equal(t, "shop/app=web", own.Apart)
	assert.False(t, own.Pinned)

	assert.True(t, demandWith(t, repelling("db")).Pinned)
	assert.True(t, demandWith(t, `containers: [{ports: [{hostPort: 80}, {hostPort: 443}]}]`).Pinned)
	assert.True(t, demandWith(t, `topologySpreadConstraints: [{whenUnsatisfiable: DoNotSchedule}]`).Pinned)
}

// listed is a cache that can only list.
type listed struct {
	cache.Cache
	from client.Reader
}

func (l listed) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return l.from.List(ctx, list, options...)
}

func TestAPodIsGuardedIfKubernetesWouldRefuseToEvictIt(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "plain-1"}}
	pod.Namespace, pod.Name, pod.Labels = "shop", "web", map[string]string{"app": "web"}
	grown := machine.Worker{Pools: []machine.Pool{{Name: "plain", Maximum: 1}}}
	grown.Inventory.Grown = map[machine.PoolZone]int{zoneA: 1}
	budget := func(namespace, app string, allowed int32) *policyv1.PodDisruptionBudget {
		b := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(allowed)}}
		b.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
		b.Status.DisruptionsAllowed = allowed
		return b
	}
	isGuardedBy := func(budgets ...client.Object) bool {
		c := cluster{cached: listed{from: fake.NewClientBuilder().WithObjects(pod).WithObjects(budgets...).Build()}}
		demands, err := c.demands(t.Context(), grown)
		require.NoError(t, err)
		require.Len(t, demands, 1)
		return demands[0].Guarded
	}

	assert.True(t, isGuardedBy(budget("shop", "web", 0)))
	assert.True(t, isGuardedBy(budget("shop", "web", 1), budget("shop", "web", 2)))
	assert.False(t, isGuardedBy(budget("shop", "web", 1)))
	assert.False(t, isGuardedBy(budget("shop", "db", 0), budget("other", "web", 0)))
}
