package contract

import (
	"context"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

func TestAWarningReachesTheClient(t *testing.T) {
	g := harness.BareGarden(t)
	var got warnings
	config := rest.CopyConfig(g.Config)
	config.WarningHandlerWithContext = &got
	c := harness.Must(client.New(config, client.Options{Scheme: g.Scheme()}))(t)
	s := harness.ShootWith(t, g.BareProject(t), "spec: {kubernetes: {kubeAPIServer: {eventTTL: 2h}}}")

	require.NoError(t, c.Create(t.Context(), s, client.DryRunAll))

	assert.Equal(t, warnings{"spec.kubernetes.kubeAPIServer.eventTTL has no effect in Espalier"}, got)
}

func TestAShootIsBoundToASeedAndSelectedByIt(t *testing.T) {
	g := harness.BareGarden(t)
	namespace := g.BareProject(t)
	s := harness.MinimalShoot(namespace, "bound")
	require.NoError(t, g.Create(t.Context(), s))
	require.NoError(t, g.Create(t.Context(), harness.MinimalShoot(namespace, "unbound")))

	s.Spec.SeedName, s.Spec.Purpose = new("elsewhere"), new(gardenv1beta1.ShootPurposeProduction)
	require.NoError(t, g.SubResource("binding").Update(t.Context(), s))

	assert.Equal(t, gardenv1beta1.ShootPurposeEvaluation, *s.Spec.Purpose, "binding changes only the Seed")
	assert.EqualValues(t, 2, s.Generation)
	assert.Equal(t, "true", s.Labels["name.seed.gardener.cloud/elsewhere"])
	assert.ErrorContains(t, g.MergePatch(t, s, `{"spec":{"seedName":"local"}}`), "spec.seedName")
	for selector, want := range map[string]string{"spec.seedName=elsewhere": "bound", "spec.seedName=": "unbound"} {
		assert.Equal(t, "shoot.core.gardener.cloud/"+want+"\n",
			g.Kubectl(t, "get", "shoots", "-n", namespace, "-o", "name", "--field-selector", selector).Succeeds(t))
	}
	assert.Contains(t, g.Kubectl(t, "get", "shoots", "--field-selector", "spec.colour=red").Fails(t), "spec.colour")
	assert.Contains(t, g.Espalier(t, "kubeconfig", namespace+"/bound").Fails(t), "has no API server")
}
