package apiserver

import "testing"

const (
	aQuota       = `{kind: Quota, metadata: {name: trial}, spec: {scope: {apiVersion: v1, kind: Secret}}}`
	projectScope = `spec: {scope: {apiVersion: core.gardener.cloud/v1beta1, kind: Project}}`
)

func TestAQuotaIsValidated(t *testing.T) {
	g := newGarden(t)
	g.testCreate(aQuota, []testCase{
		{"limits", `spec: {clusterLifetimeDays: 1, metrics: {cpu: 500m, gpu: 0, memory: 1Gi}}`, accepted},
		{"no scope", `spec: {scope: null}`, refused("spec.scope")},
		{"no lifetime", `spec: {clusterLifetimeDays: 0}`, refused("spec.clusterLifetimeDays")},
		{"an unknown metric", `spec: {metrics: {pods: 1}}`, refused("spec.metrics[pods]")},
		{"a negative limit", `spec: {metrics: {cpu: -1}}`, refused("spec.metrics[cpu]")},
	})

	g.create(aQuota).must(accepted)
	g.testPatch(aQuota, []testCase{
		{"another lifetime", `spec: {clusterLifetimeDays: 3}`, raisesGeneration},
		{"another scope", projectScope, refused("spec.scope")},
	})
}
