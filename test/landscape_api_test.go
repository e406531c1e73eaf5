package test

import (
	"encoding/json"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// The tests in this file hold on Gardener's API server too, which is what makes them a comparison.

const (
	aProject = "{apiVersion: core.gardener.cloud/v1beta1, kind: Project, metadata: {name: fresh}, "
	anSB     = "{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding, metadata: {name: fresh, namespace: NS}, "
	aCB      = "{apiVersion: security.gardener.cloud/v1alpha1, kind: CredentialsBinding, metadata: {name: fresh, namespace: NS}, "
	aQuota   = "{apiVersion: core.gardener.cloud/v1beta1, kind: Quota, metadata: {name: fresh, namespace: NS}, "

	ofSecrets = "scope: {apiVersion: v1, kind: Secret}"
	toSecret  = "credentialsRef: {apiVersion: v1, kind: Secret, name: cloud}"
	accepted  = ""

	apiFixtures = sharedCredentials + `---
{apiVersion: core.gardener.cloud/v1beta1, kind: Quota, metadata: {name: identity, namespace: NS}, spec: {scope: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity}}}
---
{apiVersion: core.gardener.cloud/v1beta1, kind: Quota, metadata: {name: project, namespace: NS}, spec: {scope: {apiVersion: core.gardener.cloud/v1beta1, kind: Project}}}
---
{apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity, metadata: {name: cloud, namespace: NS}, spec: {audiences: [a], targetSystem: {type: cloud}}}
`
)

// verdict checks that a write was accepted, or refused for the field.
func verdict(t *testing.T, write func() error, field, what string) {
	t.Helper()
	if field == accepted {
		eventually(t, func(c *assert.CollectT) { assert.NoError(c, write(), what) })
		return
	}
	err := write()
	if !assert.True(t, apierrors.IsInvalid(err) || apierrors.IsForbidden(err), "%s: %v", what, err) || onGardener() {
		return
	}
	details := err.(apierrors.APIStatus).Status().Details
	var fields []string
	for _, cause := range details.Causes {
		fields = append(fields, cause.Field)
	}
	assert.Contains(t, fields, field, "%s: %v", what, err)
}

func TestLandscapeAPI_Creations(t *testing.T) {
	g := landscape(t)
	namespace := *g.readyProject(t).Spec.Namespace
	g.create(t, namespace, apiFixtures)
	members := func(list string) string { return aProject + "spec: {members: [" + list + "]}}" }
	projectNamed := func(name string) string {
		return "{apiVersion: core.gardener.cloud/v1beta1, kind: Project, metadata: {name: " + name + "}}"
	}
	dottedName := "metadata.name"
	if onGardener() {
		dottedName = accepted
	}

	for _, c := range [][2]string{
		{projectNamed("ten-chars0"), accepted},
		{projectNamed("a.b"), dottedName},
		{projectNamed("eleven-char"), "metadata.name"},
		{projectNamed("a--b"), "metadata.name"},
		{projectNamed("Upper"), "metadata.name"},
		{aProject + "spec: {namespace: garden}}", accepted},
		{aProject + "spec: {namespace: kube-system}}", "spec.namespace"},
		{aProject + "spec: {namespace: gardener-system-seed-lease}}", "spec.namespace"},
		{aProject + "spec: {namespace: garden-}}", "spec.namespace"},
		{aProject + "spec: {namespace: ''}}", "spec.namespace"},
		{aProject + "spec: {namespace: NS}}", "spec.namespace"},
		{aProject + `spec: {description: "Grüße 1.,:-_/\\\n", purpose: a}}`, accepted},
		{aProject + "spec: {description: ''}}", "spec.description"},
		{aProject + "spec: {purpose: '<b>'}}", "spec.purpose"},
		{aProject + "spec: {owner: {kind: Robot, name: a}}}", "spec.owner.kind"},
		{aProject + "spec: {owner: {kind: User, name: ''}}}", "spec.owner.name"},
		{members("{kind: User, name: a, roles: [admin, viewer, uam, serviceaccountmanager, 'extension:x']}, {kind: Group, name: a}"), accepted},
		{members("{kind: User, name: a, role: admin, roles: [admin]}"), accepted},
		{members("{kind: User, name: a, roles: [admin, admin]}"), "spec.members[0].roles[1]"},
		{members("{kind: User, name: a, role: boss}"), "spec.members[0].roles[0]"},
		{members("{kind: User, name: a, role: 'extension:12345678901234567890'}"), accepted},
		{members("{kind: User, name: a, role: 'extension:123456789012345678901'}"), "spec.members[0].roles[0]"},
		{members("{kind: User, name: a, role: 'extension:a/b'}"), "spec.members[0].roles[0]"},
		{members("{kind: User, name: a, role: owner}, {kind: User, name: b, role: owner}"), "spec.members[1].roles[0]"},
		{members("{kind: User, name: a}, {kind: User, name: a}"), "spec.members[1]"},
		{members("{kind: User, name: 'system:serviceaccount:a:b'}, {kind: ServiceAccount, namespace: a, name: b}"), "spec.members[1]"},
		{members("{kind: User, name: 'system:serviceaccount:a'}"), "spec.members[0].name"},
		{members("{kind: Group, name: 'system:serviceaccount:a'}"), accepted},
		{members("{kind: User, name: a, namespace: b}"), "spec.members[0].namespace"},
		{members("{kind: User, name: a, apiGroup: example.com}"), "spec.members[0].apiGroup"},
		{members("{kind: ServiceAccount, name: a}"), "spec.members[0].namespace"},
		{members("{kind: ServiceAccount, name: A, namespace: b}"), "spec.members[0].name"},
		{members("{kind: ServiceAccount, name: a, namespace: b, apiGroup: rbac.authorization.k8s.io}"), "spec.members[0].apiGroup"},
		{aProject + "spec: {tolerations: {whitelist: [{key: a}], defaults: [{key: a, value: b}]}}}", accepted},
		{aProject + "spec: {tolerations: {whitelist: [{key: a, value: b}], defaults: [{key: a}]}}}", "spec.tolerations.defaults[0]"},
		{aProject + "spec: {tolerations: {whitelist: [{key: a}, {key: a, value: b}]}}}", "spec.tolerations.whitelist[1]"},
		{aProject + "spec: {tolerations: {whitelist: [{key: a, value: b}, {key: a}]}}}", accepted},
		{aProject + "spec: {tolerations: {whitelist: [{key: 'a b'}]}}}", "spec.tolerations.whitelist[0].key"},
		{aProject + "spec: {dualApprovalForDeletion: [{resource: shoots, selector: {}}]}}", accepted},
		{aProject + "spec: {dualApprovalForDeletion: [{resource: seeds, selector: {}}]}}", "spec.dualApprovalForDeletion[0].resource"},

		{anSB + "secretRef: {name: cloud}, provider: {type: 'a,b'}, quotas: [{name: trial}, {name: project}]}", accepted},
		{anSB + "secretRef: {name: cloud}}", "provider.type"},
		{anSB + "secretRef: {name: cloud}, provider: {type: 'a, b'}}", "metadata.labels"},
		{anSB + "secretRef: {name: cloud}, provider: {type: 'a,'}}", "metadata.labels"},
		{anSB + "secretRef: {}, provider: {type: a}}", "secretRef.name"},
		{anSB + "secretRef: {name: absent}, provider: {type: a}}", "secretRef"},
		{anSB + "secretRef: {name: cloud}, provider: {type: a}, quotas: [{name: absent}]}", "quotas[0]"},
		{anSB + "secretRef: {name: cloud}, provider: {type: a}, quotas: [{name: trial}, {name: identity}]}", "quotas[1]"},
		{aCB + toSecret + ", provider: {type: a}}", accepted},
		{aCB + toSecret + ", provider: {type: 'a,b'}}", "provider.type"},
		{aCB + toSecret + ", provider: {}}", "provider.type"},
		{aCB + "credentialsRef: {apiVersion: v1, kind: ConfigMap, name: cloud}, provider: {type: a}}", "credentialsRef"},
		{aCB + "credentialsRef: {kind: Secret, name: cloud}, provider: {type: a}}", "credentialsRef"},
		{aCB + "credentialsRef: {apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, name: absent}, provider: {type: a}}", "credentialsRef"},
		{aCB + "credentialsRef: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity, name: cloud}, provider: {type: cloud}}", accepted},
		{aCB + "credentialsRef: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity, name: cloud}, provider: {type: a}}", "provider.type"},

		{aQuota + "spec: {" + ofSecrets + ", clusterLifetimeDays: 1, metrics: {cpu: 500m, gpu: 0, memory: 1Gi, storage.standard: 1, storage.premium: 1, loadbalancer: 1}}}", accepted},
		{aQuota + "spec: {}}", "spec.scope"},
		{aQuota + "spec: {" + ofSecrets + ", clusterLifetimeDays: 0}}", "spec.clusterLifetimeDays"},
		{aQuota + "spec: {" + ofSecrets + ", metrics: {pods: 1}}}", "spec.metrics[pods]"},
		{aQuota + "spec: {" + ofSecrets + ", metrics: {cpu: -1}}}", "spec.metrics[cpu]"},
	} {
		o := parse(t, c[0], "NS", namespace)[0]
		verdict(t, func() error { return g.Create(t.Context(), o.DeepCopy(), client.DryRunAll) }, c[1], c[0])
		if !strings.Contains(c[0], "}, {key: a") { // Apply itself refuses a list with a repeated key.
			verdict(t, func() error { return g.serverSideApply(t, o.DeepCopy(), client.DryRunAll) }, c[1], "applying "+c[0])
		}
	}
}

func (c cluster) serverSideApply(t *testing.T, o *unstructured.Unstructured, options ...client.PatchOption) error {
	patch := client.RawPatch(types.ApplyPatchType, must(o.MarshalJSON())(t))
	return c.Patch(t.Context(), o, patch, append(options, client.FieldOwner("test"), client.ForceOwnership)...)
}

func TestLandscapeAPI_Updates(t *testing.T) {
	g := landscape(t)
	p := g.readyProject(t, member("second", "admin"))
	objects := g.create(t, *p.Spec.Namespace, apiFixtures)
	quota, sb, cb := objects[1], objects[2], objects[3]

	for _, c := range []struct {
		o            client.Object
		patch, field string
	}{
		{p, "spec: {owner: {name: second}}", accepted},
		{p, "spec: {owner: null}", "spec.owner"},
		{p, "spec: {namespace: garden-other}", "spec.namespace"},
		{p, "spec: {namespace: null}", "spec.namespace"},
		{p, "spec: {createdBy: {name: other}}", "spec.createdBy"},
		{p, "spec: {createdBy: null}", "spec.createdBy"},
		{sb, "metadata: {labels: {a: b}}", accepted},
		{sb, "secretRef: {namespace: garden}", "secretRef"},
		{sb, "quotas: null", "quotas"},
		{sb, "provider: {type: cloud}", "provider"},
		{cb, "credentialsRef: {namespace: garden}", "credentialsRef"},
		{cb, "quotas: [{name: project}]", "quotas"},
		{cb, "provider: {type: other}", "provider"},
		{quota, "spec: {clusterLifetimeDays: 3}", accepted},
		{quota, "spec: {scope: {apiVersion: core.gardener.cloud/v1beta1, kind: Project}}", "spec.scope"},
	} {
		patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(c.patch)))(t))
		verdict(t, func() error {
			return g.Patch(t.Context(), c.o.DeepCopyObject().(client.Object), patch, client.DryRunAll)
		}, c.field, c.patch)
	}
	verdict(t, func() error {
		return g.Status().Patch(t.Context(), p, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":null}}`)))
	}, "status.phase", "emptying the phase")
	cb.SetResourceVersion("")
	assert.ErrorContains(t, g.Update(t.Context(), cb), "resourceVersion")
}

func TestLandscapeAPI_Defaults(t *testing.T) {
	g := landscape(t)
	namespace := *g.readyProject(t).Spec.Namespace
	g.create(t, namespace, apiFixtures)
	const user = "apiGroup: rbac.authorization.k8s.io, kind: User"
	const protected = "[{key: seed.gardener.cloud/protected}]"

	for given, want := range map[string]string{
		aProject + "spec: {createdBy: {kind: User, name: forged}, namespace: garden}}": `{spec: {
			namespace: garden, tolerations: {defaults: ` + protected + `, whitelist: ` + protected + `},
			createdBy: {` + user + `, name: admin}, owner: {` + user + `, name: admin}, members: [{` + user + `, name: admin, role: admin, roles: [owner]}]}}`,
		aProject + "spec: {members: [{kind: User, name: a}, {kind: User, name: b, roles: [uam, owner]}]}}": `{spec: {
			createdBy: {` + user + `, name: admin}, owner: {` + user + `, name: b},
			members: [{` + user + `, name: a, role: viewer}, {` + user + `, name: b, role: uam, roles: [owner]}]}}`,
		aProject + "spec: {owner: {kind: User, name: a}, members: [{kind: User, name: a, role: viewer}, {kind: User, name: b, roles: [uam, owner]}]}}": `{spec: {
			createdBy: {` + user + `, name: admin}, owner: {` + user + `, name: a},
			members: [{` + user + `, name: a, role: viewer, roles: [owner]}, {` + user + `, name: b, role: uam}]}}`,
		anSB + "secretRef: {name: cloud}, provider: {type: 'a,b'}, quotas: [{name: trial}]}": `{
			labels: {provider.extensions.gardener.cloud/a: "true", provider.extensions.gardener.cloud/b: "true"},
			secretRef: {name: cloud, namespace: NS}, provider: {type: "a,b"}, quotas: [{name: trial, namespace: NS}]}`,
		aCB + toSecret + ", provider: {type: a}, quotas: [{name: trial}]}": `{labels: {provider.extensions.gardener.cloud/a: "true"},
			credentialsRef: {apiVersion: v1, kind: Secret, name: cloud, namespace: NS}, provider: {type: a}, quotas: [{name: trial, namespace: NS}]}`,
	} {
		o := parse(t, given, "NS", namespace)[0]
		verdict(t, func() error { return g.Create(t.Context(), o, client.DryRunAll) }, accepted, given)

		if labels := o.GetLabels(); labels != nil {
			o.Object["labels"] = labels
		}
		for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
			delete(o.Object, field)
		}
		assert.YAMLEq(t, strings.NewReplacer("NS", namespace, "\t", " ").Replace(want), string(must(json.Marshal(o.Object))(t)), given)
	}
}

func TestOneRefusalListsEveryBadField(t *testing.T) {
	p := &gardenv1beta1.Project{ObjectMeta: named("far-too-long"), Spec: gardenv1beta1.ProjectSpec{
		Namespace: new("default"), Purpose: new("?"), Members: []gardenv1beta1.ProjectMember{member("a", "boss")},
	}}

	err := bareGarden(t).Create(t.Context(), p)

	require.True(t, apierrors.IsInvalid(err), "%v", err)
	assert.Regexp(t, `metadata\.name: .* spec\.namespace: .* spec\.purpose: .* spec\.members\[0\]\.roles\[0\]: `, err.Error())
}
