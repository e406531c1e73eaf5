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

const (
	referenceFinalizer = "gardener.cloud/reference-protection"

	// namedObjects ends with a Shoot that names the others. No Seed has its provider, so it is never scheduled.
	namedObjects = `
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: NS}
spec:
  type: remote
  regions: [{name: north}]
  kubernetes: {versions: [{version: 1.35.0}]}
  machineTypes: [{name: small, cpu: "2", gpu: "0", memory: 4Gi}]
  machineImages: [{name: linux, versions: [{version: 1.0.0, cri: [{name: containerd}], architectures: [amd64]}]}]
---
apiVersion: core.gardener.cloud/v1beta1
kind: NamespacedCloudProfile
metadata: {name: own, namespace: NS}
spec:
  parent: {kind: CloudProfile, name: NS}
  machineTypes: [{name: large, cpu: "8", gpu: "0", memory: 32Gi}]
  providerConfig: {apiVersion: example.com/v1, kind: Config, own: true}
---
{apiVersion: core.gardener.cloud/v1beta1, kind: ExposureClass, metadata: {name: NS}, handler: private}
---
{apiVersion: v1, kind: Secret, metadata: {name: extra, namespace: NS}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: extra, namespace: NS}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: demo, namespace: NS}
spec:
  cloudProfile: {kind: NamespacedCloudProfile, name: own}
  exposureClassName: NS
  region: north
  provider: {type: remote}
  resources:
  - {name: secret, resourceRef: {apiVersion: v1, kind: Secret, name: extra}}
  - {name: config, resourceRef: {apiVersion: v1, kind: ConfigMap, name: extra}}
`
)

func awaitFinalizers(t *testing.T, c harness.Cluster, o client.Object, want ...string) {
	t.Helper()
	c.Await(t, o, func(c *assert.CollectT) { assert.ElementsMatch(c, want, o.GetFinalizers()) })
}

func TestWhatAShootNamesStaysUntilTheShootHasGone(t *testing.T) {
	g := harness.FullGarden(t)
	p := g.ReadyProject(t)
	namespace := *p.Spec.Namespace
	objects := g.CreateAll(t, namespace, namedObjects)
	parent, class, secret, configMap, s := objects[0], objects[2], objects[3], objects[4], objects[5]
	own := &gardenv1beta1.NamespacedCloudProfile{ObjectMeta: harness.In(namespace, "own")}
	for _, o := range []client.Object{parent, own, class} {
		awaitFinalizers(t, g, o, "gardener")
	}
	awaitFinalizers(t, g, secret, referenceFinalizer)
	awaitFinalizers(t, g, configMap, referenceFinalizer)

	t.Log("The NamespacedCloudProfile's status follows its parent.")
	const edit = `{"spec":{"regions":[{"name":"north"},{"name":"south"}],` +
		`"providerConfig":{"apiVersion":"example.com/v1","kind":"Config"}}}`
	require.NoError(t, g.MergePatch(t, parent, edit))
	g.Await(t, own, func(c *assert.CollectT) {
		assert.Len(c, own.Status.CloudProfileSpec.Regions, 2)
		assert.Len(c, own.Status.CloudProfileSpec.MachineTypes, 2)
		assert.Equal(c, own.Generation, own.Status.ObservedGeneration)
		assert.Contains(c, own.Annotations, "espalier.dev/parent-provider-config")
	})
	g.Espalier(t, "plan", "-n", namespace, "--controllers=namespacedcloudprofile,shoot-reference").Succeeds(t)

	t.Log("What the Shoot no longer names is released, and the rest outlasts its deletion.")
	const onlySecret = `{"spec":{"resources":[` +
		`{"name":"secret","resourceRef":{"apiVersion":"v1","kind":"Secret","name":"extra"}}]}}`
	require.NoError(t, g.MergePatch(t, s, onlySecret))
	awaitFinalizers(t, g, configMap)
	held := []client.Object{parent, own, class, secret}
	for _, o := range held {
		require.NoError(t, g.Delete(t.Context(), o))
		g.AwaitEvent(t, o, corev1.EventTypeNormal, "ResourceReferenced")
	}
	for _, name := range []string{"cloudprofile/" + namespace, "exposureclass/" + namespace, "secret/extra"} {
		assert.Contains(t, g.Espalier(t, "explain", name, "-n", namespace).Succeeds(t), namespace+"/demo", name)
	}

	t.Log("The Shoot goes although Gardener has left its finalizer on it, and everything else follows.")
	require.NoError(t, g.MergePatch(t, s, `{"metadata":{"finalizers":["`+referenceFinalizer+`"]}}`))
	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, append(held, s)...)
}

func TestAProjectGoesWithItsNamespacedCloudProfileAndAnOrphanedFinalizer(t *testing.T) {
	g := harness.FullGarden(t)
	p := g.ReadyProject(t)
	objects := g.CreateAll(t, *p.Spec.Namespace, `
apiVersion: core.gardener.cloud/v1beta1
kind: NamespacedCloudProfile
metadata: {name: own, namespace: NS}
spec: {parent: {kind: CloudProfile, name: local}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: left, namespace: NS, finalizers: [`+referenceFinalizer+`]}}
`)
	awaitFinalizers(t, g, objects[0], "gardener")

	g.ConfirmAndDelete(t, p)

	g.AwaitGone(t, p, objects[0], objects[1])
}
