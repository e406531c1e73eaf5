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
		{"a name with a namespace", `spec: {secretBindingName: garden-dev/cloud}`, refused("spec.secretBindingName")},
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

func TestAShootChangesItsBindingOnlyWithAccessToBothAccounts(t *testing.T) {
	g := newGarden(t, aCredentialsBinding, merged(t, aCredentialsBinding, `metadata: {name: other}`))
	g.create(aShoot, `spec: {credentialsBindingName: cloud}`).must(accepted)

	g.as("bob").patch(aShoot, `spec: {credentialsBindingName: other}`).must(refusedWith("you may not get secrets"))
	g.as("ada", "get secrets").patch(aShoot, `spec: {credentialsBindingName: other}`).must(accepted)
}

func TestACredentialsBindingReplacesASecretBindingOnlyForTheSameSecret(t *testing.T) {
	other := merged(t, aCredentialsBinding, `{metadata: {name: other}, credentialsRef: {name: other}}`)
	g := newGarden(t, `{kind: Secret, metadata: {name: other}}`, aSecretBinding, aCredentialsBinding, other)
	g.create(aShoot, `spec: {secretBindingName: cloud}`).must(accepted)

	g.testPatch(aShoot, []testCase{
		{"the same", `spec: {secretBindingName: null, credentialsBindingName: cloud}`, accepted},
		{"another", `spec: {secretBindingName: null, credentialsBindingName: other}`,
			refusedWith("it must refer to the same Secret, garden-dev/cloud")},
	})
}

func TestAMemberCannotEndTheProtectionOfWhatAShootNames(t *testing.T) {
	g := newGarden(t, aShoot)
	g.patch(aShoot, `metadata: {finalizers: [gardener.cloud/reference-protection]}`).must(accepted)

	g.as("ada").patch(aShoot, `metadata: {finalizers: null}`).must(refused("metadata.finalizers"))
	g.as("espalier", "release finalizers").patch(aShoot, `metadata: {finalizers: null}`).must(accepted)
}

func TestAShootThatIsBeingDeletedCanOnlyBeForced(t *testing.T) {
	g := newGarden(t, aShoot)
	g.patch(aShoot, withFinalizer).must(accepted)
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
