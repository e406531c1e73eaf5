package apiserver

import (
	"fmt"
	"testing"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
)

func TestAShootNeedsABindingForItsProvider(t *testing.T) {
	const foreign = `{metadata: {name: foreign}, provider: {type: aws}}`
	deleted := merged(t, aSecretBinding, `metadata: {name: deleted}`, withFinalizer)
	g := newGarden(t, aSecretBinding, aCredentialsBinding, deleted,
		merged(t, aSecretBinding, foreign), merged(t, aCredentialsBinding, foreign))
	g.delete(deleted).must(accepted)

	g.testCreate(aShoot, []testCase{
		{"a SecretBinding", `spec: {secretBindingName: cloud}`, accepted},
		{"an absent SecretBinding", `spec: {secretBindingName: absent}`, refused("spec.secretBindingName")},
		{"another provider's SecretBinding", `spec: {secretBindingName: foreign}`, refused("spec.secretBindingName")},
		{"a deleted SecretBinding", `spec: {secretBindingName: deleted}`, refusedWith("the binding is being deleted")},
		{"a CredentialsBinding", `spec: {credentialsBindingName: cloud}`, accepted},
		{"an absent CredentialsBinding", `spec: {credentialsBindingName: absent}`,
			refused("spec.credentialsBindingName")},
		{"another provider's CredentialsBinding", `spec: {credentialsBindingName: foreign}`,
			refused("spec.credentialsBindingName")},
		{"both", `spec: {secretBindingName: cloud, credentialsBindingName: cloud}`, refused("spec.secretBindingName")},
	})
}

func TestAShootMayReferOnlyToWhatTheCallerMayRead(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, name: a}`
	const internalSecret = `{apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, name: a}`
	resource := func(ref string) string { return `spec: {resources: [{name: a, resourceRef: ` + ref + `}]}` }
	dns := func(ref string) string {
		return `spec: {dns: {domain: a.example, providers: [{type: a, primary: true, credentialsRef: ` + ref + `}]}}`
	}
	g := newGarden(t, aCredentialsBinding, merged(t, aCredentialsBinding, `metadata: {name: other}`))
	g.create(aShoot, `spec: {credentialsBindingName: cloud}`).must(accepted)

	g.as("ada", "get secrets").testPatch(aShoot, []testCase{
		{"a Secret as a resource", resource(secret), accepted},
		{"an InternalSecret as a resource", resource(internalSecret), refusedWith("you may not get internalsecrets")},
		{"a Secret for DNS", dns(secret), accepted},
		{"an InternalSecret for DNS", dns(internalSecret), refusedWith("you may not get internalsecrets")},
		{"another binding", `spec: {credentialsBindingName: other}`, accepted},
	})
	g.as("bob").patch(aShoot, `spec: {credentialsBindingName: other}`).must(refusedWith("you may not get secrets"))
}

func TestAShootIsBoundToASeed(t *testing.T) {
	const seedLabel = `metadata: {labels: {name.seed.gardener.cloud/local: "true"}}`
	const toLocal = `spec: {seedName: local}`
	local := merged(t, aSeed, `
spec:
  networks: {pods: 10.1.0.0/16, services: 10.2.0.0/16, shootDefaults: {services: 10.3.0.0/16}}
  dns: {defaults: [{type: local, domain: example.com}]}`)
	tainted := merged(t, aSeed, `{metadata: {name: tainted}, spec: {taints: [{key: a}]}}`)
	deleted := merged(t, aSeed, `metadata: {name: deleted}`, withFinalizer)
	g := newGarden(t, local, tainted, deleted)
	g.delete(deleted).must(accepted)

	g.testCreate(aShoot, []testCase{
		{"at its creation", toLocal, storedWith(seedLabel)},
		{"with a range that is the Seed's", `spec: {seedName: local, networking: {services: 10.2.0.0/24}}`,
			refusedWith("overlaps the Seed's spec.networks.services")},
	})
	g.as("ada").create(aShoot, toLocal).must(refusedWith("needs the right to update shoots/binding"))

	g.create(aShoot).must(accepted)
	g.via("binding").testPatch(aShoot, []testCase{
		{"it gets a label and a generation", toLocal, both(storedWith(seedLabel), raisesGeneration)},
		{"it gets the Seed's range", toLocal, storedWith(`spec: {networking: {services: 10.3.0.0/16}}`)},
		{"it gets the Seed's domain", toLocal, storedWith(`spec: {dns: {domain: demo.dev.example.com}}`)},
		{"nothing else changes", `spec: {seedName: local, purpose: testing}`, storedWith(`spec: {purpose: evaluation}`)},
		{"no Seed", `spec: {purpose: testing}`, keepsGeneration},
		{"a Seed that does not exist yet", `spec: {seedName: absent}`, accepted},
		{"a tainted Seed", `spec: {seedName: tainted}`, refusedWith("does not tolerate the Seed's taints")},
		{"a deleted Seed", `spec: {seedName: deleted}`, refusedWith("the Seed is being deleted")},
	})

	g.via("binding").patch(aShoot, toLocal).must(accepted)
	g.patch(aShoot, `spec: {seedName: other}`).must(refused("spec.seedName"))
	g.via("binding").patch(aShoot, `spec: {seedName: other}`).must(refused("spec.seedName"))
}

func TestAShootThatIsBeingDeletedCanOnlyBeForced(t *testing.T) {
	g := newGarden(t, merged(t, aShoot, withFinalizer))
	g.delete(aShoot).must(refusedWith("its deletion must be confirmed"))
	g.patch(aShoot, confirmDeletion).must(accepted)
	g.delete(aShoot).must(accepted)

	g.testPatch(aShoot, []testCase{
		{"its spec", `spec: {purpose: testing}`, refused("spec")},
		{"a new finalizer", `metadata: {finalizers: [gardener, example.com/hold]}`, refused("metadata.finalizers")},
		{"forcing before it is stuck", forceDeletion, refused(forcePath)},
	})

	g.via("status").patch(aShoot, `status: {lastErrors: [{codes: [ERR_INFRA_UNAUTHORIZED]}]}`).must(accepted)
	g.patch(aShoot, forceDeletion).must(raisesGeneration)
	g.patch(aShoot, `metadata: {annotations: {confirmation.gardener.cloud/force-deletion: null}}`).must(refused(forcePath))
}

func TestDualApprovalKeepsWhoeverConfirmedFromDeleting(t *testing.T) {
	const robot = "system:serviceaccount:garden-dev:robot"
	needsAnother := refusedWith("dual approval")

	for name, c := range map[string]struct {
		rule, confirmedBy, deletedBy string
		want                         expectation
	}{
		"one user":                 {`selector: {}`, "ada", "ada", needsAnother},
		"two users":                {`selector: {}`, "ada", "bob", accepted},
		"a selected Shoot":         {`selector: {matchLabels: {env: prod}}`, "ada", "ada", needsAnother},
		"another Shoot":            {`selector: {matchLabels: {env: dev}}`, "ada", "ada", accepted},
		"a ServiceAccount":         {`selector: {}`, robot, robot, needsAnother},
		"an exempt ServiceAccount": {`selector: {}, includeServiceAccounts: false`, robot, robot, accepted},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGarden(t, merged(t, aShoot, `metadata: {labels: {env: prod}}`))
			g.patch(devProject, `spec: {dualApprovalForDeletion: [{resource: shoots, `+c.rule+`}]}`).must(accepted)
			confirmer := g.as(c.confirmedBy)
			confirmer.patch(aShoot, confirmDeletion).must(accepted)
			confirmer.patch(aShoot, `metadata: {annotations: {deletion.gardener.cloud/confirmed-by: eve}}`).must(accepted)

			g.as(c.deletedBy).delete(aShoot).must(c.want)
		})
	}
}

func TestAShootThatIsASeedStaysAwakeForItsShoots(t *testing.T) {
	const hibernate = `spec: {hibernation: {enabled: true}}`
	host := merged(t, aShoot, `metadata: {namespace: garden, name: local}`, confirmDeletion)
	g := newGarden(t, `{kind: Project, metadata: {name: garden}, spec: {namespace: garden}}`, host)
	uid := g.newRequest(host).get().(apiObject).GetUID()
	g.create(aSeed, fmt.Sprintf(`metadata: {annotations: {%s: %q}}`, shootspec.SeedOwner, uid)).must(accepted)
	g.create(aShoot, `spec: {seedName: local}`, confirmDeletion).must(accepted)

	hostsShoots := refusedWith("it hosts Shoots (1, such as garden-dev/demo)")
	g.patch(host, hibernate).must(hostsShoots)
	g.delete(host).must(hostsShoots)

	g.delete(aShoot).must(accepted)
	g.patch(host, hibernate).must(accepted)
	g.delete(host).must(accepted)
}
