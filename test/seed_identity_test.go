package test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestASeedIsNotServedFromAnotherClusterUntilThatIsConfirmed(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--simulate", "all", "--apply", quickstart)
	own := g.shoot(t, "garden-dev/demo")
	g.addSeed(t, "north", string(must(os.ReadFile(own.kubeconfig))(t)))
	recorded := *g.awaitSeed(t, "north", "True").Status.ClusterIdentity
	guest := shootWith(t, "garden-dev", "{metadata: {name: guest}, spec: {seedName: north, hibernation: {enabled: true}}}")
	require.NoError(t, g.Create(t.Context(), guest))
	g.await(t, guest, func(c *assert.CollectT) { assert.Equal(c, "Create Succeeded", operation(guest)) })
	pointAt := func(c cluster) {
		kubeconfig := must(json.Marshal(string(must(os.ReadFile(c.kubeconfig))(t))))(t)
		secret := &corev1.Secret{ObjectMeta: in("garden", "seed-north")}
		require.NoError(t, g.patch(t, secret, fmt.Sprintf(`{"stringData":{"kubeconfig":%s}}`, kubeconfig)))
	}

	t.Log("Its Secret points at another cluster.")
	pointAt(g.cluster)
	north := g.awaitSeed(t, "north", "False")
	g.confirmAndDelete(t, guest)
	g.awaitEvent(t, north, "Warning", "WrongCluster")
	assert.Equal(t, recorded, *north.Status.ClusterIdentity)
	g.espalier(t, "explain", "seed/north").prints(t, `(?s)WrongCluster.*confirmation.espalier.dev/cluster-identity=espalier-`)
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(guest), guest))
	assert.Equal(t, "Create Succeeded", operation(guest))

	t.Log("With the right kubeconfig, the deletion leaves nothing behind.")
	pointAt(own)
	g.awaitGone(t, guest)
	own.awaitGone(t, &corev1.Namespace{ObjectMeta: named(guest.Status.TechnicalID)})

	t.Log("The cluster gains a ConfigMap with an identity, and is the same.")
	identity := &corev1.ConfigMap{ObjectMeta: in("kube-system", "cluster-identity")}
	identity.Data = map[string]string{"cluster-identity": "named"}
	require.NoError(t, own.Create(t.Context(), identity))
	gained, lease := time.Now().Add(time.Second), &coordinationv1.Lease{ObjectMeta: in("gardener-system-seed-lease", "north")}
	g.await(t, lease, func(c *assert.CollectT) { assert.True(c, lease.Spec.RenewTime.After(gained)) })
	assert.Equal(t, recorded, *g.awaitSeed(t, "north", "True").Status.ClusterIdentity)

	t.Log("While it is served, the cluster turns out to be another than the recorded one.")
	const replaced = `{"metadata":{"annotations":{"espalier.dev/cluster-uid":"earlier"}}}`
	require.NoError(t, g.patch(t, north, replaced))
	g.awaitSeed(t, "north", "False")
	const confirm = `{"metadata":{"annotations":{"confirmation.espalier.dev/cluster-identity":"named"}}}`
	require.NoError(t, g.patch(t, &gardenv1beta1.Seed{ObjectMeta: named("north")}, confirm))
	assert.Equal(t, "named", *g.awaitSeed(t, "north", "True").Status.ClusterIdentity)
}
