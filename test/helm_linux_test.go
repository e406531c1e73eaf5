package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/test/internal/node"
)

const chart = "../deploy/espalier"

func (c cluster) helm(t testing.TB, args ...string) *program {
	t.Helper()
	return start(t, []string{"KUBECONFIG=" + c.kubeconfig}, must(exec.LookPath("helm"))(t), args...)
}

// release installs or upgrades the chart, in a namespace of the release's name.
func (c cluster) release(t testing.TB, name, values string) *program {
	t.Helper()
	return c.helm(t, "upgrade", "--install", name, chart, "--namespace", name, "--create-namespace", "--wait",
		"--set", "image.repository="+espalierImage, "--values", writeFile(t, values))
}

func (c cluster) applyFiles(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		for _, o := range parse(t, string(must(os.ReadFile(path))(t))) {
			c.mustCreate(t, o)
		}
	}
}

var chartKube *kube

func init() {
	installChart = func(t testing.TB, wanted parts) cluster {
		if chartKube = startKube(t, ""); wanted == apiAlone {
			chartKube.release(t, "espalier", "{garden: {enabled: false}, seed: {enabled: false}}").succeeds(t)
			for _, o := range install.Seed() { // The suites of the Seed's ports need its kinds.
				require.NoError(t, install.Apply(t.Context(), chartKube, o))
			}
			chartKube.applyFiles(t, "../examples/cloudprofile.yaml")
			return chartKube.cluster
		}
		var config map[string]json.RawMessage
		require.NoError(t, yaml.Unmarshal([]byte(landscapeConfig), &config))
		chartKube.release(t, "espalier", fmt.Sprintf("garden: {config: %s}\nseed: {installExtensions: true}", must(json.Marshal(config))(t))).succeeds(t)
		chartKube.awaitSeed(t, "local", gardenv1beta1.ConditionTrue)
		chartKube.applyFiles(t, "../examples/cloudprofile.yaml", quickstart)
		chartKube.awaitHealthy(t, demoShoot())
		return chartKube.cluster
	}
}

var wholeSuite = flag.Bool("whole-suite", false, "run every test that asks for no more than a garden again, on the chart")

// Tests run on a garden that the chart has made. All of them take too long for CI on a cold cache.
func TestTheSuitePassesOnTheChart(t *testing.T) {
	needsHelm(t)
	if !isIsolated() && !*wholeSuite {
		isolate(t, "^(TestAShootsLifeInPods|"+t.Name()+")$", suiteOnChart+"="+string(withControllers))
		return
	}
	if !isIsolated() {
		t.Parallel()
		for _, wanted := range []parts{withControllers, apiAlone} {
			t.Run(string(wanted), func(t *testing.T) { isolate(t, "", suiteOnChart+"="+string(wanted)) })
		}
		return
	}
	t.Parallel() // So it comes after the others.
	require.NotNil(t, chartKube)
	defer chartKube.explain(t)
	chartKube.refusedNothing(t, "espalier")
}

func TestAChartsLife(t *testing.T) {
	onKube(t, os.Getenv(otherServers), func(k *kube) {
		t.Log(k.kubectl(t, "version").succeeds(t))
		k.release(t, "espalier", "").succeeds(t)
		k.applyFiles(t, "../examples/cloudprofile.yaml", quickstart)
		s := demoShoot()

		t.Log("The leader dies in the middle of a creation.")
		k.await(t, s, func(c *assert.CollectT) {
			require.Equal(c, "Create Processing", operation(s))
			assert.Contains(c, s.Status.LastOperation.Description, "kube-apiserver")
		})
		leader, killed := k.leaderOf(t, "espalier", "espalier-seed"), s.Status.Gardener.ID
		require.NoError(t, k.node.Signal(client.ObjectKeyFromObject(leader), syscall.SIGSTOP))
		require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(s), s))
		require.Equal(t, "Create Processing", operation(s))
		require.NoError(t, k.node.Signal(client.ObjectKeyFromObject(leader), syscall.SIGKILL))
		k.awaitHealthy(t, s)
		assert.Equal(t, "Create Succeeded", operation(s))
		assert.NotEqual(t, killed, s.Status.Gardener.ID)
		demo := k.shoot(t, "garden-dev/demo")
		demo.kubectl(t, "create", "secret", "generic", "mine").succeeds(t)
		secret := &gardenv1beta1.InternalSecret{ObjectMeta: in("garden", "mine"), Data: map[string][]byte{"key": []byte("value")}}
		require.NoError(t, k.Create(t.Context(), secret))

		t.Log("An upgrade keeps the keys, and the Shoot's pods.")
		keys, pods := k.keysOf(t, "espalier"), k.podsOf(t, s)
		k.release(t, "espalier", "image: {tag: next}").succeeds(t)
		k.change(t, s, request("reconcile"))
		assert.Equal(t, keys, k.keysOf(t, "espalier"))
		assert.Equal(t, pods, k.podsOf(t, s))
		k.refusedNothing(t, "espalier")

		t.Log("Uninstalling keeps the data, and the Shoot running.")
		home := &corev1.Namespace{ObjectMeta: named(s.Namespace)}
		require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(home), home))
		revision := home.ResourceVersion
		k.helm(t, "uninstall", "espalier", "--namespace", "espalier", "--wait", "--cascade", "foreground").succeeds(t)
		k.awaitGone(t, &corev1.Pod{ObjectMeta: in("espalier", "espalier-etcd-0")})
		demo.kubectl(t, "get", "secret", "mine").succeeds(t)
		key := &corev1.Secret{ObjectMeta: in("espalier", "espalier-encryption")}
		require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(key), key))
		require.NoError(t, k.Delete(t.Context(), key))
		assert.Contains(t, k.release(t, "espalier", "").fails(t), "the garden's data is there, but not its key")
		key.ResourceVersion, key.UID = "", ""
		require.NoError(t, k.Create(t.Context(), key))
		k.release(t, "espalier", "").succeeds(t)
		k.await(t, secret, func(c *assert.CollectT) { assert.Equal(c, "value", string(secret.Data["key"])) })
		k.change(t, s, request("reconcile"))
		assert.Equal(t, pods, k.podsOf(t, s))
		k.await(t, home, func(c *assert.CollectT) { assert.Equal(c, revision, home.ResourceVersion) })
	})
}

func (c cluster) leaderOf(t *testing.T, namespace, name string) *corev1.Pod {
	t.Helper()
	lease := &coordinationv1.Lease{ObjectMeta: in(namespace, name)}
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	pod, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	return &corev1.Pod{ObjectMeta: in(namespace, pod)}
}

func (c cluster) keysOf(t *testing.T, release string) map[string]map[string][]byte {
	secrets, keys := &corev1.SecretList{}, map[string]map[string][]byte{}
	require.NoError(t, c.List(t.Context(), secrets, client.MatchingLabels{"app.kubernetes.io/instance": release}))
	for _, secret := range secrets.Items {
		keys[secret.Name] = secret.Data
	}
	require.Len(t, keys, 4)
	return keys
}

const (
	gardenAlone = `
apiServer: {replicas: 1}
garden: {replicas: 1}
seed: {enabled: false}
remoteAccounts: [{name: far, role: seed}]`
	seedAlone = `
gardenKubeconfigSecret: garden
apiServer: {enabled: false}
garden: {enabled: false}
seed:
  replicas: 1
  config: {seedConfig: {metadata: {name: far, annotations: {espalier.dev/simulated-types: all}}}}
  controlPlanes: {serviceType: NodePort, nodeAddress: ` + node.Address + `}`
)

// The two releases share a cluster, but each of the Seed's two accounts has only the rights of its own side.
func TestAFurtherSeedJoinsAGarden(t *testing.T) {
	onKube(t, "", func(k *kube) {
		k.release(t, "espalier", gardenAlone).succeeds(t)
		token := k.kubectl(t, "create", "token", "espalier-remote-far", "--namespace", "espalier").succeeds(t)
		kubeconfig := must(clientcmd.LoadFromFile(k.kubeconfig))(t)
		for _, user := range kubeconfig.AuthInfos {
			*user = clientcmdapi.AuthInfo{Token: token}
		}
		k.mustCreate(t, &corev1.Namespace{ObjectMeta: named("far")})
		k.mustCreate(t, &corev1.Secret{ObjectMeta: in("far", "garden"), Data: map[string][]byte{"kubeconfig": must(clientcmd.Write(*kubeconfig))(t)}})
		k.release(t, "far", seedAlone).succeeds(t)
		k.awaitSeed(t, "far", gardenv1beta1.ConditionTrue)

		t.Log("It hosts a Shoot with workers.")
		k.applyFiles(t, "../examples/cloudprofile.yaml", "../examples/cloud.yaml")
		s := &gardenv1beta1.Shoot{ObjectMeta: in("garden-shop", "prod")}
		k.awaitHealthy(t, s)
		k.hasTheCloudShootsObjects(t, s)
		assert.Contains(t, k.shoot(t, "garden-shop/prod").config.Host, node.Address+":3")
		k.confirmAndDelete(t, s)

		t.Log("It makes a Seed of a Shoot.")
		for _, o := range parse(t, string(must(os.ReadFile("../examples/seeds.yaml"))(t)))[:3] {
			require.NoError(t, install.Apply(t.Context(), k, o))
		}
		host := &gardenv1beta1.Shoot{ObjectMeta: in("garden", "host")}
		k.awaitHealthy(t, host)
		made := &gardenv1beta1.Seed{ObjectMeta: named("host")}
		k.await(t, made, func(*assert.CollectT) {})
		k.confirmAndDelete(t, host)
		k.awaitGone(t, s, host, made)
		k.refusedNothing(t, "espalier")
		k.refusedNothing(t, "far")
	})
}

func TestTheExampleProfileOffersWhatUpOffers(t *testing.T) {
	profile, offered := &gardenv1beta1.CloudProfile{}, []string{}
	require.NoError(t, yaml.UnmarshalStrict(must(os.ReadFile("../examples/cloudprofile.yaml"))(t), profile))
	for _, v := range profile.Spec.Kubernetes.Versions {
		offered = append(offered, v.Version)
	}
	assert.Equal(t, controlplane.KubernetesVersions(), offered)
}
