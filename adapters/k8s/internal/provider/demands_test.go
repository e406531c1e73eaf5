package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

func TestOnlyAnExhaustedBudgetThatSelectsAPodGuardsIt(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: map[string]string{"app": "web"}}}
	for text, want := range map[string]bool{
		`{metadata: {namespace: shop}, spec: {selector: {matchLabels: {app: web}}}}`:           true,
		`{metadata: {namespace: shop}, spec: {selector: {matchLabels: {app: db}}}}`:            false,
		`{metadata: {namespace: shop}, spec: {}}`:                                              false,
		`{metadata: {namespace: other}, spec: {selector: {}}}`:                                 false,
		`{metadata: {namespace: shop}, spec: {selector: {}}, status: {disruptionsAllowed: 1}}`: false,
	} {
		budget := &policyv1.PodDisruptionBudget{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), budget))
		assert.Equal(t, want, guardedBy([]*policyv1.PodDisruptionBudget{budget})(pod), text)
	}
}
