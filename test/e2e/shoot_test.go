package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestAShootKeepsItsDataThroughEveryOperationAndACrashInEach(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	dir, versions := t.TempDir(), controlplane.KubernetesVersions()
	g := harness.Up(t, dir)
	s := harness.MinimalShoot(*g.ReadyProject(t).Spec.Namespace, "demo")
	s.Spec.Kubernetes.Version = versions[3]
	require.NoError(t, g.Create(t.Context(), s))
	g.AwaitHealthy(t, s)
	demo, data := g.ShootCluster(t, s.Namespace+"/demo"), &corev1.Secret{ObjectMeta: harness.In("default", "mine")}
	require.NoError(t, demo.Create(t.Context(), data))
	require.NoError(t, demo.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: harness.In("default", "mine")}))
	crash := func() {
		t.Helper()
		g.Await(t, s, func(c *assert.CollectT) { assert.Equal(c, s.Generation, s.Status.ObservedGeneration) })
		g.Signal(t, syscall.SIGKILL)
		g = harness.Up(t, dir)
	}
	intact := func(version string) {
		t.Helper()
		g.AwaitHealthy(t, s)
		demo.Kubectl(t, "get", "configmap/mine", "secret/mine").Succeeds(t)
		demo.AssertVersion(t, version)
	}
	intact(versions[3])

	t.Log("Upgrade.")
	require.NoError(t, g.MergePatch(t, s, harness.ToVersion(versions[2])))
	crash()
	intact(versions[2])

	t.Log("Hibernate.")
	require.NoError(t, g.MergePatch(t, s, harness.Hibernate))
	crash()
	g.AwaitHealthy(t, s)
	assert.True(t, s.Status.IsHibernated)
	assert.Len(t, g.Children(t), 3, "only the garden's")

	t.Log("Wake, two minors later.")
	g.Change(t, s, harness.ToVersion(versions[1]))
	g.Change(t, s, harness.ToVersion(versions[0]))
	require.NoError(t, g.MergePatch(t, s, harness.Wake))
	crash()
	intact(versions[0])
	log := harness.Must(os.ReadFile(filepath.Join(dir, "logs", "espalier.log")))(t)
	assert.Contains(t, string(log), "kubernetes="+versions[1], "it has run as the minor in between")

	t.Log("Cancel a hibernation.")
	require.NoError(t, g.MergePatch(t, s, harness.Hibernate))
	g.Await(t, s, func(c *assert.CollectT) { assert.Equal(c, s.Generation, s.Status.ObservedGeneration) })
	require.NoError(t, g.MergePatch(t, s, harness.Wake))
	intact(versions[0])

	t.Log("Delete.")
	g.ConfirmAndDelete(t, s)
	crash()
	g.AwaitGone(t, s)
	assert.NoDirExists(t, filepath.Join(dir, "shoots", s.Status.TechnicalID))
	assert.Len(t, g.Children(t), 3)
}

func TestRepeatedReconciliationsRestartAndReissueNothing(t *testing.T) {
	g, s := harness.LocalGarden(t), harness.DemoShoot()
	g.AwaitHealthy(t, s)
	state := func() (pids []int, files map[string]string) {
		for _, c := range g.ProcessesOf(t, s) {
			pids = append(pids, c.PID)
		}
		files = map[string]string{}
		pki := filepath.Join(g.Dir, "shoots", s.Status.TechnicalID, "pki")
		for _, path := range harness.Must(filepath.Glob(filepath.Join(pki, "*")))(t) {
			files[path] = harness.ReadFile(t, path)
		}
		return pids, files
	}
	pids, files := state()
	require.Len(t, pids, 3)
	first := s.Generation

	reconciliations := int64(10)
	if suite.Asked(t, suite.Long) {
		reconciliations = 100
	}
	for range reconciliations {
		require.NoError(t, g.MergePatch(t, s, harness.RequestOperation("reconcile")))
		require.NotContains(t, s.Annotations, "gardener.cloud/operation")
		g.Await(t, s, func(c *assert.CollectT) {
			got := []any{harness.LastOperation(s), s.Status.ObservedGeneration}
			assert.Equal(c, []any{"Reconcile Succeeded", s.Generation}, got)
		})
	}

	assert.Equal(t, first+reconciliations, s.Generation)
	pidsAfter, filesAfter := state()
	assert.Equal(t, pids, pidsAfter)
	assert.True(t, maps.Equal(files, filesAfter))
}

// This test freezes Shoot demo of the shared garden, so no test that uses that Shoot may be parallel.
func TestSettingsWebhooksSchedulesAndMaintenanceOnARealCluster(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.LocalGarden(t)
	namespace := *g.ReadyProject(t).Spec.Namespace
	profile := g.CreateAll(t, namespace, `---
{apiVersion: core.gardener.cloud/v1beta1, kind: CloudProfile, metadata: {name: NS},
 spec: {type: local, regions: [{name: local}],
 machineTypes: [{name: a, cpu: "1", gpu: "0", memory: 1Gi}], machineImages: [{name: a, versions: [{version: 1.0.0}]}],
 kubernetes: {versions: [{version: 1.35.1}]}}}`)[0]
	g.CreateAll(t, namespace, `
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: tuned, namespace: NS}
spec:
  cloudProfileName: NS
  region: local
  provider: {type: local}
  networking: {services: 172.30.0.0/24}
  maintenance: {autoUpdate: {kubernetesVersion: false}}
  kubernetes:
    kubeAPIServer:
      featureGates: {ClusterTrustBundle: true}
      runtimeConfig: {certificates.k8s.io/v1beta1: true, autoscaling/v1: false}
      admissionPlugins:
      - {name: ServiceAccount, disabled: true}
      - name: PodSecurity
        config: {apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration,
          defaults: {enforce: baseline}}
`)
	s := &gardenv1beta1.Shoot{ObjectMeta: harness.In(namespace, "tuned")}
	g.AwaitHealthy(t, s)
	tuned := g.ShootCluster(t, namespace+"/tuned")

	t.Log("Settings take effect.")
	tuned.Kubectl(t, "get", "clustertrustbundles").Succeeds(t)
	assert.NotContains(t, tuned.Kubectl(t, "api-versions").Succeeds(t), "autoscaling/v1")
	assert.Contains(t, tuned.Kubectl(t, "get", "service", "kubernetes").Succeeds(t), "172.30.0.1")
	assert.Contains(t, tuned.Kubectl(t, "run", "a", "--image=a", "--privileged").Fails(t),
		`violates PodSecurity "baseline`)
	tuned.Kubectl(t, "run", "a", "--image=a", `--overrides={"spec":{"serviceAccountName":"absent"}}`).Succeeds(t)

	t.Log("A hanging API server delays no other Shoot's care.")
	other := harness.DemoShoot()
	g.AwaitHealthy(t, other)
	frozen := g.ProcessesOf(t, other)
	resume := sync.OnceFunc(func() {
		for _, c := range frozen {
			assert.NoError(t, syscall.Kill(c.PID, syscall.SIGCONT))
		}
	})
	defer resume()
	for _, c := range frozen {
		require.NoError(t, syscall.Kill(c.PID, syscall.SIGSTOP))
	}
	require.NoError(t, g.MergePatch(t, other, harness.RequestOperation("reconcile")))
	webhook := tuned.CreateAll(t, "", `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: strict}
webhooks:
- name: nodes.example.com
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [CREATE]}]
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig: {service: {namespace: default, name: absent}}`)[0]
	require.NoError(t, g.MergePatch(t, s, harness.RequestOperation("reconcile")))
	g.Await(t, s, func(c *assert.CollectT) {
		constraint := harness.Condition(s.Status.Constraints, "HibernationPossible")
		want := []any{gardenv1beta1.ConditionFalse, "ProblematicWebhooks"}
		assert.Equal(c, want, []any{constraint.Status, constraint.Reason})
	})
	assert.ErrorContains(t, g.MergePatch(t, s, harness.Hibernate), "nodes.example.com")
	resume()
	g.AwaitHealthy(t, other)
	require.NoError(t, tuned.Delete(t.Context(), webhook))

	t.Log("Maintenance moves it off an expired version; a patch restarts nothing.")
	before := g.ProcessesOf(t, s)
	const expire = `{"spec":{"kubernetes":{"versions":[
{"version":"1.35.1","expirationDate":"2020-01-01T00:00:00Z"},{"version":"1.35.7"}]}}}`
	require.NoError(t, g.MergePatch(t, profile, expire))
	harness.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, g.MergePatch(t, s, harness.RequestOperation("maintain")))
		assert.Equal(c, "1.35.7", s.Spec.Kubernetes.Version)
	})
	g.AwaitHealthy(t, s)
	assert.NotNil(t, s.Status.LastMaintenance)
	assert.Equal(t, before[1].PID, g.ProcessesOf(t, s)[1].PID)

	t.Log("A setting restarts only the component that it concerns.")
	g.Change(t, s, `{"spec":{"kubernetes":{"kubeAPIServer":{"runtimeConfig":{"autoscaling/v1":null}}}}}`)
	assert.Contains(t, tuned.Kubectl(t, "api-versions").Succeeds(t), "autoscaling/v1")
	kept := harness.Survivors(t, before)
	require.Len(t, kept, len(before)-1)
	assert.NotContains(t, fmt.Sprint(kept), "child kube-apiserver")

	t.Log("A schedule hibernates it, and it is deleted asleep.")
	require.NoError(t, g.MergePatch(t, s,
		`{"spec":{"hibernation":{"schedules":[{"start":"* * * * *","location":"Asia/Kolkata"}]}}}`))
	g.Await(t, s, func(c *assert.CollectT) { assert.True(c, s.Status.IsHibernated) })
	assert.Empty(t, g.ProcessesOf(t, s))
	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, s)
}

func TestShootsThatCannotRunSayWhyAndCanBeDeleted(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--max-control-planes", "1")
	namespace := *g.ReadyProject(t).Spec.Namespace
	require.NoError(t, g.MergePatch(t, &gardenv1beta1.CloudProfile{ObjectMeta: harness.Named("local")},
		`{"spec":{"kubernetes":{"versions":[{"version":"1.20.0"},{"version":"`+controlplane.KubernetesVersion+`"}]}}}`))
	broken := harness.MinimalShoot(namespace, "broken")
	ancient := harness.MinimalShoot(namespace, "ancient")
	waiting := harness.MinimalShoot(namespace, "waiting")
	// Without the API that this gate needs, kube-apiserver never becomes ready.
	broken.Spec.Kubernetes.KubeAPIServer = &gardenv1beta1.KubeAPIServerConfig{}
	broken.Spec.Kubernetes.KubeAPIServer.FeatureGates = map[string]bool{"StorageVersionAPI": true}
	ancient.Spec.Kubernetes.Version = "1.20.0"
	says := func(s *gardenv1beta1.Shoot, state, why string) {
		t.Helper()
		require.NoError(t, g.Create(t.Context(), s))
		g.Await(t, s, func(c *assert.CollectT) {
			require.Equal(c, state, harness.LastOperation(s))
			assert.Contains(c, s.Status.LastOperation.Description, why)
		})
	}

	says(ancient, "Create Failed", "which runs 1.34 to 1.37")
	assert.Equal(t, []gardenv1beta1.ErrorCode{"ERR_CONFIGURATION_PROBLEM"}, ancient.Status.LastErrors[0].Codes)
	says(broken, "Create Processing", "Waiting for kube-apiserver: it runs but is not ready")
	says(waiting, "Create Pending", "its limit of 1 control planes")

	t.Log("Only retry moves a Failed Shoot.")
	generation := ancient.Generation
	require.NoError(t, g.MergePatch(t, ancient, harness.RequestOperation("reconcile")))
	assert.Equal(t, generation, ancient.Generation)
	require.NoError(t, g.MergePatch(t, ancient, harness.RequestOperation("retry")))
	assert.Equal(t, generation+1, ancient.Generation)

	g.ConfirmAndDelete(t, ancient)
	g.ConfirmAndDelete(t, broken)
	g.AwaitGone(t, ancient, broken)
	g.AwaitHealthy(t, waiting)
}
