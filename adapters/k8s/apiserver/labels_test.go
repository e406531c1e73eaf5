package apiserver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const automaticExtensions = `
kind: ControllerRegistration
metadata: {name: automatic}
spec:
  resources:
  - {kind: Extension, type: audit, autoEnable: [shoot, seed], workerlessSupported: true}
  - {kind: Extension, type: scanner, autoEnable: [shoot]}
  - {kind: Extension, type: optional, workerlessSupported: true}`

// hasExtensionLabels expects these and no others, each without ".extensions.gardener.cloud".
func hasExtensionLabels(want ...string) expectation {
	return func(r response) {
		r.t.Helper()
		accepted(r)
		var got []string
		for key := range r.object["metadata"].(document)["labels"].(document) {
			if kind, typeName, found := strings.Cut(key, ".extensions.gardener.cloud/"); found {
				got = append(got, kind+"/"+typeName)
			}
		}
		assert.ElementsMatch(r.t, want, got)
	}
}

func TestAShootIsLabelledWithTheExtensionsThatItUses(t *testing.T) {
	const workers = `
spec:
  networking: {type: calico}
  provider:
    workers: [{name: a, minimum: 1, maximum: 1, machine: {type: local, image: {name: local}}}]`
	const dns = `spec: {dns: {domain: a.example, providers: [{primary: true, type: `
	cases := []testCase{
		{"no workers", `{}`, hasExtensionLabels("provider/local", "extensions/audit")},
		{"choices", `spec: {extensions: [{type: audit, disabled: true}, {type: optional}]}`,
			hasExtensionLabels("provider/local", "extensions/optional")},
		{"a DNS provider", dns + `route53}]}}`,
			hasExtensionLabels("provider/local", "extensions/audit", "dnsrecord/route53")},
		{"unmanaged DNS", dns + `unmanaged}]}}`, hasExtensionLabels("provider/local", "extensions/audit")},
		{"the caller's own", `metadata: {labels: {
			provider.extensions.gardener.cloud/local: null, provider.extensions.gardener.cloud/aws: "true"}}`,
			hasExtensionLabels("provider/local", "extensions/audit")},
	}
	g := newGarden(t, automaticExtensions)
	g.testCreate(aShoot, append(cases, testCase{"workers", workers, hasExtensionLabels(
		"provider/local", "networking/calico", "operatingsystemconfig/local", "extensions/audit", "extensions/scanner")}))

	g.add(aShoot)
	g.testPatch(aShoot, cases)
}

func TestALabelThatAShootGainsLaterKeepsItsGeneration(t *testing.T) {
	g := newGarden(t, aShoot, automaticExtensions)
	g.patch(aShoot, confirmDeletion).must(hasExtensionLabels("provider/local", "extensions/audit"), keepsGeneration)
}

func TestASeedIsLabelled(t *testing.T) {
	newGarden(t, automaticExtensions).testCreate(aSeed, []testCase{
		{"with its name and place", `metadata: {labels: {name.seed.gardener.cloud/other: "true"}}`, storedWith(`
metadata:
  labels:
    name.seed.gardener.cloud/local: "true"
    name.seed.gardener.cloud/other: null
    seed.gardener.cloud/provider: local
    seed.gardener.cloud/region: local`)},
		{"not with a region that makes no label", `spec: {provider: {region: North Europe}}`,
			storedWith(`metadata: {labels: {seed.gardener.cloud/region: null}}`)},
		{"with its extensions", `spec: {backup: {provider: aws, region: a, credentialsRef: ` + seedSecret + `}}`,
			hasExtensionLabels("provider/local", "provider/aws", "extensions/audit")},
	})
}
