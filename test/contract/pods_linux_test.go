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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/pods"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/kube"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestControlPlanesPortOnPods(t *testing.T) {
	suite.Need(t, suite.UserNS)
	kube.Run(t, "", func(k *kube.Kube) {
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
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: harness.In("shoot--dev--demo", "main-etcd-etcd-main-0")}
			require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
			data := filepath.Join(k.Node.Dir, string(claim.UID), "member")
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
	})
}
