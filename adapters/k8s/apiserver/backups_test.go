package apiserver

import (
	"fmt"
	"testing"
)

func seedWithStore(providerConfig string) string {
	const secret = `{apiVersion: v1, kind: Secret, namespace: garden, name: backup}`
	return `spec: {backup: {provider: local, credentialsRef: ` + secret + `, providerConfig: ` + providerConfig + `}}`
}

func TestASeedsStoreCountsOnceItIsNamedOrConfirmed(t *testing.T) {
	const confirmation = `metadata: {annotations: {confirmation.espalier.dev/backup: "true"}}`
	const secret = `{kind: Secret, metadata: {name: backup, namespace: garden}}`
	inBucket := seedWithStore(`{url: "s3://bucket"}`)
	newGarden(t, secret).testCreate(aSeed, []testCase{
		{"a new one", inBucket, both(storedWith(confirmation), warns())},
		{"a bad retention", seedWithStore(`{url: "s3://b", retention: {daily: 7d}}`), refusedWith("such as 72h")},
		{"a bare path", seedWithStore(`{url: /mnt/backups}`), refusedWith("must begin with file:///")},
		{"a misspelt key", seedWithStore(`{url: "s3://b", retension: {}}`), refusedWith(`"retension"`)},
		{"a confirmation in advance", confirmation, storedWith(`metadata: {annotations: null}`)},
	})

	g := newGarden(t, secret)
	g.putInStorage(aSeed, inBucket)
	g.testPatch(aSeed, []testCase{
		{"another edit of an old one", `spec: {taints: [{key: a}]}`, storedWith(`metadata: {annotations: null}`)},
		{"its confirmation", confirmation, storedWith(confirmation)},
		{"another URL", seedWithStore(`{url: "s3://other"}`), storedWith(confirmation)},
	})
}

func annotated(key, value string) string {
	return fmt.Sprintf(`metadata: {annotations: {%s: %q}}`, key, value)
}

func TestOnlyAClustersAdminsMayRestoreIt(t *testing.T) {
	restore := annotated("espalier.dev/restore", `{"id":"a"}`)
	g := newGarden(t, aShoot)

	g.as("ada").patch(aShoot, restore).must(refusedWith("the right to create shoots/adminkubeconfig"))
	g.as("ada", "create shoots/adminkubeconfig").testPatch(aShoot, []testCase{
		{"a request", restore, raisesGeneration},
		{"a path as the source", annotated("espalier.dev/restore", `{"id":"a","shoot":"../b","uid":"c"}`),
			refusedWith("give both shoot and uid")},
		{"a task", annotated("espalier.dev/backup", `{"id":"a","action":"now"}`), keepsGeneration},
		{"an action of the Seed's own", annotated("espalier.dev/backup", `{"id":"a","action":"replace"}`),
			refusedWith("its action must be")},
	})
}

func TestAShootMovesOnlyWithABackupAndLeavesOnlyASeedThatIsOff(t *testing.T) {
	const (
		toOther = `spec: {seedName: other}`
		created = `status: {uid: a, seedName: local, lastOperation: {type: Create, state: Succeeded}}`
		saved   = `status: {conditions: [{type: BackupReady, status: "True"}]}`
	)
	isOff := annotated("confirmation.espalier.dev/seed-is-off", "local")
	notOff := storedWith(`metadata: {annotations: {confirmation.espalier.dev/seed-is-off: null}}`)
	heartbeat := func(status string) string {
		return `status: {conditions: [{type: GardenletReady, status: "` + status + `"}]}`
	}
	g := newGarden(t, aSeed, merged(t, aSeed, `metadata: {name: other}`), merged(t, aShoot, toLocal))
	g.via("status").patch(aShoot, created).must(accepted)

	g.via("binding").patch(aShoot, toOther).must(refusedWith("its Seed takes none"))
	g.via("status").patch(aShoot, saved).must(accepted)
	g.patch(aShoot, isOff).must(refusedWith("bind the Shoot to another first"))
	g.patch(aShoot, toOther).must(refusedWith("only through the subresource shoots/binding"))
	g.via("binding").patch(aShoot, `spec: {seedName: absent}`).must(refused("spec.seedName"))
	g.via("binding").patch(aShoot, toOther).must(raisesGeneration)

	g.via("status").patch(aSeed, heartbeat("True")).must(accepted)
	g.patch(aShoot, isOff).must(refusedWith("still counts as ready"))
	g.via("status").patch(aSeed, heartbeat("Unknown")).must(accepted)
	g.as("ada").patch(aShoot, isOff).must(refusedWith("shoots/binding"))
	g.patch(aShoot, isOff).must(accepted)
	g.via("binding").testPatch(aShoot, []testCase{
		{"going back withdraws it", toLocal, notOff},
	})
	g.patch(aShoot, confirmDeletion).must(accepted)
	g.delete(aShoot).must(refusedWith("it is moving to another Seed"))
}
