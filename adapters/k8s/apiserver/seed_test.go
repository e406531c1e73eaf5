package apiserver

import "testing"

const aSeed = `{kind: Seed, metadata: {name: local}, spec: {provider: {type: local, region: local}}}`

func TestASeedIsLabelledAndValidated(t *testing.T) {
	newGarden(t).testCreate(aSeed, []testCase{
		{"its name as a label", `{}`, storedWith(`metadata: {labels: {name.seed.gardener.cloud/local: "true"}}`)},
		{"a name with a dot", `metadata: {name: a.b}`, refused("metadata.name")},
		{"no provider", `spec: {provider: null}`, refused("spec.provider.type", "spec.provider.region")},
		{"an address as a range", `spec: {networks: {pods: 10.0.0.1/16}}`, refused("spec.networks.pods")},
		{"a default in its own range", `spec: {networks: {pods: 10.0.0.0/8, shootDefaults: {pods: 10.1.0.0/16}}}`,
			refused("spec.networks.shootDefaults.pods")},
	})
}

func TestASeedWithShootsCannotBeDeleted(t *testing.T) {
	g := newGarden(t, aSeed, merged(t, aShoot, `spec: {seedName: local}`, confirmDeletion))
	g.delete(aSeed).must(refusedWith("it hosts Shoots (1, such as garden-dev/demo)"))

	g.delete(aShoot).must(accepted)
	g.delete(aSeed).must(accepted)
}
