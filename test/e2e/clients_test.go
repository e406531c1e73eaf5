package e2e

import (
	"encoding/pem"
	"strings"
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestGardenctlCanFindOutThatASeedIsNoManagedSeed(t *testing.T) {
	g := harness.LocalGarden(t)
	name := harness.UniqueName()
	g.Kubectl(t, "create", "clusterrolebinding", name, "--clusterrole=gardener.cloud:viewer", "--user", name).Succeeds(t)
	operator := g.ActingAs(t, name, "")
	kubectl := func(command string) *harness.Program { return operator.Kubectl(t, strings.Fields(command)...) }

	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, kubectl("-n garden get managedseed local").Fails(t), "(NotFound)")
	})
	assert.Empty(t, kubectl("-n garden get managedseeds --field-selector spec.shoot.name=demo -o name").Succeeds(t))

	ordered := harness.Parse(t, `{apiVersion: seedmanagement.gardener.cloud/v1alpha1, kind: ManagedSeed,
		metadata: {namespace: garden, name: demo}, spec: {shoot: {name: demo}, gardenlet: {bootstrap: None}}}`)
	assert.ErrorContains(t, g.Create(t.Context(), ordered[0]), "Espalier has no ManagedSeeds; annotate the Shoot")
}

func TestAnIssuedKubeconfigHasTheKindOfKeyThatGardenloginAccepts(t *testing.T) {
	g := harness.FullGarden(t)
	for _, flag := range []string{"--viewer=false", "--viewer"} {
		key, rest := pem.Decode(g.ShootCluster(t, "garden-dev/demo", flag).Config.KeyData)
		require.NotNil(t, key)
		assert.Equal(t, "RSA PRIVATE KEY", key.Type)
		assert.Empty(t, rest)
	}
}

func TestEveryUserCanReadTheGardensIdentityAndNothingBesideIt(t *testing.T) {
	user := harness.FullGarden(t).As(t, harness.UniqueName())
	read := func(name string) error {
		return user.Get(t.Context(), client.ObjectKey{Namespace: "kube-system", Name: name}, &corev1.ConfigMap{})
	}

	assert.NoError(t, read("cluster-identity"))
	assert.True(t, apierrors.IsForbidden(read("kube-root-ca.crt")))
}

const rightsOfTheCheck = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: check}
rules:
- apiGroups: [core.gardener.cloud]
  resources: [seeds, controllerregistrations, controllerinstallations]
  verbs: [list, watch]
- {apiGroups: [core.gardener.cloud], resources: [seeds/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: check}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: check}
subjects: [{kind: User, name: check}]
`

// The provider for Cluster API calls a cluster provisioned only once its Seed has this condition.
func TestASeedReportsWhetherItsExtensionsAreReady(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--controllers=*,-seed-extensions-check")
	local := &gardenv1beta1.Seed{ObjectMeta: harness.Named("local")}
	reports := func(status gardenv1beta1.ConditionStatus, reason string) {
		t.Helper()
		g.Await(t, local, func(c *assert.CollectT) {
			ready := harness.Condition(local.Status.Conditions, "ExtensionsReady")
			assert.Equal(c, status, ready.Status)
			assert.Equal(c, reason, ready.Reason)
		})
	}

	t.Log("The controller waits for the rights that the role of an earlier release may lack.")
	run := g.ActingAs(t, "check", "").Espalier(t, "run", "--controllers=seed-extensions-check", "--leader-elect=false")
	run.Prints(t, "its role must also allow: .*list controllerinstallations")
	run.Prints(t, "The controllers are running")
	g.ApplyAll(t, harness.Parse(t, rightsOfTheCheck))
	reports("True", "AllExtensionsReady")

	g.Register(t, "stock", "Always", gardenv1.HelmControllerDeployment{RawChart: harness.ChartOf(t, stockChart)})
	reports("False", "NotAllExtensionsHealthy") // No node can run its pod.
	assert.Contains(t, g.Espalier(t, "explain", "seed/local").Succeeds(t), "Some extensions are not healthy.")

	require.NoError(t, g.MergePatch(t, local, `{"metadata":{"annotations":{"espalier.dev/external-extensions":"stock"}}}`))
	reports("True", "AllExtensionsReady")
}
