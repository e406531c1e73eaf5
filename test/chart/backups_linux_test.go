package chart

import (
	"fmt"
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

// goBack restores an earlier state of a running Shoot.
func goBack(t *testing.T, g harness.Cluster, s *gardenv1beta1.Shoot) {
	name := s.Namespace + "/" + s.Name
	cluster := g.ShootCluster(t, name)
	cluster.Write(t, "early")
	moment := g.Moment(t, s)
	cluster.Write(t, "late")
	assert.Contains(t, g.Espalier(t, "backup", "verify", name).Succeeds(t), "A scratch etcd has served all")
	g.Espalier(t, "restore", name, "--to", moment, "--yes").Succeeds(t)
	cluster.AssertWrites(t, "early")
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
	helm(t, k.Cluster, "uninstall", "espalier", "-n", "espalier", "--wait", "--cascade", "foreground").Succeeds(t)
	k.Kubectl(t, "delete", "-n", "espalier", "pvc/data-espalier-etcd-0", "secret/espalier-encryption").Succeeds(t)
	k.Kubectl(t, "delete", "namespace", s.Namespace, s.Status.TechnicalID).Succeeds(t)

	k.Kubectl(t, "apply", "--server-side", "-f", harness.WriteFile(t, objects)).Succeeds(t)
	installRelease(t, k.Cluster, "espalier", values, "--set", "backup.restore=true").Succeeds(t)
	k.Espalier(t, "wait", s.Namespace+"/"+s.Name, "--timeout", "4m").Succeeds(t)
	require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(credentials), credentials))
}
