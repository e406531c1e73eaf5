package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

func simulate(script string) string {
	return `{"metadata":{"annotations":{"gardener.cloud/operation":"reconcile","espalier.dev/simulate":"` + script + `"}}}`
}

func TestEXT1_ACloudShootRunsOnSimulatedProviders(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--simulate", "all", "--apply", "../examples/cloud.yaml")
	assert.Contains(t, g.stdout.String(), "Shoot garden-shop/prod: Succeeded (the control plane is real, its extensions are simulated)")
	s := &gardenv1beta1.Shoot{ObjectMeta: in("garden-shop", "prod")}
	g.awaitHealthy(t, s)
	assert.Empty(t, condition(s.Status.Conditions, "EveryNodeReady").Status, "there are no nodes to report on")
	assert.Equal(t, []string{"10.250.0.0/16"}, s.Status.Networking.Nodes)
	assert.NotContains(t, s.Annotations, "shoot.gardener.cloud/tasks")
	g.hasTheCloudShootsObjects(t, s)

	t.Log("CARE-4: an extension's report reaches the Shoot.")
	worker := &extensionsv1alpha1.Worker{ObjectMeta: in(s.Status.TechnicalID, "prod")}
	require.NoError(t, g.patch(t, worker, `{"metadata":{"annotations":{"espalier.dev/simulate":"unhealthy"}}}`))
	g.await(t, s, func(c *assert.CollectT) {
		assert.Equal(c, "WorkerUnhealthyReport", condition(s.Status.Conditions, "EveryNodeReady").Reason)
	})

	t.Log("EXT-4 and SH-12: an error code fails a Shoot, and force deletes it.")
	assert.ErrorContains(t, g.patch(t, s, simulate("Wroker=silence")), "the kind must be one of")
	poor := &gardenv1beta1.Shoot{ObjectMeta: in(s.Namespace, "poor"), Spec: s.Spec}
	poor.Annotations = map[string]string{"espalier.dev/simulate": "Infrastructure=error:ERR_INFRA_UNAUTHORIZED"}
	require.NoError(t, g.Create(t.Context(), poor))
	g.await(t, poor, func(c *assert.CollectT) { assert.Equal(c, "Create Failed", operation(poor)) })
	assert.Equal(t, []gardenv1beta1.ErrorCode{"ERR_INFRA_UNAUTHORIZED"}, poor.Status.LastErrors[0].Codes)
	assert.Equal(t, "infrastructure.extensions.gardener.cloud/poor\n", g.kubectl(t, "get", "infrastructures,workers", "-n", poor.Status.TechnicalID, "-o", "name").succeeds(t))
	g.confirmAndDelete(t, s)
	g.confirmAndDelete(t, poor)
	g.await(t, poor, func(c *assert.CollectT) { assert.Equal(c, "Delete Failed", operation(poor)) })
	require.NoError(t, g.patch(t, poor, `{"metadata":{"annotations":{"confirmation.gardener.cloud/force-deletion":"true"}}}`))
	for _, gone := range []*gardenv1beta1.Shoot{s, poor} {
		g.awaitGone(t, gone, &corev1.Namespace{ObjectMeta: named(gone.Status.TechnicalID)}, &extensionsv1alpha1.Cluster{ObjectMeta: named(gone.Status.TechnicalID)})
	}
}

func (c cluster) hasTheCloudShootsObjects(t *testing.T, s *gardenv1beta1.Shoot) {
	read := func(name string, o client.Object) {
		t.Helper()
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: s.Status.TechnicalID, Name: name}, o))
	}
	infrastructure, provider, network, worker := &extensionsv1alpha1.Infrastructure{}, &extensionsv1alpha1.ControlPlane{}, &extensionsv1alpha1.Network{}, &extensionsv1alpha1.Worker{}
	for _, o := range []client.Object{infrastructure, provider, network, worker} {
		read("prod", o)
	}
	credentials := &corev1.Secret{}
	read(infrastructure.Spec.SecretRef.Name, credentials)
	assert.Equal(t, []string{"cloudprovider", "example"}, []string{credentials.Name, string(credentials.Data["accessKeyID"])})
	assert.Equal(t, []string{"aws", "eu-west-1"}, []string{infrastructure.Spec.Type, infrastructure.Spec.Region})
	assert.JSONEq(t, string(s.Spec.Provider.InfrastructureConfig.Raw), string(infrastructure.Spec.ProviderConfig.Raw))
	assert.Regexp(t, "^ssh-rsa ", string(infrastructure.Spec.SSHPublicKey))
	assert.Equal(t, infrastructure.Status.ProviderStatus, provider.Spec.InfrastructureProviderStatus)
	assert.Equal(t, []string{"calico", "100.96.0.0/11", "100.64.0.0/13"}, []string{network.Spec.Type, network.Spec.PodCIDR, network.Spec.ServiceCIDR})
	read("shoot-networking-filter", &extensionsv1alpha1.Extension{})
	read("gvisor-sandbox", &extensionsv1alpha1.ContainerRuntime{})

	require.Len(t, worker.Spec.Pools, 2)
	pool, system := worker.Spec.Pools[0], &extensionsv1alpha1.OperatingSystemConfig{}
	assert.Equal(t, []any{"general", int32(2), "m5.large", "8Gi"}, []any{pool.Name, pool.Minimum, pool.MachineType, pool.NodeTemplate.Capacity.Memory().String()})
	assert.Regexp(t, "^gardener-node-agent-general-[0-9a-f]{16}$", *pool.NodeAgentSecretName)
	read(*pool.NodeAgentSecretName+"-original", system)
	read(*pool.NodeAgentSecretName+"-init", system)
	assert.Equal(t, system.Status.CloudConfig.SecretRef.Name, pool.UserDataSecretRef.Name)

	described, copied := &extensionsv1alpha1.Cluster{ObjectMeta: named(s.Status.TechnicalID)}, &gardenv1beta1.Shoot{}
	c.await(t, described, func(collect *assert.CollectT) {
		require.NoError(collect, json.Unmarshal(described.Spec.Shoot.Raw, copied))
		assert.Equal(collect, []string{"Shoot", "Create Succeeded"}, []string{copied.Kind, operation(copied)})
	})
	for _, name := range []string{"gardener", "gardener-internal"} {
		read(name, credentials)
		connect(t, writeFile(t, string(credentials.Data["kubeconfig"]))).kubectl(t, "create", "namespace", name).succeeds(t)
	}
}

func TestTheExampleExtensionFurnishesAShoot(t *testing.T) {
	g, example := fullGarden(t), filepath.Join(t.TempDir(), "extension")
	out, err := exec.Command("go", "build", "-o", example, "../examples/extension").CombinedOutput()
	require.NoError(t, err, "%s", out)
	running := start(t, []string{"KUBECONFIG=" + g.kubeconfig}, example)
	t.Cleanup(running.kill)
	objects := must(install.Parse(must(os.Open("../examples/extension/garden.yaml"))(t)))(t)
	for _, o := range objects {
		g.mustCreate(t, o)
	}
	s := &gardenv1beta1.Shoot{ObjectMeta: in("garden-team", "furnished")}
	g.awaitHealthy(t, s)
	assert.EqualValues(t, "True", condition(s.Status.Conditions, "SystemComponentsHealthy").Status)
	furnished, policy := g.shoot(t, "garden-team/furnished"), &networkingv1.NetworkPolicy{ObjectMeta: in("apps", "deny-ingress")}
	require.NoError(t, furnished.Get(t.Context(), client.ObjectKeyFromObject(policy), policy))
	g.awaitConditions(t, installationOn("local", "bundle"), "Required=True")

	t.Log("Another bundle replaces it.")
	running.kill()
	running = start(t, []string{"KUBECONFIG=" + g.kubeconfig}, example, "--manifests", writeFile(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}"))
	t.Cleanup(running.kill)
	other := &corev1.ConfigMap{ObjectMeta: in("default", "other")}
	furnished.await(t, other, func(*assert.CollectT) {})
	furnished.awaitGone(t, policy)

	t.Log("EXT-5: disabling it takes the bundle out.")
	g.change(t, s, `{"spec":{"extensions":[{"type":"bundle","disabled":true}]}}`)
	assert.True(t, apierrors.IsNotFound(furnished.Get(t.Context(), client.ObjectKeyFromObject(other), other)))

	t.Log("A Shoot that sleeps is woken so that the extension can clean up.")
	g.change(t, s, `{"spec":{"extensions":[{"type":"bundle"}]}}`)
	g.change(t, s, hibernate)
	g.confirmAndDelete(t, s)
	g.awaitGone(t, s, installationOn("local", "bundle"))
}
