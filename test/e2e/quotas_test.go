package e2e

import (
	"fmt"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const bindingWithQuota = `
apiVersion: core.gardener.cloud/v1beta1
kind: Quota
metadata: {name: trial, namespace: NS}
spec:
  scope: {apiVersion: core.gardener.cloud/v1beta1, kind: Project}
  clusterLifetimeDays: 2
  metrics: {loadbalancer: "1"}
---
{apiVersion: v1, kind: Secret, metadata: {name: trial, namespace: NS}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: {name: trial, namespace: NS}
provider: {type: local}
secretRef: {name: trial}
quotas: [{name: trial}]`

func TestQuotasHoldOnceTheOperatorSwitchesThemOn(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	const lifetime = 48 * time.Hour
	dir := t.TempDir()
	g := harness.Up(t, dir)
	namespace := *g.ReadyProject(t).Spec.Namespace
	trial := g.CreateAll(t, namespace, bindingWithQuota)[0]
	onTrial := func(name string) *gardenv1beta1.Shoot {
		const text = `{metadata: {name: %s}, spec: {secretBindingName: trial, hibernation: {enabled: true}}}`
		return harness.ShootWith(t, namespace, fmt.Sprintf(text, name))
	}
	first, second := onTrial("first"), onTrial("second")
	g.MustCreate(t, first)
	g.MustCreate(t, second)
	plan := g.Espalier(t, "plan", "--enforce-quotas", "--controllers=shoot-quota", "--at=3d")
	assert.Equal(t, 1, plan.Wait(t))
	assert.Contains(t, plan.Stdout.String(), "announce its deletion")

	g.Kill()
	g = harness.Up(t, dir, "--enforce-quotas")

	t.Log("The Shoots that are over the limit stay, and get their notice.")
	assert.ErrorContains(t, g.Create(t.Context(), onTrial("third")), "limits loadbalancer to 1; other Shoots use 2")
	awaitDate := func(s *gardenv1beta1.Shoot, earliest time.Time) {
		g.Await(t, s, func(c *assert.CollectT) {
			date := harness.Must(time.Parse(time.RFC3339, s.Annotations[quota.ExpirationAnnotation]))(c)
			assert.WithinRange(c, date, earliest, time.Now().Add(2*lifetime))
			assert.Contains(c, harness.Condition(s.Status.Constraints, "UnlimitedLifetime").Message, date.Format(time.RFC3339))
		})
	}
	awaitDate(first, first.CreationTimestamp.Add(lifetime))
	g.AwaitEvent(t, first, corev1.EventTypeWarning, "ExpirationScheduled")
	assert.Contains(t, g.Espalier(t, "explain", "shoot/first", "-n", namespace).Succeeds(t), "will be deleted on")

	t.Log("A member extends a Shoot by no more than a lifetime.")
	extend := func(to time.Time) error {
		const patch = `{"metadata":{"annotations":{%q:%q}}}`
		return g.MergePatch(t, first, fmt.Sprintf(patch, quota.ExpirationAnnotation, to.Format(time.RFC3339)))
	}
	later := time.Now().UTC().Add(lifetime + time.Hour).Truncate(time.Second)
	assert.ErrorContains(t, extend(later), "at the latest")
	require.NoError(t, g.MergePatch(t, trial, `{"spec":{"clusterLifetimeDays":3}}`))
	require.NoError(t, extend(later.Add(time.Hour)))
	awaitDate(first, later)

	t.Log("Without a lifetime, the date is taken back.")
	require.NoError(t, g.MergePatch(t, trial, `{"spec":{"clusterLifetimeDays":null}}`))
	for _, s := range []*gardenv1beta1.Shoot{first, second} {
		harness.Eventually(t, func(c *assert.CollectT) {
			stored := &gardenv1beta1.Shoot{}
			require.NoError(c, g.Get(t.Context(), client.ObjectKeyFromObject(s), stored))
			assert.NotContains(c, stored.Annotations, quota.ExpirationAnnotation)
			assert.Zero(c, harness.Condition(stored.Status.Constraints, "UnlimitedLifetime"))
		})
	}
}
