package chart

import (
	"context"
	"slices"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/test/internal/harness"
)

const componentLabel = "espalier.dev/control-plane"

// podsIn leaves out those that have ended. A control plane counts as stopped before their objects have gone.
func podsIn(t require.TestingT, c harness.Cluster, namespace string) []corev1.Pod {
	all := &corev1.PodList{}
	require.NoError(t, c.List(context.Background(), all, client.InNamespace(namespace)))
	return slices.DeleteFunc(all.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
}

// podsOf returns the UIDs of a Shoot's pods, by component.
func podsOf(t testing.TB, c harness.Cluster, s *gardenv1beta1.Shoot) map[shoot.Component]types.UID {
	uids := map[shoot.Component]types.UID{}
	for _, pod := range podsIn(t, c, s.Status.TechnicalID) {
		if pod.DeletionTimestamp == nil {
			uids[shoot.Component(pod.Labels[componentLabel])] = pod.UID
		}
	}
	return uids
}

func shootRunsInPods(t *testing.T, g harness.Cluster) {
	versions := controlplane.KubernetesVersions()
	s := harness.MinimalShoot(*g.ReadyProject(t).Spec.Namespace, "demo")
	s.Spec.Kubernetes.Version = versions[3]
	require.NoError(t, g.Create(t.Context(), s))
	g.AwaitHealthy(t, s)
	demo, namespace := g.ShootCluster(t, s.Namespace+"/demo"), s.Status.TechnicalID
	demo.Kubectl(t, "create", "secret", "generic", "mine").Succeeds(t)
	assert.Contains(t, demo.Kubectl(t, "version").Succeeds(t), "Server Version: v"+strings.TrimSuffix(versions[3], "0"))
	pods := podsOf(t, g, s)
	require.Len(t, pods, len(shoot.Components()))
	rolled := func(want ...shoot.Component) {
		t.Helper()
		harness.Eventually(t, func(c *assert.CollectT) {
			now := podsOf(t, g, s)
			replaced := slices.DeleteFunc(slices.Clone(shoot.Components()), func(c shoot.Component) bool {
				return now[c] == pods[c]
			})
			assert.Equal(c, want, replaced)
			assert.Len(c, now, len(shoot.Components()))
		})
		g.Change(t, s, harness.RequestOperation("reconcile"))
		pods = podsOf(t, g, s)
		demo.Kubectl(t, "get", "secret", "mine").Succeeds(t)
	}

	t.Log("Reconciliations write nothing to its control plane.")
	revisions := func() string {
		return g.Kubectl(t, "get", "all,networkpolicies,pvc,secrets,configmaps", "-n", namespace,
			"-l", "espalier.dev/control-plane", "-o", "jsonpath={.items[*].metadata.resourceVersion}").Succeeds(t)
	}
	before := revisions()
	require.NotEmpty(t, before)
	for range 10 {
		g.Change(t, s, harness.RequestOperation("reconcile"))
	}
	assert.Equal(t, before, revisions())

	t.Log("A setting, a certificate or a version rolls those that it concerns.")
	g.Change(t, s, `{"spec":{"kubernetes":{"kubeAPIServer":{"runtimeConfig":{"autoscaling/v1":false}}}}}`)
	rolled(shoot.APIServer)
	files := &corev1.Secret{ObjectMeta: harness.In(namespace, "control-plane")}
	require.NoError(t, g.MergePatch(t, files, `{"data":{"kube-controller-manager.crt":null}}`))
	rolled(shoot.ControllerManager)
	g.Change(t, s, harness.ToVersion(versions[2]))
	rolled(shoot.Components()[1:]...) // All but etcd.
	demo.AssertVersion(t, versions[2])

	t.Log("What is deleted comes back.")
	g.Kubectl(t, "delete", "-n", namespace, "statefulset/etcd-main", "networkpolicy/kube-apiserver",
		"--wait=false").Succeeds(t)
	rolled(shoot.Etcd)
	g.Kubectl(t, "get", "-n", namespace, "networkpolicy/kube-apiserver").Succeeds(t)

	t.Log("Hibernate and wake.")
	g.Change(t, s, harness.Hibernate)
	assert.Empty(t, podsOf(t, g, s))
	g.Change(t, s, harness.Wake)
	rolled(shoot.Components()...)

	t.Log("A lost volume is not replaced by an empty one.")
	g.Change(t, s, harness.Hibernate)
	g.Kubectl(t, "delete", "-n", namespace, "pvc/main-etcd-etcd-main-0").Succeeds(t)
	g.Await(t, s, func(c *assert.CollectT) {
		assert.Contains(c, harness.Condition(s.Status.Conditions, "ControlPlaneHealthy").Message,
			"main-etcd-etcd-main-0, is missing")
	})
	require.NoError(t, g.MergePatch(t, s, harness.Wake))
	g.Await(t, s, func(c *assert.CollectT) {
		assert.Contains(c, s.Status.LastOperation.Description, "restore it from a backup")
	})
	assert.Empty(t, podsOf(t, g, s))

	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, s, &corev1.Namespace{ObjectMeta: harness.Named(namespace)})
}
