package test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/pods"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestControlPlanesPortOnPods(t *testing.T) {
	onKube(t, "", func(k *kube) {
		for _, o := range install.Seed() {
			require.NoError(t, install.Apply(t.Context(), k, o))
		}
		k.mustCreate(t, &corev1.Namespace{ObjectMeta: named("shoot--dev--demo")})
		options := pods.Options{Service: pods.Service{Type: corev1.ServiceTypeLoadBalancer}}
		planes := must(pods.New(options, slog.New(slog.DiscardHandler)))(t)
		require.NoError(t, planes.Serve(t.Context(), "local", k.config, func(context.Context) error {
			controlPlanesContract(t, planes, k8s.NewShootClusters("test"))

			t.Log("A volume that has lost its content is not taken for a new one.")
			spec := failedStartContract(t, planes)
			becomes := func(hibernated bool, check func(*assert.CollectT, shoot.ControlPlane)) {
				spec.Hibernated = hibernated
				eventually(t, func(c *assert.CollectT) {
					require.NoError(c, planes.Ensure(t.Context(), spec))
					check(c, must(planes.Observe(t.Context(), spec.ID))(c))
				})
			}
			becomes(true, func(c *assert.CollectT, plane shoot.ControlPlane) { assert.False(c, plane.Running) })
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: in("shoot--dev--demo", "main-etcd-etcd-main-0")}
			require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
			data := filepath.Join(k.node.Dir, string(claim.UID), "member")
			require.DirExists(t, data)
			require.NoError(t, os.RemoveAll(data))
			becomes(false, func(c *assert.CollectT, plane shoot.ControlPlane) {
				assert.Contains(c, plane.Damage, "main-etcd-etcd-main-0 is empty; restore it from a backup")
			})
			require.NoError(t, planes.Remove(t.Context(), spec.ID))
			eventually(t, func(c *assert.CollectT) { assert.False(c, must(planes.Observe(t.Context(), spec.ID))(c).Exists) })

			t.Log("A namesake cannot have the namespace deleted that holds the data of a Shoot that vanished.")
			id := shoot.ControlPlaneID{Name: "shoot--dev--demo", Seed: "local", UID: "vanished"}
			require.NoError(t, planes.Ensure(t.Context(), shoot.ControlPlaneSpec{ID: id, KubernetesVersion: controlplane.KubernetesVersion, Hibernated: true}))
			assert.ErrorContains(t, planes.Remove(t.Context(), shoot.ControlPlaneID{Name: id.Name, Seed: id.Seed, UID: "namesake"}), "back it up")
			require.NoError(t, planes.Remove(t.Context(), id))
			eventually(t, func(c *assert.CollectT) { assert.False(c, must(planes.Observe(t.Context(), id))(c).Exists) })
			return nil
		}))
		assert.Empty(t, k.kubectl(t, "get", "all,networkpolicies,pvc,secrets,configmaps", "--all-namespaces", "-l", "espalier.dev/control-plane", "-o", "name").succeeds(t))
	})
}

// podsOf returns the UIDs of a Shoot's pods, by component.
func (c cluster) podsOf(t testing.TB, s *gardenv1beta1.Shoot) map[shoot.Component]types.UID {
	all, uids := &corev1.PodList{}, map[shoot.Component]types.UID{}
	require.NoError(t, c.List(t.Context(), all, client.InNamespace(s.Status.TechnicalID)))
	for _, pod := range all.Items {
		if pod.DeletionTimestamp == nil {
			uids[shoot.Component(pod.Labels["espalier.dev/control-plane"])] = pod.UID
		}
	}
	return uids
}

func TestAShootsLifeInPods(t *testing.T) {
	if !onChart() {
		t.Skip("is part of TestTheSuitePassesOnTheChart")
	}
	g, versions := fullGarden(t), controlplane.KubernetesVersions()
	s := minimalShoot(*g.readyProject(t).Spec.Namespace, "demo")
	s.Spec.Kubernetes.Version = versions[3]
	require.NoError(t, g.Create(t.Context(), s))
	g.awaitHealthy(t, s)
	demo, namespace := g.shoot(t, s.Namespace+"/demo"), s.Status.TechnicalID
	demo.kubectl(t, "create", "secret", "generic", "mine").succeeds(t)
	demo.runsMinorOf(t, versions[3])
	pods := g.podsOf(t, s)
	require.Len(t, pods, 3)
	rolled := func(want ...shoot.Component) {
		t.Helper()
		eventually(t, func(c *assert.CollectT) {
			now := g.podsOf(t, s)
			assert.Equal(c, want, slices.DeleteFunc(append([]shoot.Component{}, shoot.Components()...), func(c shoot.Component) bool { return now[c] == pods[c] }))
			assert.Len(c, now, 3)
		})
		g.change(t, s, request("reconcile"))
		pods = g.podsOf(t, s)
		demo.kubectl(t, "get", "secret", "mine").succeeds(t)
	}

	t.Log("Reconciliations write nothing to its control plane.")
	revisions := func() string {
		return g.kubectl(t, "get", "all,networkpolicies,pvc,secrets,configmaps", "-n", namespace, "-l", "espalier.dev/control-plane", "-o", "jsonpath={.items[*].metadata.resourceVersion}").succeeds(t)
	}
	before := revisions()
	require.NotEmpty(t, before)
	for range 10 {
		g.change(t, s, request("reconcile"))
	}
	assert.Equal(t, before, revisions())

	t.Log("A setting, a certificate or a version rolls those that it concerns.")
	g.change(t, s, `{"spec":{"kubernetes":{"kubeAPIServer":{"runtimeConfig":{"autoscaling/v1":false}}}}}`)
	rolled(shoot.APIServer)
	files := &corev1.Secret{ObjectMeta: in(namespace, "control-plane")}
	require.NoError(t, g.patch(t, files, `{"data":{"kube-controller-manager.crt":null}}`))
	rolled(shoot.ControllerManager)
	g.change(t, s, toVersion(versions[2]))
	rolled(shoot.APIServer, shoot.ControllerManager)
	demo.runsMinorOf(t, versions[2])

	t.Log("What is deleted comes back.")
	g.kubectl(t, "delete", "-n", namespace, "statefulset/etcd-main", "networkpolicy/kube-apiserver", "--wait=false").succeeds(t)
	rolled(shoot.Etcd)
	g.kubectl(t, "get", "-n", namespace, "networkpolicy/kube-apiserver").succeeds(t)

	t.Log("Hibernate and wake.")
	g.change(t, s, hibernate)
	assert.Empty(t, g.podsOf(t, s))
	g.change(t, s, wake)
	rolled(shoot.Components()...)

	t.Log("A lost volume is not replaced by an empty one.")
	g.change(t, s, hibernate)
	g.kubectl(t, "delete", "-n", namespace, "pvc/main-etcd-etcd-main-0").succeeds(t)
	g.await(t, s, func(c *assert.CollectT) {
		assert.Contains(c, condition(s.Status.Conditions, "ControlPlaneHealthy").Message, "main-etcd-etcd-main-0, is missing")
	})
	require.NoError(t, g.patch(t, s, wake))
	g.await(t, s, func(c *assert.CollectT) {
		assert.Contains(c, s.Status.LastOperation.Description, "restore it from a backup")
	})
	assert.Empty(t, g.podsOf(t, s))

	g.confirmAndDelete(t, s)
	g.awaitGone(t, s, &corev1.Namespace{ObjectMeta: named(namespace)})
}
