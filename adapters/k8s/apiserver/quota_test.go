package apiserver

import "testing"

const (
	aQuota       = `{kind: Quota, metadata: {name: trial}, spec: {scope: {apiVersion: v1, kind: Secret}}}`
	projectScope = `spec: {scope: {apiVersion: core.gardener.cloud/v1beta1, kind: Project}}`
)

func TestAQuotaWarnsWhileItIsNotEnforced(t *testing.T) {
	const noEffect = " has no effect until the garden's operator switches on --enforce-quotas"
	const limits = `spec: {clusterLifetimeDays: 1, metrics: {cpu: 1}}`
	g := newGarden(t)
	g.testCreate(aQuota, []testCase{
		{"no limits", `{}`, warns()},
		{"limits", limits, warns("spec.clusterLifetimeDays"+noEffect, "spec.metrics"+noEffect)},
	})

	g.create(aQuota, limits).must(accepted)
	g.patch(aQuota, withFinalizer).must(warns())
	g.patch(aQuota, `spec: {clusterLifetimeDays: null}`).must(warns("spec.metrics" + noEffect))

	g.admitter.enforceQuotas = true
	g.patch(aQuota, limits).must(warns())
}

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
