package test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"

	"github.com/espalier-project/espalier/adapters/controlplane"
)

const (
	hibernate = `{"spec":{"hibernation":{"enabled":true}}}`
	wake      = `{"spec":{"hibernation":{"enabled":false}}}`
)

func toVersion(version string) string {
	return fmt.Sprintf(`{"spec":{"kubernetes":{"version":%q}}}`, version)
}

func request(operation string) string {
	return fmt.Sprintf(`{"metadata":{"annotations":{"gardener.cloud/operation":%q}}}`, operation)
}

// change patches a Shoot and waits until that has taken effect.
func (c cluster) change(t testing.TB, s *gardenv1beta1.Shoot, patch string) {
	t.Helper()
	require.NoError(t, c.patch(t, s, patch))
	c.awaitHealthy(t, s)
}

func (c cluster) runsMinorOf(t *testing.T, version string) {
	t.Helper()
	info := must(discovery.NewDiscoveryClientForConfigOrDie(c.config).ServerVersion())(t)
	assert.Equal(t, strings.Split(version, ".")[1], info.EmulationMinor)
	assert.Equal(t, strings.Split(version, ".")[1], info.Minor)
	assert.Equal(t, "v"+version, info.GitVersion)
}

// planeOf returns the children that run a Shoot's control plane.
func (g *garden) planeOf(t testing.TB, s *gardenv1beta1.Shoot) []child {
	ports := g.ports(t, "shoots", s.Status.TechnicalID)
	return slices.DeleteFunc(g.children(t), func(c child) bool {
		return !strings.Contains(c.args, fmt.Sprint(":", ports["etcd"], " ")) && !strings.Contains(c.args, fmt.Sprint("port=", ports["kube-controller-manager"], " "))
	})
}

func TestAShootKeepsItsDataThroughEveryOperationAndACrashInEach(t *testing.T) {
	t.Parallel()
	dir, versions := t.TempDir(), controlplane.KubernetesVersions()
	g := up(t, dir)
	s := minimalShoot(*g.readyProject(t).Spec.Namespace, "demo")
	s.Spec.Kubernetes.Version = versions[3]
	require.NoError(t, g.Create(t.Context(), s))
	g.awaitHealthy(t, s)
	demo, data := g.shoot(t, s.Namespace+"/demo"), &corev1.Secret{ObjectMeta: in("default", "mine")}
	require.NoError(t, demo.Create(t.Context(), data))
	require.NoError(t, demo.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: in("default", "mine")}))
	crash := func() {
		t.Helper()
		g.await(t, s, func(c *assert.CollectT) { assert.Equal(c, s.Generation, s.Status.ObservedGeneration) })
		g.signal(t, syscall.SIGKILL)
		g = up(t, dir)
	}
	intact := func(version string) {
		t.Helper()
		g.awaitHealthy(t, s)
		demo.kubectl(t, "get", "configmap/mine", "secret/mine").succeeds(t)
		demo.runsMinorOf(t, version)
	}
	intact(versions[3])

	t.Log("Upgrade.")
	require.NoError(t, g.patch(t, s, toVersion(versions[2])))
	crash()
	intact(versions[2])

	t.Log("Hibernate.")
	require.NoError(t, g.patch(t, s, hibernate))
	crash()
	g.awaitHealthy(t, s)
	assert.True(t, s.Status.IsHibernated)
	assert.Len(t, g.children(t), 3, "only the garden's")

	t.Log("Wake, two minors later.")
	g.change(t, s, toVersion(versions[1]))
	g.change(t, s, toVersion(versions[0]))
	require.NoError(t, g.patch(t, s, wake))
	crash()
	intact(versions[0])
	log := must(os.ReadFile(filepath.Join(dir, "logs", "espalier.log")))(t)
	assert.Contains(t, string(log), "kubernetes="+versions[1], "it has run as the minor in between")

	t.Log("Cancel a hibernation.")
	require.NoError(t, g.patch(t, s, hibernate))
	g.await(t, s, func(c *assert.CollectT) { assert.Equal(c, s.Generation, s.Status.ObservedGeneration) })
	require.NoError(t, g.patch(t, s, wake))
	intact(versions[0])

	t.Log("Delete.")
	g.confirmAndDelete(t, s)
	crash()
	g.awaitGone(t, s)
	assert.NoDirExists(t, filepath.Join(dir, "shoots", s.Status.TechnicalID))
	assert.Len(t, g.children(t), 3)
}

func TestSH4_AHundredReconciliationsRestartAndReissueNothing(t *testing.T) {
	g, s := localGarden(t), demoShoot()
	g.awaitHealthy(t, s)
	state := func() (pids []int, files map[string]string) {
		for _, c := range g.planeOf(t, s) {
			pids = append(pids, c.pid)
		}
		files = map[string]string{}
		for _, path := range must(filepath.Glob(filepath.Join(g.dir, "shoots", s.Status.TechnicalID, "pki", "*")))(t) {
			files[path] = string(must(os.ReadFile(path))(t))
		}
		return pids, files
	}
	pids, files := state()
	require.Len(t, pids, 3)
	first := s.Generation

	for range 100 {
		require.NoError(t, g.patch(t, s, request("reconcile")))
		require.NotContains(t, s.Annotations, "gardener.cloud/operation")
		g.await(t, s, func(c *assert.CollectT) {
			assert.Equal(c, []any{"Reconcile Succeeded", s.Generation}, []any{operation(s), s.Status.ObservedGeneration})
		})
	}

	assert.Equal(t, first+100, s.Generation)
	pidsAfter, filesAfter := state()
	assert.Equal(t, pids, pidsAfter)
	assert.True(t, maps.Equal(files, filesAfter))
}

func TestSettingsWebhooksSchedulesAndMaintenanceOnARealCluster(t *testing.T) {
	g := localGarden(t)
	namespace := *g.readyProject(t).Spec.Namespace
	profile := g.create(t, namespace, `---
{apiVersion: core.gardener.cloud/v1beta1, kind: CloudProfile, metadata: {name: NS}, spec: {type: local, regions: [{name: local}],
 kubernetes: {versions: [{version: 1.35.1}]}}}`)[0]
	g.create(t, namespace, `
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
        config: {apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration, defaults: {enforce: baseline}}
`)
	s := &gardenv1beta1.Shoot{ObjectMeta: in(namespace, "tuned")}
	g.awaitHealthy(t, s)
	tuned := g.shoot(t, namespace+"/tuned")

	t.Log("Settings take effect.")
	tuned.kubectl(t, "get", "clustertrustbundles").succeeds(t)
	assert.NotContains(t, tuned.kubectl(t, "api-versions").succeeds(t), "autoscaling/v1")
	assert.Contains(t, tuned.kubectl(t, "get", "service", "kubernetes").succeeds(t), "172.30.0.1")
	assert.Contains(t, tuned.kubectl(t, "run", "a", "--image=a", "--privileged").fails(t), `violates PodSecurity "baseline`)
	tuned.kubectl(t, "run", "a", "--image=a", `--overrides={"spec":{"serviceAccountName":"absent"}}`).succeeds(t)

	t.Log("A hanging API server delays no other Shoot's care.")
	other := demoShoot()
	g.awaitHealthy(t, other)
	frozen := g.planeOf(t, other)
	resume := sync.OnceFunc(func() {
		for _, c := range frozen {
			assert.NoError(t, syscall.Kill(c.pid, syscall.SIGCONT))
		}
	})
	defer resume()
	for _, c := range frozen {
		require.NoError(t, syscall.Kill(c.pid, syscall.SIGSTOP))
	}
	require.NoError(t, g.patch(t, other, request("reconcile")))
	webhook := tuned.create(t, "", `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: strict}, webhooks: [{name: nodes.example.com,
 rules: [{apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [CREATE]}], sideEffects: None, admissionReviewVersions: [v1],
 clientConfig: {service: {namespace: default, name: absent}}}]}`)[0]
	require.NoError(t, g.patch(t, s, request("reconcile")))
	g.await(t, s, func(c *assert.CollectT) {
		constraint := condition(s.Status.Constraints, "HibernationPossible")
		assert.Equal(c, []any{gardenv1beta1.ConditionFalse, "ProblematicWebhooks"}, []any{constraint.Status, constraint.Reason})
	})
	assert.ErrorContains(t, g.patch(t, s, hibernate), "nodes.example.com")
	resume()
	g.awaitHealthy(t, other)
	require.NoError(t, tuned.Delete(t.Context(), webhook))

	t.Log("Maintenance moves it off an expired version; a patch restarts nothing.")
	before := g.planeOf(t, s)
	require.NoError(t, g.patch(t, profile, `{"spec":{"kubernetes":{"versions":[{"version":"1.35.1","expirationDate":"2020-01-01T00:00:00Z"},{"version":"1.35.7"}]}}}`))
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, g.patch(t, s, request("maintain")))
		assert.Equal(c, "1.35.7", s.Spec.Kubernetes.Version)
	})
	g.awaitHealthy(t, s)
	assert.NotNil(t, s.Status.LastMaintenance)
	assert.Equal(t, before[1].pid, g.planeOf(t, s)[1].pid)

	t.Log("A schedule hibernates it, and it is deleted asleep.")
	require.NoError(t, g.patch(t, s, `{"spec":{"hibernation":{"schedules":[{"start":"* * * * *","location":"Asia/Kolkata"}]}}}`))
	g.await(t, s, func(c *assert.CollectT) { assert.True(c, s.Status.IsHibernated) })
	assert.Empty(t, g.planeOf(t, s))
	g.confirmAndDelete(t, s)
	g.awaitGone(t, s)
}

func TestShootsThatCannotRunSayWhyAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--max-control-planes", "1")
	namespace := *g.readyProject(t).Spec.Namespace
	require.NoError(t, g.patch(t, &gardenv1beta1.CloudProfile{ObjectMeta: named("local")},
		`{"spec":{"kubernetes":{"versions":[{"version":"1.20.0"},{"version":"`+controlplane.KubernetesVersion+`"}]}}}`))
	broken, ancient, waiting := minimalShoot(namespace, "broken"), minimalShoot(namespace, "ancient"), minimalShoot(namespace, "waiting")
	// Without the API that this gate needs, kube-apiserver never becomes ready.
	broken.Spec.Kubernetes.KubeAPIServer = &gardenv1beta1.KubeAPIServerConfig{}
	broken.Spec.Kubernetes.KubeAPIServer.FeatureGates = map[string]bool{"StorageVersionAPI": true}
	ancient.Spec.Kubernetes.Version = "1.20.0"
	says := func(s *gardenv1beta1.Shoot, state, why string) {
		t.Helper()
		require.NoError(t, g.Create(t.Context(), s))
		g.await(t, s, func(c *assert.CollectT) {
			require.Equal(c, state, operation(s))
			assert.Contains(c, s.Status.LastOperation.Description, why)
		})
	}

	says(ancient, "Create Failed", "which runs 1.34 to 1.37")
	assert.Equal(t, []gardenv1beta1.ErrorCode{"ERR_CONFIGURATION_PROBLEM"}, ancient.Status.LastErrors[0].Codes)
	says(broken, "Create Processing", "Waiting for kube-apiserver: it runs but is not ready")
	says(waiting, "Create Pending", "its limit of 1 control planes")

	t.Log("SH-6: only retry moves a Failed Shoot.")
	generation := ancient.Generation
	require.NoError(t, g.patch(t, ancient, request("reconcile")))
	assert.Equal(t, generation, ancient.Generation)
	require.NoError(t, g.patch(t, ancient, request("retry")))
	assert.Equal(t, generation+1, ancient.Generation)

	g.confirmAndDelete(t, ancient)
	g.confirmAndDelete(t, broken)
	g.awaitGone(t, ancient, broken)
	g.awaitHealthy(t, waiting)
}
