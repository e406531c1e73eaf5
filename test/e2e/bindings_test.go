package e2e

import (
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

const (
	sharedCredentials = `
apiVersion: v1
kind: Secret
metadata: {name: cloud, namespace: NS, finalizers: [gardener.cloud/gardener]}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Quota
metadata: {name: trial, namespace: NS}
spec: {scope: {apiVersion: v1, kind: Secret}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: {name: cloud, namespace: NS}
secretRef: {name: cloud}
provider: {type: "cloud,other"}
quotas: [{name: trial}]
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata: {name: cloud, namespace: NS}
credentialsRef: {apiVersion: v1, kind: Secret, name: cloud}
provider: {type: cloud}
quotas: [{name: trial}]
`

	sbLabel, sbFinalizer = "reference.gardener.cloud/secretbinding", "gardener.cloud/secretbinding"
	cbLabel, cbFinalizer = "reference.gardener.cloud/credentialsbinding", "gardener.cloud/credentialsbinding"
	providerLabel        = "provider.shoot.gardener.cloud/"
)

// awaitMarks waits until the object's labels and finalizers are exactly these.
func awaitMarks(t *testing.T, c harness.Cluster, o client.Object, want ...string) {
	t.Helper()
	c.Await(t, o, func(c *assert.CollectT) {
		assert.ElementsMatch(c, want, append(slices.Collect(maps.Keys(o.GetLabels())), o.GetFinalizers()...))
	})
}

func TestBothKindsOfBindingShareASecretAndAQuota(t *testing.T) {
	g := harness.AnyGarden(t)
	namespace := *g.ReadyProject(t).Spec.Namespace
	objects := g.CreateAll(t, namespace, sharedCredentials)
	secret, quota, sb, cb := objects[0], objects[1], objects[2], objects[3]
	both := []string{sbLabel, sbFinalizer, cbLabel, cbFinalizer, providerLabel + "cloud", providerLabel + "other"}
	awaitMarks(t, g, secret, both...)
	awaitMarks(t, g, quota, sbLabel, cbLabel, "gardener")
	require.NoError(t, g.MergePatch(t, secret, `{"metadata":{"labels":null}}`))
	awaitMarks(t, g, secret, both...)

	s := g.ShootUsing(t, namespace, "credentialsBindingName")
	for _, o := range []client.Object{quota, sb, cb} {
		require.NoError(t, g.Delete(t.Context(), o))
	}
	g.AwaitGone(t, sb)
	g.AwaitEvent(t, cb, "Warning", "ResourceReferenced")
	g.AwaitEvent(t, quota, "Normal", "ResourceReferenced")
	awaitMarks(t, g, secret, cbLabel, cbFinalizer, providerLabel+"cloud")
	assert.ErrorContains(t, g.MergePatch(t, cb, `{"metadata":{"finalizers":null}}`), "finalizer",
		"not even for a cluster admin")

	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, cb, quota)
	awaitMarks(t, g, secret)
}

func TestABindingsSecretMayComeAndGo(t *testing.T) {
	g := harness.AnyGarden(t)
	namespace := *g.ReadyProject(t).Spec.Namespace
	objects := g.CreateAll(t, namespace, harness.CloudCredentials)
	secret, sb := objects[0], objects[1]
	vanish := func() {
		awaitMarks(t, g, secret, sbLabel, sbFinalizer, providerLabel+"cloud")
		require.NoError(t, g.Delete(t.Context(), secret))
		require.NoError(t, g.MergePatch(t, secret, `{"metadata":{"finalizers":null}}`))
		g.AwaitGone(t, secret)
	}

	vanish()
	g.CreateAll(t, namespace, harness.CloudSecret)
	vanish()

	require.NoError(t, g.Delete(t.Context(), sb))
	g.AwaitGone(t, sb)
}

func TestWorkloadIdentitiesAndInternalSecretsAreProtected(t *testing.T) {
	g := harness.AnyGarden(t)
	objects := g.CreateAll(t, *g.ReadyProject(t).Spec.Namespace, `
apiVersion: security.gardener.cloud/v1alpha1
kind: WorkloadIdentity
metadata: {name: cloud, namespace: NS}
spec: {audiences: [cloud], targetSystem: {type: cloud}}
---
{apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, metadata: {name: cloud, namespace: NS}}
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata: {name: identity, namespace: NS}
credentialsRef: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity, name: cloud}
provider: {type: cloud}
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata: {name: internal, namespace: NS}
credentialsRef: {apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, name: cloud}
provider: {type: cloud}
`)
	identity, internal := objects[0], objects[1]

	g.Await(t, identity, func(c *assert.CollectT) { assert.Equal(c, []string{cbFinalizer}, identity.GetFinalizers()) })
	assert.NotContains(t, identity.GetLabels(), providerLabel+"cloud")
	awaitMarks(t, g, internal, cbLabel, cbFinalizer, providerLabel+"cloud")
}

func TestBindingsAndTheirSecretThatAreDeletedAtOnceAllGo(t *testing.T) {
	g := harness.AnyGarden(t)
	for range 3 {
		namespace := *g.ReadyProject(t).Spec.Namespace
		objects := g.CreateAll(t, namespace, sharedCredentials)
		secret, sb, cb := objects[0], objects[2], objects[3]
		s := g.ShootUsing(t, namespace, "secretBindingName")
		g.Await(t, secret, func(c *assert.CollectT) {
			assert.ElementsMatch(c, []string{sbFinalizer, cbFinalizer}, secret.GetFinalizers())
		})

		var deleting sync.WaitGroup
		for _, o := range []client.Object{secret, sb, cb} {
			deleting.Go(func() { assert.NoError(t, g.Delete(t.Context(), o)) })
		}
		deleting.Wait()
		g.AwaitGone(t, cb)
		g.AwaitEvent(t, sb, "Warning", "ResourceReferenced")
		g.Await(t, secret, func(c *assert.CollectT) { assert.Equal(c, []string{sbFinalizer}, secret.GetFinalizers()) })

		g.ConfirmAndDelete(t, s)
		g.AwaitGone(t, secret, sb)
	}
}
