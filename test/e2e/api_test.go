package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// Each head is the start of a manifest, which a test completes.
const (
	inCore     = "{apiVersion: core.gardener.cloud/v1beta1, "
	inSecurity = "{apiVersion: security.gardener.cloud/v1alpha1, "
	freshInNS  = "metadata: {name: fresh, namespace: NS}, "

	projectHead            = inCore + "kind: Project, metadata: {name: fresh}, "
	secretBindingHead      = inCore + "kind: SecretBinding, " + freshInNS
	credentialsBindingHead = inSecurity + "kind: CredentialsBinding, " + freshInNS
	quotaHead              = inCore + "kind: Quota, " + freshInNS

	ofSecrets  = "scope: {apiVersion: v1, kind: Secret}"
	toSecret   = "credentialsRef: {apiVersion: v1, kind: Secret, name: cloud}"
	toIdentity = "credentialsRef: " + inSecurity + "kind: WorkloadIdentity, name: cloud}"

	apiFixtures = sharedCredentials + `---
{apiVersion: core.gardener.cloud/v1beta1, kind: Quota, metadata: {name: identity, namespace: NS},
 spec: {scope: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity}}}
---
{apiVersion: core.gardener.cloud/v1beta1, kind: Quota, metadata: {name: project, namespace: NS},
 spec: {scope: {apiVersion: core.gardener.cloud/v1beta1, kind: Project}}}
---
{apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity, metadata: {name: cloud, namespace: NS},
 spec: {audiences: [a], targetSystem: {type: cloud}}}
`
)

// accepted stands in place of a field's path, for a write that must not be refused.
const accepted = ""

// assertVerdict checks that a write is refused because of the field, or is accepted.
func assertVerdict(t *testing.T, write func() error, field, what string) {
	t.Helper()
	if field == accepted {
		harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, write(), what) })
		return
	}
	err := write()
	refused := apierrors.IsInvalid(err) || apierrors.IsForbidden(err)
	if !assert.True(t, refused, "%s: %v", what, err) || harness.OnGardener() {
		return
	}
	details := err.(apierrors.APIStatus).Status().Details
	var fields []string
	for _, cause := range details.Causes {
		fields = append(fields, cause.Field)
	}
	assert.Contains(t, fields, field, "%s: %v", what, err)
}

// The tests in this file hold on Gardener's API server too, which makes them a comparison of the two.

func TestProjectsBindingsAndQuotasAreCheckedWhenCreated(t *testing.T) {
	g := harness.AnyGarden(t)
	namespace := *g.ReadyProject(t).Spec.Namespace
	g.CreateAll(t, namespace, apiFixtures)
	members := func(list string) string { return projectHead + "spec: {members: [" + list + "]}}" }
	projectNamed := func(name string) string {
		return "{apiVersion: core.gardener.cloud/v1beta1, kind: Project, metadata: {name: " + name + "}}"
	}
	dottedName := "metadata.name"
	if harness.OnGardener() {
		dottedName = accepted
	}

	for _, c := range [][2]string{
		{projectNamed("ten-chars0"), accepted},
		{projectNamed("a.b"), dottedName},
		{projectNamed("eleven-char"), "metadata.name"},
		{projectNamed("a--b"), "metadata.name"},
		{projectNamed("Upper"), "metadata.name"},
		{projectHead + "spec: {namespace: garden}}", accepted},
		{projectHead + "spec: {namespace: kube-system}}", "spec.namespace"},
		{projectHead + "spec: {namespace: gardener-system-seed-lease}}", "spec.namespace"},
		{projectHead + "spec: {namespace: garden-}}", "spec.namespace"},
		{projectHead + "spec: {namespace: ''}}", "spec.namespace"},
		{projectHead + "spec: {namespace: NS}}", "spec.namespace"},
		{projectHead + `spec: {description: "Grüße 1.,:-_/\\\n", purpose: a}}`, accepted},
		{projectHead + "spec: {description: ''}}", "spec.description"},
		{projectHead + "spec: {purpose: '<b>'}}", "spec.purpose"},
		{projectHead + "spec: {owner: {kind: Robot, name: a}}}", "spec.owner.kind"},
		{projectHead + "spec: {owner: {kind: User, name: ''}}}", "spec.owner.name"},
		{members("{kind: User, name: a, roles: [admin, viewer, uam, serviceaccountmanager, 'extension:x']}, " +
			"{kind: Group, name: a}"), accepted},
		{members("{kind: User, name: a, role: admin, roles: [admin]}"), accepted},
		{members("{kind: User, name: a, roles: [admin, admin]}"), "spec.members[0].roles[1]"},
		{members("{kind: User, name: a, role: boss}"), "spec.members[0].roles[0]"},
		{members("{kind: User, name: a, role: 'extension:12345678901234567890'}"), accepted},
		{members("{kind: User, name: a, role: 'extension:123456789012345678901'}"), "spec.members[0].roles[0]"},
		{members("{kind: User, name: a, role: 'extension:a/b'}"), "spec.members[0].roles[0]"},
		{members("{kind: User, name: a, role: owner}, {kind: User, name: b, role: owner}"), "spec.members[1].roles[0]"},
		{members("{kind: User, name: a}, {kind: User, name: a}"), "spec.members[1]"},
		{
			members("{kind: User, name: 'system:serviceaccount:a:b'}, {kind: ServiceAccount, namespace: a, name: b}"),
			"spec.members[1]",
		},
		{members("{kind: User, name: 'system:serviceaccount:a'}"), "spec.members[0].name"},
		{members("{kind: Group, name: 'system:serviceaccount:a'}"), accepted},
		{members("{kind: User, name: a, namespace: b}"), "spec.members[0].namespace"},
		{members("{kind: User, name: a, apiGroup: example.com}"), "spec.members[0].apiGroup"},
		{members("{kind: ServiceAccount, name: a}"), "spec.members[0].namespace"},
		{members("{kind: ServiceAccount, name: A, namespace: b}"), "spec.members[0].name"},
		{
			members("{kind: ServiceAccount, name: a, namespace: b, apiGroup: rbac.authorization.k8s.io}"),
			"spec.members[0].apiGroup",
		},
		{projectHead + "spec: {tolerations: {whitelist: [{key: a}], defaults: [{key: a, value: b}]}}}", accepted},
		{
			projectHead + "spec: {tolerations: {whitelist: [{key: a, value: b}], defaults: [{key: a}]}}}",
			"spec.tolerations.defaults[0]",
		},
		{projectHead + "spec: {tolerations: {whitelist: [{key: a}, {key: a, value: b}]}}}", "spec.tolerations.whitelist[1]"},
		{projectHead + "spec: {tolerations: {whitelist: [{key: a, value: b}, {key: a}]}}}", accepted},
		{projectHead + "spec: {tolerations: {whitelist: [{key: 'a b'}]}}}", "spec.tolerations.whitelist[0].key"},
		{projectHead + "spec: {dualApprovalForDeletion: [{resource: shoots, selector: {}}]}}", accepted},
		{
			projectHead + "spec: {dualApprovalForDeletion: [{resource: seeds, selector: {}}]}}",
			"spec.dualApprovalForDeletion[0].resource",
		},

		{
			secretBindingHead + "secretRef: {name: cloud}, provider: {type: 'a,b'}, quotas: [{name: trial}, {name: project}]}",
			accepted,
		},
		{secretBindingHead + "secretRef: {name: cloud}}", "provider.type"},
		{secretBindingHead + "secretRef: {name: cloud}, provider: {type: 'a, b'}}", "metadata.labels"},
		{secretBindingHead + "secretRef: {name: cloud}, provider: {type: 'a,'}}", "metadata.labels"},
		{secretBindingHead + "secretRef: {}, provider: {type: a}}", "secretRef.name"},
		{secretBindingHead + "secretRef: {name: absent}, provider: {type: a}}", "secretRef"},
		{secretBindingHead + "secretRef: {name: cloud}, provider: {type: a}, quotas: [{name: absent}]}", "quotas[0]"},
		{
			secretBindingHead + "secretRef: {name: cloud}, provider: {type: a}, quotas: [{name: trial}, {name: identity}]}",
			"quotas[1]",
		},
		{credentialsBindingHead + toSecret + ", provider: {type: a}}", accepted},
		{credentialsBindingHead + toSecret + ", provider: {type: 'a,b'}}", "provider.type"},
		{credentialsBindingHead + toSecret + ", provider: {}}", "provider.type"},
		{
			credentialsBindingHead + "credentialsRef: {apiVersion: v1, kind: ConfigMap, name: cloud}, provider: {type: a}}",
			"credentialsRef",
		},
		{credentialsBindingHead + "credentialsRef: {kind: Secret, name: cloud}, provider: {type: a}}", "credentialsRef"},
		{
			credentialsBindingHead + "credentialsRef: " + inCore + "kind: InternalSecret, name: absent}, provider: {type: a}}",
			"credentialsRef",
		},
		{credentialsBindingHead + toIdentity + ", provider: {type: cloud}}", accepted},
		{credentialsBindingHead + toIdentity + ", provider: {type: a}}", "provider.type"},

		{quotaHead + "spec: {" + ofSecrets + ", clusterLifetimeDays: 1, metrics: {cpu: 500m, gpu: 0, memory: 1Gi, " +
			"storage.standard: 1, storage.premium: 1, loadbalancer: 1}}}", accepted},
		{quotaHead + "spec: {}}", "spec.scope"},
		{quotaHead + "spec: {" + ofSecrets + ", clusterLifetimeDays: 0}}", "spec.clusterLifetimeDays"},
		{quotaHead + "spec: {" + ofSecrets + ", metrics: {pods: 1}}}", "spec.metrics[pods]"},
		{quotaHead + "spec: {" + ofSecrets + ", metrics: {cpu: -1}}}", "spec.metrics[cpu]"},
	} {
		o := harness.Parse(t, c[0], "NS", namespace)[0]
		assertVerdict(t, func() error { return g.Create(t.Context(), o.DeepCopy(), client.DryRunAll) }, c[1], c[0])
		if !strings.Contains(c[0], "}, {key: a") { // Apply itself refuses a list with a repeated key.
			assertVerdict(t, func() error {
				return g.ServerSideApply(t, o.DeepCopy(), client.DryRunAll)
			}, c[1], "applying "+c[0])
		}
	}
}

func TestProjectsBindingsAndQuotasAreCheckedWhenChanged(t *testing.T) {
	g := harness.AnyGarden(t)
	p := g.ReadyProject(t, harness.Member("second", "admin"))
	objects := g.CreateAll(t, *p.Spec.Namespace, apiFixtures)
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
		patch := client.RawPatch(types.MergePatchType, harness.Must(yaml.YAMLToJSON([]byte(c.patch)))(t))
		assertVerdict(t, func() error {
			return g.Patch(t.Context(), c.o.DeepCopyObject().(client.Object), patch, client.DryRunAll)
		}, c.field, c.patch)
	}
	assertVerdict(t, func() error {
		return g.Status().Patch(t.Context(), p, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":null}}`)))
	}, "status.phase", "emptying the phase")
	cb.SetResourceVersion("")
	assert.ErrorContains(t, g.Update(t.Context(), cb), "resourceVersion")
}

func TestProjectsAndBindingsAreDefaulted(t *testing.T) {
	g := harness.AnyGarden(t)
	namespace := *g.ReadyProject(t).Spec.Namespace
	g.CreateAll(t, namespace, apiFixtures)
	const user = "apiGroup: rbac.authorization.k8s.io, kind: User"
	const protected = "[{key: seed.gardener.cloud/protected}]"
	const admin = "{" + user + ", name: admin}"

	for _, c := range []struct{ given, want string }{
		{
			given: projectHead + "spec: {createdBy: {kind: User, name: forged}, namespace: garden}}",
			want: `{spec: {
				namespace: garden, tolerations: {defaults: ` + protected + `, whitelist: ` + protected + `},
				createdBy: ` + admin + `, owner: ` + admin + `,
				members: [{` + user + `, name: admin, role: admin, roles: [owner]}]}}`,
		},
		{
			given: projectHead + "spec: {members: [{kind: User, name: a}, {kind: User, name: b, roles: [uam, owner]}]}}",
			want: `{spec: {
				createdBy: ` + admin + `, owner: {` + user + `, name: b},
				members: [{` + user + `, name: a, role: viewer}, {` + user + `, name: b, role: uam, roles: [owner]}]}}`,
		},
		{
			given: projectHead + "spec: {owner: {kind: User, name: a}, " +
				"members: [{kind: User, name: a, role: viewer}, {kind: User, name: b, roles: [uam, owner]}]}}",
			want: `{spec: {
				createdBy: ` + admin + `, owner: {` + user + `, name: a},
				members: [{` + user + `, name: a, role: viewer, roles: [owner]}, {` + user + `, name: b, role: uam}]}}`,
		},
		{
			given: secretBindingHead + "secretRef: {name: cloud}, provider: {type: 'a,b'}, quotas: [{name: trial}]}",
			want: `{
				labels: {provider.extensions.gardener.cloud/a: "true", provider.extensions.gardener.cloud/b: "true"},
				secretRef: {name: cloud, namespace: NS}, provider: {type: "a,b"}, quotas: [{name: trial, namespace: NS}]}`,
		},
		{
			given: credentialsBindingHead + toSecret + ", provider: {type: a}, quotas: [{name: trial}]}",
			want: `{
				labels: {provider.extensions.gardener.cloud/a: "true"},
				credentialsRef: {apiVersion: v1, kind: Secret, name: cloud, namespace: NS},
				provider: {type: a}, quotas: [{name: trial, namespace: NS}]}`,
		},
	} {
		o := harness.Parse(t, c.given, "NS", namespace)[0]
		assertVerdict(t, func() error {
			return g.Create(t.Context(), o, client.DryRunAll)
		}, accepted, c.given)

		if labels := o.GetLabels(); labels != nil {
			o.Object["labels"] = labels
		}
		for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
			delete(o.Object, field)
		}
		want := strings.NewReplacer("NS", namespace, "\t", " ").Replace(c.want)
		assert.YAMLEq(t, want, string(harness.Must(json.Marshal(o.Object))(t)), c.given)
	}
}
