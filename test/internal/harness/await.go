package harness

import (
	"slices"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Await rereads the object until the check passes.
func (c Cluster) Await(t testing.TB, o client.Object, check func(*assert.CollectT)) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) {
		require.NoError(collect, c.Get(t.Context(), client.ObjectKeyFromObject(o), o))
		check(collect)
	})
}

// AwaitGone waits until none of the objects exists.
func (c Cluster) AwaitGone(t testing.TB, objects ...client.Object) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) {
		for _, o := range objects {
			err := c.Get(t.Context(), client.ObjectKeyFromObject(o), o)
			assert.True(collect, apierrors.IsNotFound(err), "%T %s is still there (%v)", o, o.GetName(), err)
		}
	})
}

// AwaitReady waits until the Project is ready at its latest generation.
func (c Cluster) AwaitReady(t testing.TB, p *gardenv1beta1.Project) {
	t.Helper()
	c.Await(t, p, func(c *assert.CollectT) {
		assert.Equal(c, gardenv1beta1.ProjectReady, p.Status.Phase)
		assert.Equal(c, p.Generation, p.Status.ObservedGeneration)
	})
}

// AwaitPhase waits until the Project is in the phase.
func (c Cluster) AwaitPhase(t *testing.T, p *gardenv1beta1.Project, phase gardenv1beta1.ProjectPhase) {
	t.Helper()
	c.Await(t, p, func(c *assert.CollectT) { assert.Equal(c, phase, p.Status.Phase) })
}

// AwaitHealthy waits until the operation on the Shoot's latest spec has succeeded, and the Shoot is healthy.
func (c Cluster) AwaitHealthy(t testing.TB, s *gardenv1beta1.Shoot) {
	t.Helper()
	c.Await(t, s, func(c *assert.CollectT) {
		assert.Contains(c, LastOperation(s), "Succeeded")
		assert.Equal(c, s.Generation, s.Status.ObservedGeneration)
		assert.Equal(c, "healthy", s.Labels["shoot.gardener.cloud/status"])
		conditions := slices.Concat(s.Status.Conditions, s.Status.Constraints)
		for _, name := range []string{
			"APIServerAvailable", "ControlPlaneHealthy", "HibernationPossible", "MaintenancePreconditionsSatisfied",
		} {
			assert.Equal(c, gardenv1beta1.ConditionTrue, Condition(conditions, name).Status, name)
		}
	})
}

// AwaitSeed waits until the Seed's condition GardenletReady has the status, and returns the Seed.
func (c Cluster) AwaitSeed(t testing.TB, name string, ready gardenv1beta1.ConditionStatus) *gardenv1beta1.Seed {
	t.Helper()
	s := &gardenv1beta1.Seed{ObjectMeta: Named(name)}
	c.Await(t, s, func(c *assert.CollectT) {
		assert.Equal(c, ready, Condition(s.Status.Conditions, "GardenletReady").Status)
	})
	return s
}

// AwaitConditions waits until an installation's conditions match pairs such as "Valid=True".
func (c Cluster) AwaitConditions(t *testing.T, i *gardenv1beta1.ControllerInstallation, want ...string) {
	t.Helper()
	c.Await(t, i, func(c *assert.CollectT) {
		for _, pair := range want {
			name, status, _ := strings.Cut(pair, "=")
			assert.EqualValues(c, status, Condition(i.Status.Conditions, name).Status, "%s in %v", name, i.Status.Conditions)
		}
	})
}

// AwaitEvent waits for an Event about the object.
func (c Cluster) AwaitEvent(t *testing.T, about client.Object, severity, reason string) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) {
		events := &corev1.EventList{}
		fields := client.MatchingFields{"involvedObject.uid": string(about.GetUID()), "type": severity, "reason": reason}
		require.NoError(collect, c.List(t.Context(), events, fields))
		assert.NotEmpty(collect, events.Items)
	})
}

// AwaitAccess waits until kube-apiserver's RBAC has caught up with a Project's members.
func (c Cluster) AwaitAccess(t *testing.T, p *gardenv1beta1.Project) Cluster {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) {
		assert.NoError(collect, c.Get(t.Context(), client.ObjectKeyFromObject(p), &gardenv1beta1.Project{}))
		assert.NoError(collect, c.List(t.Context(), &gardenv1beta1.ShootList{}, client.InNamespace(*p.Spec.Namespace)))
	})
	return c
}
