package e2e

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// No extension serves the Shoot's network, so it never gets a control plane. Maintenance needs none.
const expiringShoot = `
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: NS}
spec:
  type: local
  regions: [{name: local}]
  kubernetes: {versions: [{version: 1.34.0, expirationDate: "2090-01-01T00:00:00Z"}, {version: 1.35.0}]}
  machineTypes: [{name: small, cpu: "1", gpu: "0", memory: 8Gi}]
  machineImages:
  - {name: linux, versions: [{version: 1.0.0}, {version: 2.0.0}]}
  - {name: ending, versions: [{version: 1.0.0}]}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: old, namespace: NS}
spec:
  cloudProfile: {name: NS}
  region: local
  networking: {type: unserved}
  hibernation: {enabled: true}
  maintenance: {autoUpdate: {kubernetesVersion: false, machineImageVersion: false}}
  kubernetes: {version: 1.34.0, kubeScheduler: {kubeMaxPDVols: "3"}}
  provider:
    type: local
    workers:
    - {name: a, minimum: 1, maximum: 1, machine: {type: small, image: {name: linux, version: 1.0.0}},
       kubernetes: {version: 1.34.0}}
    - {name: b, minimum: 1, maximum: 1, machine: {type: small, image: {name: ending, version: 1.0.0}}}`

const expireEverythingInUse = `{"spec":{
"kubernetes":{"versions":[{"version":"1.34.0","expirationDate":"2020-01-01T00:00:00Z"},{"version":"1.35.0"}]},
"machineImages":[
  {"name":"linux","versions":[{"version":"1.0.0","expirationDate":"2020-01-01T00:00:00Z"},{"version":"2.0.0"}]},
  {"name":"ending","versions":[{"version":"1.0.0","expirationDate":"2020-01-01T00:00:00Z"}]}]}}`

func TestAForcedUpdateIsAnnouncedAndThenMade(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.LocalGarden(t)
	p := g.ReadyProject(t, harness.Member("alice", "viewer"))
	namespace := *p.Spec.Namespace
	profile := g.CreateAll(t, namespace, expiringShoot)[0]

	t.Log("A viewer sees it coming, and a plan counts it as a change.")
	const announced = "Maintenance forces Kubernetes from 1.34.0 to 1.35.0, because it has expired."
	viewer := g.ActingAs(t, "alice", namespace).AwaitAccess(t, p)
	assert.Contains(t, viewer.Espalier(t, "explain", "shoot/old", "-n", namespace).Succeeds(t), announced)
	assert.Contains(t, viewer.Espalier(t, "status", "-n", namespace, "-o", "json").Succeeds(t), announced)
	for by, code := range map[string]int{"2089-12-31": 0, "2090-01-02": 1} {
		plan := g.Espalier(t, "plan", "-n", namespace, "--controllers", "shoot-maintenance", "--at", by)
		assert.Equal(t, code, plan.Wait(t), plan.Stdout.String()+plan.Stderr.String())
	}

	t.Log("The pool whose image has ended stops nothing else.")
	require.NoError(t, g.MergePatch(t, profile, expireEverythingInUse))
	s := &gardenv1beta1.Shoot{ObjectMeta: harness.In(namespace, "old")}
	harness.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, g.MergePatch(t, s, harness.RequestOperation("maintain")))
		require.Equal(c, "1.35.0", s.Spec.Kubernetes.Version)
		require.NotNil(c, s.Status.LastMaintenance)
		assert.Equal(c, gardenv1beta1.LastOperationStateFailed, s.Status.LastMaintenance.State)
	})
	pool := s.Spec.Provider.Workers[0]
	assert.Equal(t, []string{"1.35.0", "2.0.0"}, []string{*pool.Kubernetes.Version, *pool.Machine.Image.Version})
	assert.Nil(t, s.Spec.Kubernetes.KubeScheduler.KubeMaxPDVols)
	assert.Contains(t, *s.Status.LastMaintenance.FailureReason, `image "ending" of pool "b"`)
	g.AwaitEvent(t, s, "Normal", "MachineImageVersionMaintenance")
	g.AwaitEvent(t, s, "Warning", "MaintenanceFailed")
}
