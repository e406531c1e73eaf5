package apiserver

import "testing"

const (
	aSecretBinding = `{kind: SecretBinding, metadata: {name: cloud}, secretRef: {name: cloud}, provider: {type: local}}`

	aCredentialsBinding = `
kind: CredentialsBinding
metadata: {name: cloud}
credentialsRef: {apiVersion: v1, kind: Secret, name: cloud}
provider: {type: local}`
)

func TestASecretBindingIsDefaultedAndValidated(t *testing.T) {
	const label = "provider.extensions.gardener.cloud/"
	other := merged(t, aQuota, `metadata: {name: other}`)
	ofProjects := merged(t, aQuota, `metadata: {name: project}`, projectScope)
	g := newGarden(t, aQuota, other, ofProjects)

	g.testCreate(aSecretBinding, []testCase{
		{"the Secret's namespace", `{}`, storedWith(`secretRef: {namespace: garden-dev}`)},
		{"a label for each provider", `provider: {type: "a,b"}`,
			storedWith(`metadata: {labels: {` + label + `a: "true", ` + label + `b: "true"}}`)},
		{"no label for another", `metadata: {labels: {` + label + `a: "true"}}`,
			storedWith(`metadata: {labels: {` + label + `a: null}}`)},
		{"no provider", `provider: null`, refused("provider.type")},
		{"an absent Secret", `secretRef: {name: absent}`, refused("secretRef")},
		{"a deleted Secret", `secretRef: {name: deleted}`, refusedWith("the credentials are being deleted")},
		{"a Quota of each scope", `quotas: [{name: trial}, {name: project}]`, accepted},
		{"two Quotas of one scope", `quotas: [{name: trial}, {name: other}]`, refused("quotas[1]")},
		{"an absent Quota", `quotas: [{name: absent}]`, refused("quotas[0]")},
	})
	g.as("ada").testCreate(aSecretBinding, []testCase{
		{"a Secret that the caller may not read", `{}`, refusedWith("you may not get secrets garden-dev/cloud")},
		{"whether it exists is not told", `secretRef: {name: absent}`, refusedWith("secretRef: Forbidden")},
		{"a Quota that the caller may not read", `quotas: [{name: trial}]`, refusedWith("you may not get quotas")},
	})

	g.create(aSecretBinding).must(accepted)
	g.testPatch(aSecretBinding, []testCase{
		{"a label", `metadata: {labels: {a: b}}`, keepsGeneration},
		{"another Secret", `secretRef: {namespace: garden}`, refused("secretRef")},
		{"another Quota", `quotas: [{name: trial}]`, refused("quotas")},
		{"another provider", `provider: {type: aws}`, refused("provider")},
	})
}

func TestACredentialsBindingIsValidated(t *testing.T) {
	const toIdentity = `credentialsRef: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity}`
	const toInternalSecret = `credentialsRef: {apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret}`
	g := newGarden(t, `{kind: WorkloadIdentity, metadata: {name: cloud}, spec: {targetSystem: {type: local}}}`)

	g.testCreate(aCredentialsBinding, []testCase{
		{"two providers", `provider: {type: "a,b"}`, refused("provider.type")},
		{"a ConfigMap", `credentialsRef: {kind: ConfigMap}`, refused("credentialsRef")},
		{"an absent InternalSecret", toInternalSecret, refused("credentialsRef")},
		{"a WorkloadIdentity", toIdentity, accepted},
		{"another provider's WorkloadIdentity", `{` + toIdentity + `, provider: {type: a}}`, refused("provider.type")},
	})

	g.create(aCredentialsBinding).must(accepted)
	g.testPatch(aCredentialsBinding, []testCase{
		{"other credentials", toIdentity, refused("credentialsRef")},
		{"another Quota", `quotas: [{name: trial}]`, refused("quotas")},
		{"another provider", `provider: {type: aws}`, refused("provider")},
		{"no resourceVersion", `metadata: {resourceVersion: null}`, refused("metadata.resourceVersion")},
	})
}

func TestABindingKeepsItsFinalizerWhileAShootUsesIt(t *testing.T) {
	for manifest, use := range map[string]string{
		aSecretBinding:      `spec: {secretBindingName: cloud}`,
		aCredentialsBinding: `spec: {credentialsBindingName: cloud}`,
	} {
		g := newGarden(t, merged(t, manifest, withFinalizer), merged(t, aShoot, use, confirmDeletion))
		g.patch(manifest, `metadata: {finalizers: null}`).must(refusedWith(`while Shoot "demo" uses the binding`))

		g.delete(aShoot).must(accepted)
		g.patch(manifest, `metadata: {finalizers: null}`).must(accepted)
	}
}
