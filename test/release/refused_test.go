package release

import (
	"fmt"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// These stories are about testdata/refused.yaml. Validation may become stricter only for what is new or changed.

func refusedSchedule(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := shootNamed(namespace, "restless")
	old.awaitOperation(t, s, succeeded)

	return func(t *testing.T, g *garden) {
		g.patch(t, s, edit)
		g.awaitOperation(t, s, "^Reconcile Succeeded")
		assert.Equal(t, "@every 1s", *s.Spec.Hibernation.Schedules[0].Start)
		g.confirmAndDelete(t, s)
		g.awaitGone(t, s)
	}
}

func refusedFeatureGate(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := shootNamed(namespace, "gated")
	old.awaitOperation(t, s, succeeded)
	kept := deposit(t, old.enter(t, s))

	return func(t *testing.T, g *garden) {
		kept.assertIntact(t)
		g.patch(t, s, edit)
		g.awaitOperation(t, s, "^Reconcile Succeeded")
		assert.Contains(t, s.Spec.Kubernetes.KubeAPIServer.FeatureGates, "AllowServiceExternalIPs")
		kept.assertIntact(t)
		g.confirmAndDelete(t, s)
		g.awaitGone(t, s)
	}
}

func refusedByGardener(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := shootNamed(namespace, "sloppy")
	old.awaitOperation(t, s, succeeded)
	profile := &gardenv1beta1.CloudProfile{ObjectMeta: harness.Named("sparse")}
	orphan := &gardenv1beta1.NamespacedCloudProfile{ObjectMeta: harness.In(namespace, "orphan")}
	seed := &gardenv1beta1.Seed{ObjectMeta: harness.Named("tangled")}

	return func(t *testing.T, g *garden) {
		g.patch(t, profile, `{"spec":{"regions":[{"name":"local"},{"name":"north"}]}}`)
		g.patch(t, orphan, `{"metadata":{"labels":{"edited":"yes"}}}`)
		g.patch(t, seed, `{"spec":{"taints":[{"key":"edited"}]}}`)
		g.patch(t, s, `{"spec":{"maintenance":{"autoUpdate":{"kubernetesVersion":false}}}}`)
		g.awaitOperation(t, s, "^Reconcile Succeeded")
		assert.EqualValues(t, "prod", *s.Spec.Purpose)

		t.Log("What the release has stored is held like anything new.")
		harness.Eventually(t, func(c *assert.CollectT) {
			require.NoError(c, g.Get(t.Context(), client.ObjectKeyFromObject(profile), profile))
			assert.Equal(c, []string{"gardener"}, profile.Finalizers)
		})
		g.confirmAndDelete(t, s)
		g.awaitGone(t, s)
		for _, o := range []client.Object{profile, orphan, seed} {
			require.NoError(t, g.Delete(t.Context(), o))
			g.awaitGone(t, o)
		}
	}
}

// The name of such a Shoot's namespace on the Seed would have a dot, so the release could neither create nor delete it.
func refusedProjectName(t *testing.T, old *garden) func(*testing.T, *garden) {
	project := &gardenv1beta1.Project{ObjectMeta: metav1.ObjectMeta{Name: "v1.2"}}
	s := newShoot("garden-dotted", "dotted")
	require.NoError(t, old.Create(t.Context(), s))
	old.awaitOperation(t, s, "^Create (Error|Failed)")

	return func(t *testing.T, g *garden) {
		g.patch(t, project, `{"spec":{"description":"edited"}}`)
		g.patch(t, s, edit)
		g.confirmAndDelete(t, s)
		g.awaitGone(t, s)
		g.confirmAndDelete(t, project)
		g.awaitGone(t, project)
		g.awaitGone(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})
	}
}

// Such a Shoot fits into etcd by itself, but not together with its Seed and its CloudProfile.
func oversizedShoot(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := newShoot(namespace, "oversized")
	s.Spec.Hibernation = &gardenv1beta1.Hibernation{Enabled: new(true)}
	require.NoError(t, old.Create(t.Context(), s))
	old.awaitOperation(t, s, succeeded)
	const config = `{"spec":{"provider":{"infrastructureConfig":
{"apiVersion":"example.test/v1","kind":"Blob","blob":%q}}}}`
	old.patch(t, s, fmt.Sprintf(config, strings.Repeat("x", 1_568_000)))
	old.awaitOperation(t, s, "^Reconcile Error.*too large")

	return func(t *testing.T, g *garden) {
		g.confirmAndDelete(t, s)
		g.awaitGone(t, s)
		g.awaitGone(t, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Status.TechnicalID}})
	}
}
