package contract

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/pods"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/kube"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

func TestControlPlanesPortOnPods(t *testing.T) {
	nodetest.Need(t)
	t.Parallel()
	k := kube.Start(t, kube.Options{})
	k.ApplyAll(t, install.Seed())
	k.MustCreate(t, &corev1.Namespace{ObjectMeta: harness.Named("shoot--dev--demo")})
	options := pods.Options{Service: pods.Service{Type: corev1.ServiceTypeLoadBalancer}}
	planes := harness.Must(pods.New(options, slog.New(slog.DiscardHandler)))(t)
	require.NoError(t, planes.Serve(t.Context(), "local", k.Config, func(context.Context) error {
		controlPlanesContract(t, planes, k8s.NewShootClusters("test"))

		spec := failedStartContract(t, planes)
		becomes := func(hibernated bool, check func(*assert.CollectT, shoot.ControlPlane)) {
			spec.Hibernated = hibernated
			harness.Eventually(t, func(c *assert.CollectT) {
				require.NoError(c, planes.Ensure(t.Context(), spec))
				check(c, harness.Must(planes.Observe(t.Context(), spec.ID))(c))
			})
		}

		t.Log("An etcd that has reached its quota is defragmented, and takes writes again.")
		becomes(false, func(c *assert.CollectT, plane shoot.ControlPlane) {
			assert.True(c, plane.Components[shoot.ControllerManager].Ready)
		})
		assertAFullEtcdRecovers(t, k, string(spec.ID.Name))

		t.Log("A volume that has lost its content is not taken for a new one.")
		becomes(true, func(c *assert.CollectT, plane shoot.ControlPlane) { assert.False(c, plane.Running) })
		data := filepath.Join(k.Volume(t, "shoot--dev--demo", "main-etcd-etcd-main-0"), "member")
		require.DirExists(t, data)
		require.NoError(t, os.RemoveAll(data))
		becomes(false, func(c *assert.CollectT, plane shoot.ControlPlane) {
			assert.Contains(c, plane.Damage, "main-etcd-etcd-main-0 is empty; restore it from a backup")
		})
		require.NoError(t, planes.Remove(t.Context(), spec.ID))
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.False(c, harness.Must(planes.Observe(t.Context(), spec.ID))(c).Exists)
		})

		t.Log("A namesake cannot have the namespace deleted that holds the data of a Shoot that vanished.")
		id := shoot.ControlPlaneID{Name: "shoot--dev--demo", Seed: "local", UID: "vanished"}
		wanted := shoot.ControlPlaneSpec{ID: id, KubernetesVersion: controlplane.KubernetesVersion, Hibernated: true}
		require.NoError(t, planes.Ensure(t.Context(), wanted))
		namesake := shoot.ControlPlaneID{Name: id.Name, Seed: id.Seed, UID: "namesake"}
		assert.ErrorContains(t, planes.Remove(t.Context(), namesake), "back it up")
		require.NoError(t, planes.Remove(t.Context(), id))
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.False(c, harness.Must(planes.Observe(t.Context(), id))(c).Exists)
		})
		return nil
	}))
	assert.Empty(t, k.Kubectl(t, "get", "all,networkpolicies,pvc,secrets,configmaps", "--all-namespaces",
		"-l", "espalier.dev/control-plane", "-o", "name").Succeeds(t))
}

// assertAFullEtcdRecovers reaches etcd through a port-forward, as the host does.
func assertAFullEtcdRecovers(t *testing.T, k *kube.Kube, namespace string) {
	forward := k.Kubectl(t, "port-forward", "-n", namespace, "etcd-main-0", "--address=127.0.0.1", ":2379")
	defer forward.Kill()
	store := harness.ShootEtcd(t, k.Cluster, namespace, forward.Prints(t, `Forwarding from (\S+)`)[1])
	store.Fill(t)
	// A change of the StatefulSet spares the test the wait for the next periodic pass.
	k.Kubectl(t, "annotate", "-n", namespace, "statefulset/etcd-main", "example.com/changed=true").Succeeds(t)
	store.AwaitRecovery(t)
}
