package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestASeedIsNotServedFromAnotherClusterUntilThatIsConfirmed(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--simulate", "all", "--apply", harness.Quickstart)
	own := g.ShootCluster(t, "garden-dev/demo")
	addSeed(t, g.Cluster, "north", harness.ReadFile(t, own.Kubeconfig))
	recorded := *g.AwaitSeed(t, "north", "True").Status.ClusterIdentity
	guest := harness.ShootWith(t, "garden-dev",
		"{metadata: {name: guest}, spec: {seedName: north, hibernation: {enabled: true}}}")
	require.NoError(t, g.Create(t.Context(), guest))
	g.Await(t, guest, func(c *assert.CollectT) { assert.Equal(c, "Create Succeeded", harness.LastOperation(guest)) })
	pointAt := func(c harness.Cluster) {
		kubeconfig := harness.Must(json.Marshal(harness.ReadFile(t, c.Kubeconfig)))(t)
		secret := &corev1.Secret{ObjectMeta: harness.In("garden", "seed-north")}
		require.NoError(t, g.MergePatch(t, secret, fmt.Sprintf(`{"stringData":{"kubeconfig":%s}}`, kubeconfig)))
	}

	t.Log("Its Secret points at another cluster.")
	pointAt(g.Cluster)
	north := g.AwaitSeed(t, "north", "False")
	g.ConfirmAndDelete(t, guest)
	g.AwaitEvent(t, north, "Warning", "WrongCluster")
	assert.Equal(t, recorded, *north.Status.ClusterIdentity)
	g.Espalier(t, "explain", "seed/north").Prints(t,
		`(?s)WrongCluster.*confirmation.espalier.dev/cluster-identity=espalier-`)
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(guest), guest))
	assert.Equal(t, "Create Succeeded", harness.LastOperation(guest))

	t.Log("With the right kubeconfig, the deletion leaves nothing behind.")
	pointAt(own)
	g.AwaitGone(t, guest)
	own.AwaitGone(t, &corev1.Namespace{ObjectMeta: harness.Named(guest.Status.TechnicalID)})

	t.Log("The cluster gains a ConfigMap with an identity, and is the same.")
	identity := &corev1.ConfigMap{ObjectMeta: harness.In("kube-system", "cluster-identity")}
	identity.Data = map[string]string{"cluster-identity": "named"}
	require.NoError(t, own.Create(t.Context(), identity))
	gained := time.Now().Add(time.Second)
	lease := &coordinationv1.Lease{ObjectMeta: harness.In("gardener-system-seed-lease", "north")}
	g.Await(t, lease, func(c *assert.CollectT) { assert.True(c, lease.Spec.RenewTime.After(gained)) })
	assert.Equal(t, recorded, *g.AwaitSeed(t, "north", "True").Status.ClusterIdentity)

	t.Log("While it is served, the cluster turns out to be another than the recorded one.")
	const replaced = `{"metadata":{"annotations":{"espalier.dev/cluster-uid":"earlier"}}}`
	require.NoError(t, g.MergePatch(t, north, replaced))
	g.AwaitSeed(t, "north", "False")
	const confirm = `{"metadata":{"annotations":{"confirmation.espalier.dev/cluster-identity":"named"}}}`
	require.NoError(t, g.MergePatch(t, &gardenv1beta1.Seed{ObjectMeta: harness.Named("north")}, confirm))
	assert.Equal(t, "named", *g.AwaitSeed(t, "north", "True").Status.ClusterIdentity)
}
