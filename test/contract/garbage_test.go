package contract

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/test/internal/harness"
)

const collectables = `
{apiVersion: v1, kind: Secret, metadata: {name: superseded, namespace: NS, labels: {LABEL}}, immutable: true}
---
{apiVersion: v1, kind: Secret, metadata: {name: unlabelled, namespace: NS}}
---
{apiVersion: v1, kind: Secret, metadata: {name: manifests, namespace: NS, labels: {LABEL}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: applied, namespace: NS, labels: {LABEL}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: read, namespace: NS, labels: {LABEL}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: mounted, namespace: NS, labels: {LABEL}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: mounted, namespace: NS, labels: {LABEL}}}
---
{apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {name: all, namespace: NS},
 spec: {class: other, secretRefs: [{name: manifests}]}}
---
{apiVersion: apps/v1, kind: Deployment,
 metadata: {name: user, namespace: NS, annotations: {
  reference.resources.gardener.cloud/secret-1234: mounted, reference.resources.gardener.cloud/configmap-1234: read}},
 spec: {replicas: 0, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}`

// laterSite is a Seed at a time in the future.
type laterSite struct {
	site  ports.Site
	ahead time.Duration
}

func (l laterSite) Site(seed.Name) (ports.Site, bool) { return l.site, true }
func (l laterSite) Now() time.Time                    { return time.Now().Add(l.ahead) }

func TestOnlyWhatNothingRefersToIsCollected(t *testing.T) {
	g, w := harness.BareGarden(t), realWorld(t)
	namespace := g.BareProject(t)
	const label = `resources.gardener.cloud/garbage-collectable-reference: "true"`
	for _, o := range harness.Parse(t, collectables, "NS", namespace, "LABEL", label) {
		g.MustCreate(t, o)
	}
	g.Kubectl(t, "patch", "managedresource/all", "-n", namespace, "--subresource=status", "--type=merge", "-p",
		`{"status":{"resources":[{"kind":"Secret","namespace":"`+namespace+`","name":"applied"}]}}`).Succeeds(t)
	leftAfter := func(wait time.Duration) string {
		later := laterSite{w.Site, wait}
		again, err := (&service.Managed{Sites: later, Clock: later}).CollectGarbage(t.Context(), "local")
		require.NoError(t, err)
		assert.Equal(t, time.Hour, again)
		return g.Kubectl(t, "get", "secrets,configmaps", "-n", namespace, "-oname",
			"--field-selector=metadata.name!=kube-root-ca.crt").Succeeds(t)
	}

	assert.Contains(t, leftAfter(0), "secret/superseded", "it may be about to be used")
	assert.Equal(t, "secret/applied\nsecret/manifests\nsecret/mounted\nsecret/unlabelled\nconfigmap/read\n",
		leftAfter(time.Hour))

	t.Log("A ManagedResource leaves such an object to the collector.")
	key := object.Key{Namespace: namespace, Name: "applied"}
	applied := harness.Must(w.Managed.Seed().Observe(t.Context(), managed.ID{Version: "v1", Kind: "Secret", Key: key}))(t)
	assert.True(t, applied.Keep)
}
