package test

import (
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	cloudSecret      = "{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: NS}}\n---\n"
	cloudCredentials = cloudSecret + "{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding, metadata: {name: cloud, namespace: NS}, secretRef: {name: cloud}, provider: {type: cloud}}\n"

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
func (c cluster) awaitMarks(t *testing.T, o client.Object, want ...string) {
	t.Helper()
	c.await(t, o, func(c *assert.CollectT) {
		assert.ElementsMatch(c, want, append(slices.Collect(maps.Keys(o.GetLabels())), o.GetFinalizers()...))
	})
}

func TestLandscapeSB1And3And6And7And10_TwoKindsShareASecretAndAQuota(t *testing.T) {
	g := landscape(t)
	namespace := *g.readyProject(t).Spec.Namespace
	objects := g.create(t, namespace, sharedCredentials)
	secret, quota, sb, cb := objects[0], objects[1], objects[2], objects[3]
	both := []string{sbLabel, sbFinalizer, cbLabel, cbFinalizer, providerLabel + "cloud", providerLabel + "other"}
	g.awaitMarks(t, secret, both...)
	g.awaitMarks(t, quota, sbLabel, cbLabel, "gardener")
	require.NoError(t, g.patch(t, secret, `{"metadata":{"labels":null}}`))
	g.awaitMarks(t, secret, both...)

	s := g.shootUsing(t, namespace, "credentialsBindingName")
	for _, o := range []client.Object{quota, sb, cb} {
		require.NoError(t, g.Delete(t.Context(), o))
	}
	g.awaitGone(t, sb)
	g.awaitEvent(t, cb, "Warning", "ResourceReferenced")
	g.awaitEvent(t, quota, "Normal", "ResourceReferenced")
	g.awaitMarks(t, secret, cbLabel, cbFinalizer, providerLabel+"cloud")
	assert.ErrorContains(t, g.patch(t, cb, `{"metadata":{"finalizers":null}}`), "finalizer", "not even for a cluster admin")

	g.confirmAndDelete(t, s)
	g.awaitGone(t, cb, quota)
	g.awaitMarks(t, secret)
}

func TestLandscapeSB2And5_TheSecretMayComeAndGo(t *testing.T) {
	g := landscape(t)
	namespace := *g.readyProject(t).Spec.Namespace
	objects := g.create(t, namespace, cloudCredentials)
	secret, sb := objects[0], objects[1]
	vanish := func() {
		g.awaitMarks(t, secret, sbLabel, sbFinalizer, providerLabel+"cloud")
		require.NoError(t, g.Delete(t.Context(), secret))
		require.NoError(t, g.patch(t, secret, `{"metadata":{"finalizers":null}}`))
		g.awaitGone(t, secret)
	}

	vanish()
	g.create(t, namespace, cloudSecret)
	vanish()

	require.NoError(t, g.Delete(t.Context(), sb))
	g.awaitGone(t, sb)
}

func TestLandscapeSB9_OtherKindsOfCredentials(t *testing.T) {
	g := landscape(t)
	objects := g.create(t, *g.readyProject(t).Spec.Namespace, `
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

	g.await(t, identity, func(c *assert.CollectT) { assert.Equal(c, []string{cbFinalizer}, identity.GetFinalizers()) })
	assert.NotContains(t, identity.GetLabels(), providerLabel+"cloud")
	g.awaitMarks(t, internal, cbLabel, cbFinalizer, providerLabel+"cloud")
}

func TestLandscapeSB8_BindingsAndTheirSecretDeletedAtOnceAllGo(t *testing.T) {
	g := landscape(t)
	for range 3 {
		namespace := *g.readyProject(t).Spec.Namespace
		objects := g.create(t, namespace, sharedCredentials)
		secret, sb, cb := objects[0], objects[2], objects[3]
		s := g.shootUsing(t, namespace, "secretBindingName")
		g.await(t, secret, func(c *assert.CollectT) {
			assert.ElementsMatch(c, []string{sbFinalizer, cbFinalizer}, secret.GetFinalizers())
		})

		var deleting sync.WaitGroup
		for _, o := range []client.Object{secret, sb, cb} {
			deleting.Go(func() { assert.NoError(t, g.Delete(t.Context(), o)) })
		}
		deleting.Wait()
		g.awaitGone(t, cb)
		g.awaitEvent(t, sb, "Warning", "ResourceReferenced")
		g.await(t, secret, func(c *assert.CollectT) { assert.Equal(c, []string{sbFinalizer}, secret.GetFinalizers()) })

		g.confirmAndDelete(t, s)
		g.awaitGone(t, secret, sb)
	}
}
