package harness

import (
	"encoding/json"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AssertVersion checks that the API server reports the version, and emulates its minor.
func (c Cluster) AssertVersion(t *testing.T, version string) {
	t.Helper()
	info := Must(discovery.NewDiscoveryClientForConfigOrDie(c.Config).ServerVersion())(t)
	assert.Equal(t, strings.Split(version, ".")[1], info.EmulationMinor)
	assert.Equal(t, strings.Split(version, ".")[1], info.Minor)
	assert.Equal(t, "v"+version, info.GitVersion)
}

// AssertCloudShootObjects checks the extension objects of the Shoot of examples/cloud.yaml.
func (c Cluster) AssertCloudShootObjects(t *testing.T, s *gardenv1beta1.Shoot) {
	read := func(name string, o client.Object) {
		t.Helper()
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: s.Status.TechnicalID, Name: name}, o))
	}
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	provider := &extensionsv1alpha1.ControlPlane{}
	network := &extensionsv1alpha1.Network{}
	worker := &extensionsv1alpha1.Worker{}
	for _, o := range []client.Object{infrastructure, provider, network, worker} {
		read("prod", o)
	}
	credentials := &corev1.Secret{}
	read(infrastructure.Spec.SecretRef.Name, credentials)
	assert.Equal(t, "cloudprovider", credentials.Name)
	assert.Equal(t, "example", string(credentials.Data["accessKeyID"]))
	assert.Equal(t, []string{"aws", "eu-west-1"}, []string{infrastructure.Spec.Type, infrastructure.Spec.Region})
	assert.JSONEq(t, string(s.Spec.Provider.InfrastructureConfig.Raw), string(infrastructure.Spec.ProviderConfig.Raw))
	assert.Regexp(t, "^ssh-rsa ", string(infrastructure.Spec.SSHPublicKey))
	assert.Equal(t, infrastructure.Status.ProviderStatus, provider.Spec.InfrastructureProviderStatus)
	assert.Equal(t, "calico", network.Spec.Type)
	assert.Equal(t, "100.96.0.0/11", network.Spec.PodCIDR)
	assert.Equal(t, "100.64.0.0/13", network.Spec.ServiceCIDR)
	read("shoot-networking-filter", &extensionsv1alpha1.Extension{})
	read("gvisor-sandbox", &extensionsv1alpha1.ContainerRuntime{})

	require.Len(t, worker.Spec.Pools, 2)
	pool, system := worker.Spec.Pools[0], &extensionsv1alpha1.OperatingSystemConfig{}
	assert.Equal(t, []string{"general", "m5.large"}, []string{pool.Name, pool.MachineType})
	assert.EqualValues(t, 2, pool.Minimum)
	assert.Equal(t, "8Gi", pool.NodeTemplate.Capacity.Memory().String())
	assert.Regexp(t, "^gardener-node-agent-general-[0-9a-f]{16}$", *pool.NodeAgentSecretName)
	read(*pool.NodeAgentSecretName+"-original", system)
	read(*pool.NodeAgentSecretName+"-init", system)
	assert.Equal(t, system.Status.CloudConfig.SecretRef.Name, pool.UserDataSecretRef.Name)
	c.assertShootIsShared(t, s)
}

// assertShootIsShared checks that extensions can read the Shoot from its Cluster object, and can reach its API server.
func (c Cluster) assertShootIsShared(t *testing.T, s *gardenv1beta1.Shoot) {
	described, copied := &extensionsv1alpha1.Cluster{ObjectMeta: Named(s.Status.TechnicalID)}, &gardenv1beta1.Shoot{}
	c.Await(t, described, func(collect *assert.CollectT) {
		require.NoError(collect, json.Unmarshal(described.Spec.Shoot.Raw, copied))
		assert.Equal(collect, []string{"Shoot", "Create Succeeded"}, []string{copied.Kind, LastOperation(copied)})
	})
	for _, name := range []string{"gardener", "gardener-internal"} {
		secret := &corev1.Secret{ObjectMeta: In(s.Status.TechnicalID, name)}
		require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
		Connect(t, WriteFile(t, string(secret.Data["kubeconfig"]))).Kubectl(t, "create", "namespace", name).Succeeds(t)
	}
}
