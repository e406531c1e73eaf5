package e2e

import (
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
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
