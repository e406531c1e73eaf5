package chart

import (
	"fmt"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/kube"
)

// startStore runs a bucket at the test's own address, and gives a release's namespace the Secret "backup" for it.
// It returns the URL, and the path of the key.
func startStore(t *testing.T, k *kube.Kube, namespace string) (url, keyFile string) {
	test := &corev1.Pod{}
	require.NoError(t, k.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: kube.ClientPod}, test))
	secret := harness.BackupSecret(t, namespace)
	k.MustCreate(t, secret)
	return harness.StartS3(t, test.Status.PodIP), harness.WriteFile(t, string(secret.Data["key"]))
}

func withBackups(values, url string) string {
	return fmt.Sprintf("%s\nbackup: {url: %q, secret: backup}", values, url)
}

// unpullable takes the image from the pod with which a restore begins.
const unpullable = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: unpullable}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], resourceNames: [etcd-restore-check]}
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: '[JSONPatch{op: "replace", path: "/spec/containers/0/image", value: "example.invalid/no"}]'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: unpullable}
spec: {policyName: unpullable}`

// goBack restores an earlier state of a highly available Shoot, which the Seed of a release hosts.
func goBack(t *testing.T, k *kube.Kube, release string, s *gardenv1beta1.Shoot) {
	name, namespace := s.Namespace+"/"+s.Name, s.Status.TechnicalID
	policy := harness.WriteFile(t, unpullable)
	k.Kubectl(t, "create", "-f", policy).Succeeds(t)
	cluster := k.ShootCluster(t, name)
	cluster.Write(t, "early")
	moment := k.Moment(t, s)
	cluster.Write(t, "late")
	assert.Contains(t, k.Espalier(t, "backup", "verify", name).Succeeds(t), "A scratch etcd has served all")
	restore := func() *harness.Program { return k.Espalier(t, "restore", name, "--to", moment, "--yes") }

	t.Log("A restore whose image cannot be pulled stops nothing.")
	pods := podNames(t, k.Cluster, namespace)
	assert.Regexp(t, `which a restore needs: ImagePullBackOff.* data are as they were`, restore().Fails(t))
	k.Kubectl(t, "delete", "-f", policy).Succeeds(t)
	k.AwaitGone(t, &corev1.Pod{ObjectMeta: harness.In(namespace, "etcd-restore-check")})
	assert.Equal(t, pods, podNames(t, k.Cluster, namespace))

	t.Log("The Seed is killed at each step, and also between the deletions of two volumes. It finishes the restore.")
	held := &corev1.PersistentVolumeClaim{ObjectMeta: harness.In(namespace, "main-etcd-etcd-main-2")}
	require.NoError(t, k.MergePatch(t, held, `{"metadata":{"finalizers":["example.com/held"]}}`))
	var restoring *harness.Program
	k.KillAtEachStepWithData(t, s, "Reconcile", func() { restoring = restore() }, func(step string) {
		if step != "Replacing" {
			killSeed(t, k, release)
			return
		}
		k.AwaitGone(t, &corev1.PersistentVolumeClaim{ObjectMeta: harness.In(namespace, "main-etcd-etcd-main-1")})
		killSeed(t, k, release)
		require.NoError(t, k.MergePatch(t, held, `{"metadata":{"finalizers":null}}`))
	})
	restoring.Succeeds(t)
	cluster.AssertWrites(t, "early")
}

// killSeed returns once another pod leads. It deletes the dead one, whose restarts the kubelet would delay ever longer.
func killSeed(t *testing.T, k *kube.Kube, release string) {
	leader := leaderOf(t, k.Cluster, release, release+"-seed")
	require.NoError(t, syscall.Kill(k.ProcessOf(t, leader), syscall.SIGKILL))
	require.NoError(t, k.Delete(t.Context(), &corev1.Pod{ObjectMeta: harness.In(release, leader)}))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NotContains(c, []string{"", leader}, leaderOf(t, k.Cluster, release, release+"-seed"))
	})
}

func assertEachMemberHasTheData(t *testing.T, seed harness.Cluster, namespace string) {
	for _, member := range []string{"etcd-main-0", "etcd-main-1", "etcd-main-2"} {
		etcd := harness.ShootEtcd(t, seed, namespace, member+"."+namespace+".svc:2379")
		assertThreeVoters(t, etcd)
		assert.Len(t, harness.Must(etcd.Get(t.Context(), "/registry/secrets/default/early"))(t).Kvs, 1, member)
	}
}

// loseEverything takes from the cluster all that the release with these values has made, and restores the garden.
func loseEverything(t *testing.T, k *kube.Kube, s *gardenv1beta1.Shoot, values, store, keyFile string) {
	t.Log("The garden's volume, its keys, its Project's namespace and its Shoot's control plane are lost.")
	credentials := &corev1.Secret{ObjectMeta: harness.In(s.Namespace, "cloud")}
	k.MustCreate(t, credentials)
	k.Moment(t, s)
	env := harness.S3Env()
	var objects string
	harness.Eventually(t, func(c *assert.CollectT) {
		printed := harness.Start(t, env, harness.Binary(t), "backup", "objects", "--backup", store, "--backup-key", keyFile)
		printed.Wait(t)
		objects = printed.Stdout.String()
		assert.Contains(c, objects, `"name":"cloud"`, "%s", &printed.Stderr)
	})
	uninstall(t, k.Cluster, "espalier")
	k.Kubectl(t, "delete", "-n", "espalier", "pvc/data-espalier-etcd-0", "secret/espalier-encryption").Succeeds(t)
	k.Kubectl(t, "delete", "namespace", s.Namespace, s.Status.TechnicalID).Succeeds(t)

	k.Kubectl(t, "apply", "--server-side", "-f", harness.WriteFile(t, objects)).Succeeds(t)
	installRelease(t, k.Cluster, "espalier", values, "--set", "backup.restore=true").Succeeds(t)
	k.Espalier(t, "wait", s.Namespace+"/"+s.Name, "--timeout", "4m").Succeeds(t)
	require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(credentials), credentials))
}
