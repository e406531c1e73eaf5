package chart

import (
	"os/exec"
	"path/filepath"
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

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/test/internal/builds"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/kube"
	"github.com/espalier-project/espalier/test/internal/nodetest"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const (
	cloudProfile = "../../examples/cloudprofile.yaml"
	podSecurity  = "pod-security.kubernetes.io/enforce"

	// oneOfEach saves the time of starting replicas that a test does not need.
	oneOfEach = "apiServer: {replicas: 1}\ngarden: {replicas: 1}\nseed: {replicas: 1}"
)

// onCluster runs the test in a cluster of its own, whose nodes can pull Espalier's images.
func onCluster(t *testing.T, o kube.Options, test func(*kube.Kube)) {
	t.Helper()
	nodetest.NeedFor(t, suite.Chart, "helm", "nsenter", "git", "weed")
	o.WithEspalier = true
	kube.Run(t, o, test)
}

func helm(t testing.TB, c harness.Cluster, args ...string) *harness.Program {
	t.Helper()
	return harness.Start(t, c.Env(), harness.Must(exec.LookPath("helm"))(t), args...)
}

// installRelease installs this checkout's chart, or upgrades to it, in a namespace of the release's name.
func installRelease(t testing.TB, c harness.Cluster, name, values string, flags ...string) *harness.Program {
	t.Helper()
	return installChart(t, c, harness.Must(builds.Today())(t).Chart, name, values, flags...)
}

// longLease is a flag of Helm for the part "garden" or "seed", in a test that kills no leader of it. On a starved
// machine the default Lease can be lost again and again, and the kubelet's backoff then outlasts any wait.
func longLease(part string) string {
	return "--set-json=" + part + `.config.leaderElection={"leaseDuration":"2m","renewDeadline":"100s"}`
}

// installChart holds the chart's pods to the Pod Security level "restricted".
func installChart(t testing.TB, c harness.Cluster, chart, name, values string, flags ...string) *harness.Program {
	t.Helper()
	c.KubectlApply(t, `{apiVersion: v1, kind: Namespace,
		metadata: {name: `+name+`, labels: {`+podSecurity+`: restricted}}}`)
	args := []string{"upgrade", "--install", name, chart, "--namespace", name, "--wait"}
	args = append(args, "--set", "image.repository="+kube.EspalierImage, "--values", harness.WriteFile(t, values))
	return helm(t, c, append(args, flags...)...)
}

// uninstall does without Helm's --wait, which sometimes gives up at once on an object that is still terminating.
func uninstall(t testing.TB, c harness.Cluster, name string) {
	t.Helper()
	helm(t, c, "uninstall", name, "--namespace", name).Succeeds(t)
	harness.Eventually(t, func(collect *assert.CollectT) { assert.Empty(collect, podNames(collect, c, name)) })
}

func applyFiles(t testing.TB, c harness.Cluster, paths ...string) {
	t.Helper()
	for _, path := range paths {
		for _, o := range harness.ParseFile(t, path) {
			c.MustCreate(t, o)
		}
	}
}

func TestAShootOutlivesTheReleasedChartAFailoverAndTheLossOfItsGarden(t *testing.T) {
	versions := controlplane.KubernetesVersions()
	oldest := versions[len(versions)-1]
	onCluster(t, kube.Options{Version: oldest}, func(k *kube.Kube) {
		commit := builds.Releases[0]
		released := filepath.Join(harness.Must(builds.Released(commit))(t).Source, "deploy", "espalier")
		installChart(t, k.Cluster, released, "espalier", "image: {tag: "+commit+"}\n"+oneOfEach).Succeeds(t)
		applyFiles(t, k.Cluster, cloudProfile)
		s := harness.ShootWith(t, *k.ReadyProject(t).Spec.Namespace, tolerateNodeFailure)
		s.Spec.Kubernetes.Version = oldest
		k.MustCreate(t, s)
		k.AwaitHealthy(t, s)
		demo := k.ShootCluster(t, s.Namespace+"/demo")
		demo.Kubectl(t, "create", "secret", "generic", "mine").Succeeds(t)

		keys := keysOf(t, k.Cluster, "espalier")
		const upgrade = "image: {tag: " + kube.NextTag + "}\nseed: {replicas: 2}\n"
		refusal := installRelease(t, k.Cluster, "espalier", upgrade+"apiServer: {etcd: {members: 3}}").Fails(t)
		assert.Contains(t, refusal, "upgrade once with apiServer.etcd.members=1")
		installRelease(t, k.Cluster, "espalier", upgrade, "--reuse-values").Succeeds(t)
		assert.Subset(t, keysOf(t, k.Cluster, "espalier"), keys)
		k.Await(t, s, func(c *assert.CollectT) {
			assert.Equal(c, "NotConfirmed", harness.Condition(s.Status.Constraints, "HighAvailabilityInEffect").Reason)
		})
		k.Change(t, s, harness.RequestOperation("reconcile"))
		demo.Kubectl(t, "get", "secret", "mine").Succeeds(t)
		assert.Equal(t, "etcd-main", k.Kubectl(t, "get", "statefulsets", "-n", s.Status.TechnicalID,
			"-ojsonpath={.items[*].metadata.name}").Succeeds(t), "its etcd has not grown")

		t.Log("No pod of a Shoot can preempt one of the garden.")
		for _, own := range podsIn(t, k.Cluster, "espalier") {
			for _, guest := range podsIn(t, k.Cluster, s.Status.TechnicalID) {
				assert.True(t, own.DeletionTimestamp != nil || *own.Spec.Priority > *guest.Spec.Priority, own.Name)
			}
		}

		t.Log("The garden's etcd recovers when it is full.")
		garden := gardenEtcd(t, k.Cluster)
		garden.Fill(t)
		garden.AwaitRecovery(t)

		k.Change(t, s, harness.Hibernate)
		assert.Empty(t, podsOf(t, k.Cluster, s))
		wakeWhileTheLeaderDies(t, k, s)
		demo.Kubectl(t, "get", "secret", "mine").Succeeds(t)
		store, keyFile := startStore(t, k, "espalier")
		backedUp := withBackups(oneOfEach, store)
		reinstall(t, k, s, demo, backedUp)
		loseEverything(t, k, s, backedUp, store, keyFile)
		demo.Kubectl(t, "get", "secret", "mine").Succeeds(t)
		k.Kubectl(t, "get", "internalsecret", "mine", "-n", "garden").Succeeds(t)
		k.ConfirmAndDelete(t, s)
		k.AwaitGone(t, s, &corev1.Namespace{ObjectMeta: harness.Named(s.Status.TechnicalID)})
	})
}

func wakeWhileTheLeaderDies(t *testing.T, k *kube.Kube, s *gardenv1beta1.Shoot) {
	t.Log("The leader dies in the middle of a wake-up.")
	leader := k.ProcessOf(t, leaderOf(t, k.Cluster, "espalier", "espalier-seed"))
	require.NoError(t, k.MergePatch(t, s, harness.Wake))
	k.Await(t, s, func(c *assert.CollectT) {
		require.Equal(c, "Reconcile Processing", harness.LastOperation(s))
		assert.Contains(c, s.Status.LastOperation.Description, "Waiting for kube-apiserver")
	})
	killed := s.Status.Gardener.ID
	require.NoError(t, syscall.Kill(leader, syscall.SIGKILL))
	k.AwaitHealthy(t, s)
	assert.NotEqual(t, killed, s.Status.Gardener.ID)
}

func reinstall(t *testing.T, k *kube.Kube, s *gardenv1beta1.Shoot, demo harness.Cluster, values string) {
	secret := &gardenv1beta1.InternalSecret{
		ObjectMeta: harness.In("garden", "mine"),
		Data:       map[string][]byte{"key": []byte("value")},
	}
	require.NoError(t, k.Create(t.Context(), secret))
	pods := podsOf(t, k.Cluster, s)

	t.Log("Uninstalling keeps the data, and the Shoot running.")
	home := &corev1.Namespace{ObjectMeta: harness.Named(s.Namespace)}
	require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(home), home))
	revision := home.ResourceVersion
	uninstall(t, k.Cluster, "espalier")
	demo.Kubectl(t, "get", "secret", "mine").Succeeds(t)
	key := &corev1.Secret{ObjectMeta: harness.In("espalier", "espalier-encryption")}
	require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(key), key))
	require.NoError(t, k.Delete(t.Context(), key))
	assert.Contains(t, installRelease(t, k.Cluster, "espalier", "").Fails(t),
		"the garden's data is there, but not its key")
	key.ResourceVersion, key.UID = "", ""
	require.NoError(t, k.Create(t.Context(), key))
	installRelease(t, k.Cluster, "espalier", values).Succeeds(t)
	k.Await(t, secret, func(c *assert.CollectT) { assert.Equal(c, "value", string(secret.Data["key"])) })
	k.Change(t, s, harness.RequestOperation("reconcile"))
	assert.Equal(t, pods, podsOf(t, k.Cluster, s))
	k.Await(t, home, func(c *assert.CollectT) { assert.Equal(c, revision, home.ResourceVersion) })
}

func leaderOf(t *testing.T, c harness.Cluster, namespace, name string) string {
	t.Helper()
	lease := &coordinationv1.Lease{ObjectMeta: harness.In(namespace, name)}
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	pod, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	return pod
}

func keysOf(t *testing.T, c harness.Cluster, release string) map[string]map[string][]byte {
	secrets, keys := &corev1.SecretList{}, map[string]map[string][]byte{}
	require.NoError(t, c.List(t.Context(), secrets, client.MatchingLabels{"app.kubernetes.io/instance": release}))
	for _, secret := range secrets.Items {
		keys[secret.Name] = secret.Data
	}
	require.NotEmpty(t, keys)
	return keys
}

const (
	gardenAlone = `
apiServer: {replicas: 1, etcd: {members: 3}}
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
  controlPlanes: {serviceType: NodePort, nodeAddress: ` + kube.FirstNode + `}`
)

// The two releases share a cluster, but each of the Seed's two accounts has only the rights of its own side.
func TestAFurtherSeedJoinsAGarden(t *testing.T) {
	onCluster(t, kube.Options{Nodes: 3}, func(k *kube.Kube) {
		installRelease(t, k.Cluster, "espalier", gardenAlone, longLease("garden")).Succeeds(t)
		assertThreeVoters(t, gardenEtcd(t, k.Cluster))
		token := k.Kubectl(t, "create", "token", "espalier-remote-far", "--namespace", "espalier").Succeeds(t)
		kubeconfig := harness.Must(clientcmd.LoadFromFile(k.Kubeconfig))(t)
		for _, user := range kubeconfig.AuthInfos {
			*user = clientcmdapi.AuthInfo{Token: token}
		}
		k.MustCreate(t, &corev1.Namespace{ObjectMeta: harness.Named("far")})
		k.MustCreate(t, &corev1.Secret{
			ObjectMeta: harness.In("far", "garden"),
			Data:       map[string][]byte{"kubeconfig": harness.Must(clientcmd.Write(*kubeconfig))(t)},
		})
		store, _ := startStore(t, k, "far")
		installRelease(t, k.Cluster, "far", withBackups(seedAlone, store)).Succeeds(t)
		k.AwaitSeed(t, "far", gardenv1beta1.ConditionTrue)

		t.Log("It hosts a Shoot with workers.")
		applyFiles(t, k.Cluster, cloudProfile, "../../examples/cloud.yaml")
		s := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-shop", "prod")}
		k.AwaitHealthy(t, s)
		k.AssertCloudShootObjects(t, s)
		assert.Contains(t, k.ShootCluster(t, "garden-shop/prod").Config.Host, kube.FirstNode+":3")
		k.ConfirmAndDelete(t, s)

		t.Log("It makes a Seed of a Shoot that is highly available from its start.")
		const provider = "  provider:\n"
		const available = "  controlPlane: {highAvailability: {failureTolerance: {type: node}}}\n"
		seeds := harness.ReadFile(t, "../../examples/seeds.yaml")
		k.ApplyAll(t, harness.Parse(t, seeds, provider, available+provider)[:3])
		host := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden", "host")}
		k.AwaitHealthy(t, host)
		assert.Len(t, nodesOf(t, k, host.Status.TechnicalID, shoot.Etcd), 3)
		goBack(t, k, "far", host)
		assertEachMemberHasTheData(t, k.Cluster, host.Status.TechnicalID)
		made := &gardenv1beta1.Seed{ObjectMeta: harness.Named("host")}
		k.Await(t, made, func(*assert.CollectT) {})
		k.ConfirmAndDelete(t, host)
		k.AwaitGone(t, s, host, made)
		k.AssertNothingRefused(t, "espalier")
		k.AssertNothingRefused(t, "far")
	})
}
