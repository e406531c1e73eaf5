package chart

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/kube"
)

const (
	tolerateNodeFailure = `{"spec":{"controlPlane":{"highAvailability":{"failureTolerance":{"type":"node"}}}}}`

	// privateImages also moves both ports that can be moved.
	privateImages = `
apiServer: {port: 10250, etcd: {members: %d}}
garden: {replicas: 1}
seed:
  controlPlanes:
    servicePort: 6443
    imagePullSecrets: [{name: registry}]
    images: [{name: kube-controller-manager, repository: ` + kube.PrivateRegistry + `/kube-controller-manager}]`
)

func TestAHighlyAvailableShootLosesNoWrite(t *testing.T) {
	onCluster(t, kube.Options{Nodes: 3, Alone: true}, func(k *kube.Kube) {
		k.MustCreate(t, &corev1.Namespace{ObjectMeta: harness.Named("espalier")})
		k.Kubectl(t, "create", "secret", "docker-registry", "registry", "-n", "espalier", "--docker-server",
			kube.PrivateRegistry, "--docker-username", kube.PrivateUser, "--docker-password", kube.PrivatePassword).Succeeds(t)
		installRelease(t, k.Cluster, "espalier", fmt.Sprintf(privateImages, 1)).Succeeds(t)
		applyFiles(t, k.Cluster, cloudProfile, harness.Quickstart)
		s := harness.DemoShoot()
		k.AwaitHealthy(t, s)
		demo, namespace := k.ShootCluster(t, "garden-dev/demo"), s.Status.TechnicalID
		assert.Contains(t, demo.Kubectl(t, "get", "--raw", "/.well-known/openid-configuration").Succeeds(t),
			`"jwks_uri":"https://kube-apiserver.`+namespace+`.svc:6443/openid/v1/jwks"`)
		w := &writer{cluster: demo}
		isHighlyAvailable := func() {
			t.Helper()
			harness.Eventually(t, func(c *assert.CollectT) {
				assert.Len(c, nodesOf(c, k, namespace, shoot.Etcd), 3)
				assert.Len(c, nodesOf(c, k, namespace, shoot.APIServer), 2)
				assert.Len(c, nodesOf(c, k, namespace, shoot.ControllerManager), 2)
			})
			k.AwaitHealthy(t, s)
			assertThreeVoters(t, harness.ShootEtcd(t, k.Cluster, namespace, "etcd-main-client."+namespace+".svc:2379"))
			w.assertNothingLost(t)
		}

		t.Log("The garden's etcd and the running Shoot grow to three members.")
		installRelease(t, k.Cluster, "espalier", fmt.Sprintf(privateImages, 3)).Succeeds(t)
		assertThreeVoters(t, gardenEtcd(t, k.Cluster))
		stop := w.start(t)
		k.Change(t, s, tolerateNodeFailure)
		harness.Report(t, "raising a Shoot: %v", stop())
		isHighlyAvailable()
		check := k.Kubectl(t, "label", "namespace", namespace, "--overwrite", "--dry-run=server", podSecurity+"=restricted")
		check.Succeeds(t)
		assert.Empty(t, check.Stderr.String(), "the API server warns of each pod that is not restricted")
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: harness.In(namespace, "etcd-main")}
		k.Await(t, budget, func(c *assert.CollectT) { assert.EqualValues(c, 1, budget.Status.DisruptionsAllowed) })
		demo.Kubectl(t, "get", "lease", "kube-controller-manager", "-n", "kube-system").Succeeds(t)

		t.Log("A new setting replaces the API servers, and nothing else. No request fails.")
		before := podNames(t, k.Cluster, namespace)
		stop = w.start(t)
		k.Change(t, s, `{"spec":{"kubernetes":{"kubeAPIServer":{"runtimeConfig":{"autoscaling/v1":false}}}}}`)
		harness.Eventually(t, func(c *assert.CollectT) { assert.Len(c, podNames(c, k.Cluster, namespace), len(before)) })
		rolled := stop()
		harness.Report(t, "rolling a setting: %v", rolled)
		assert.Empty(t, rolled.failures)
		after := podNames(t, k.Cluster, namespace)
		replaced := slices.DeleteFunc(before, func(pod string) bool { return slices.Contains(after, pod) })
		assert.Regexp(t, `^\[kube-apiserver-\S+ kube-apiserver-\S+\]$`, fmt.Sprint(replaced))

		t.Log("Its credentials are rotated, one replica at a time.")
		stop = w.start(t)
		k.Change(t, s, harness.RequestOperation("rotate-credentials-start"))
		harness.Report(t, "starting a rotation: %v", stop())
		old := demo
		demo = k.ShootCluster(t, "garden-dev/demo")
		w.cluster = demo
		stop = w.start(t)
		k.Change(t, s, harness.RequestOperation("rotate-credentials-complete"))
		harness.Report(t, "completing a rotation: %v", stop())
		harness.AwaitUser(t, demo.WithCertificateOf(old), harness.Nobody)
		isHighlyAvailable()

		t.Log("A node dies that has an API server and etcd's leader.")
		victim := chooseVictim(t, k, namespace)
		stop = w.start(t)
		require.NoError(t, syscall.Kill(k.ProcessOfNode(t, victim), syscall.SIGKILL))
		k.AwaitGone(t, &corev1.Node{ObjectMeta: harness.Named(victim)})
		harness.Eventually(t, func(c *assert.CollectT) {
			members := nodesOf(c, k, namespace, shoot.Etcd)
			assert.Len(c, members, 3)
			assert.NotContains(c, members, victim)
		})
		killed := stop()
		harness.Report(t, "killing a node: %v", killed)
		assert.LessOrEqual(t, killed.longestGap, 10*time.Second)
		isHighlyAvailable()

		t.Log("The first member of each etcd loses its volume, and is replaced.")
		assertThreeVoters(t, gardenEtcd(t, k.Cluster))
		stop = w.start(t)
		loseVolume(t, k, namespace, "main-etcd-etcd-main-0")
		require.NoError(t, os.RemoveAll(filepath.Join(k.Volume(t, "espalier", "data-espalier-etcd-0"), "member")))
		k.Kubectl(t, "delete", "pod", "espalier-etcd-0", "-n", "espalier").Succeeds(t)
		k.Kubectl(t, "wait", "--for=create", "--for=condition=Ready", "pod/espalier-etcd-0", "-n", "espalier",
			"--timeout=3m").Succeeds(t)
		assertThreeVoters(t, gardenEtcd(t, k.Cluster))
		isHighlyAvailable()
		harness.Report(t, "replacing a member: %v", stop())

		t.Log("A member whose volume is emptied during hibernation is replaced too.")
		k.Change(t, s, harness.Hibernate)
		assert.Empty(t, podNames(t, k.Cluster, namespace))
		emptied := k.Volume(t, namespace, "main-etcd-etcd-main-1")
		require.NoError(t, os.RemoveAll(filepath.Join(emptied, "member")))
		k.Change(t, s, harness.Wake)
		assert.NotEqual(t, emptied, k.Volume(t, namespace, "main-etcd-etcd-main-1"))
		isHighlyAvailable()

		assert.Contains(t, installRelease(t, k.Cluster, "espalier", "").Fails(t), "cannot go back to one")
		k.ConfirmAndDelete(t, s)
		k.AwaitGone(t, s, &corev1.Namespace{ObjectMeta: harness.Named(namespace)})
		k.AssertNothingRefused(t, "espalier")
	})
}

func podNames(t require.TestingT, c harness.Cluster, namespace string) (names []string) {
	for _, pod := range podsIn(t, c, namespace) {
		names = append(names, pod.Name)
	}
	return names
}

// nodesOf returns the name of a ready pod of the component for each node that has one.
func nodesOf(t require.TestingT, k *kube.Kube, namespace string, component shoot.Component) map[string]string {
	byNode := map[string]string{}
	for _, pod := range podsIn(t, k.Cluster, namespace) {
		isReady := len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready
		if isReady && pod.DeletionTimestamp == nil && pod.Labels[componentLabel] == string(component) {
			byNode[pod.Spec.NodeName] = pod.Name
		}
	}
	return byNode
}

// chooseVictim returns a node with an API server and without the test, and makes its member of etcd the leader.
func chooseVictim(t *testing.T, k *kube.Kube, namespace string) (victim string) {
	test := &corev1.Pod{}
	require.NoError(t, k.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: kube.ClientPod}, test))
	for node := range nodesOf(t, k, namespace, shoot.APIServer) {
		if node != test.Spec.NodeName {
			victim = node
		}
	}
	members := map[string]string{ // They are the Services of these pods.
		"etcd-main-0": "etcd-main-0", "etcd-main-1-0": "etcd-main-1", "etcd-main-2-0": "etcd-main-2",
	}
	connect := func(member string) harness.Etcd {
		return harness.ShootEtcd(t, k.Cluster, namespace, member+"."+namespace+".svc:2379")
	}
	chosen := connect(members[nodesOf(t, k, namespace, shoot.Etcd)[victim]])
	id := harness.Must(chosen.Status(t.Context(), chosen.URL))(t).Header.MemberId
	harness.Eventually(t, func(c *assert.CollectT) {
		for _, member := range members {
			_, _ = connect(member).MoveLeader(t.Context(), id) // Only the leader accepts it.
		}
		assert.Equal(c, id, harness.Must(chosen.Status(t.Context(), chosen.URL))(c).Leader)
	})
	return victim
}

// loseVolume deletes a claim, and waits until another has taken its place.
func loseVolume(t *testing.T, k *kube.Kube, namespace, name string) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: harness.In(namespace, name)}
	require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
	lost := claim.UID
	require.NoError(t, k.Delete(t.Context(), claim))
	k.Await(t, claim, func(c *assert.CollectT) { assert.NotEqual(c, lost, claim.UID) })
}

func gardenEtcd(t *testing.T, c harness.Cluster) harness.Etcd {
	keys := &corev1.Secret{ObjectMeta: harness.In("espalier", "espalier-etcd-client")}
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(keys), keys))
	const address = "espalier-etcd.espalier.svc:2379"
	return harness.ConnectEtcd(t, address, keys.Data["ca.crt"], keys.Data["tls.crt"], keys.Data["tls.key"])
}

func assertThreeVoters(t *testing.T, etcd harness.Etcd) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		members := harness.Must(etcd.MemberList(t.Context()))(c).Members
		assert.Len(c, members, 3)
		for _, m := range members {
			assert.False(c, m.IsLearner, m.Name)
		}
	})
}
