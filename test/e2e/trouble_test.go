package e2e

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// writeBans keeps the controllers from writing Secrets, Shoot locked, and the status of Shoot mute.
// It also refuses to create Shoot probe, which shows that it is in force.
const writeBans = `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: NS}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [UPDATE]}
    - {apiGroups: [core.gardener.cloud], apiVersions: ["*"], resources: [shoots], resourceNames: [locked],
       operations: [UPDATE]}
    - {apiGroups: [core.gardener.cloud], apiVersions: ["*"], resources: [shoots/status], resourceNames: [mute],
       operations: [UPDATE]}
    - {apiGroups: [core.gardener.cloud], apiVersions: ["*"], resources: [shoots], resourceNames: [probe],
       operations: [CREATE]}
  validations: [{expression: "false", message: hands off}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NS}
spec: {policyName: NS, validationActions: [Deny]}`

func TestWhatKeepsFailingIsShownUntilItEnds(t *testing.T) {
	g := harness.FullGarden(t)
	t.Parallel()
	namespace := *g.ReadyProject(t).Spec.Namespace
	secret := &corev1.Secret{ObjectMeta: harness.In(namespace, "keys")}
	g.MustCreate(t, secret)
	policy := g.CreateAll(t, namespace, writeBans)
	// Secrets and Shoots have different API servers, and each loads the policy in its own time.
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, g.MergePatch(t, secret, `{"data":{"a":""}}`), "hands off")
		probe := harness.MinimalShoot(namespace, "probe")
		assert.ErrorContains(c, g.Create(t.Context(), probe, client.DryRunAll), "hands off")
	})
	create := func(name, on string) *gardenv1beta1.Shoot {
		s := harness.ShootWith(t, namespace, "spec: {hibernation: {enabled: true}, seedName: "+on+"}")
		s.Name = name
		g.MustCreate(t, s)
		return s
	}
	locked, mute, lost := create("locked", "local"), create("mute", "local"), create("lost", "elsewhere")
	held := g.CreateAll(t, namespace, `{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding,
 metadata: {name: keys, namespace: NS}, provider: {type: local}, secretRef: {name: keys}}`)[0]
	prints := func(pattern string, args ...string) {
		t.Helper()
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Regexp(c, pattern, g.Espalier(t, append(args, "-n", namespace)...).Succeeds(t))
		})
	}

	g.Await(t, locked, func(c *assert.CollectT) {
		assert.Contains(c, harness.Condition(locked.Status.Conditions, "healthy.espalier.dev/shoot").Message, "hands off")
	})
	for name, o := range map[string]client.Object{"shoot/locked": locked, "shoot/mute": mute, "secretbinding/keys": held} {
		g.AwaitEvent(t, o, "Warning", "KeepsFailing")
		prints(`! \w+ +\S+/`+o.GetName()+` +Failing .*hands off`, "status")
		prints(`KeepsFailing\n.*hands off`, "explain", name)
	}
	g.AwaitEvent(t, lost, "Warning", "ReconcileError")
	prints(`! Shoot +\S+/lost +Create Error +Seed "elsewhere" does not exist`, "status")
	prints(`Unserved\n.*does not exist`, "explain", "shoot/lost")

	require.NoError(t, g.Delete(t.Context(), policy[1]))
	g.ConfirmAndDelete(t, lost)
	g.AwaitEvent(t, held, "Normal", "Recovered")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NotRegexp(c, `Failing|! Shoot`, g.Espalier(t, "status", "-n", namespace).Succeeds(t))
	})
	g.ConfirmAndDelete(t, locked)
	g.ConfirmAndDelete(t, mute)
}
