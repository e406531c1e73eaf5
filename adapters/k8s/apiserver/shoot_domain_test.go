package apiserver

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const seedWithDomain = `
kind: Seed
metadata: {name: local}
spec:
  provider: {type: local, region: local}
  dns: {defaults: [{type: local, domain: example.com, credentialsRef: ` + seedSecret + `}]}`

func withDomain(domain string) string { return `spec: {dns: {domain: ` + domain + `}}` }

// withDNSProvider takes further fields of the provider.
func withDNSProvider(more string) string {
	const provider = `type: a, credentialsRef: {apiVersion: v1, kind: Secret, name: cloud}, `
	return `spec: {dns: {providers: [{` + provider + more + `}]}}`
}

func TestNoTwoShootsShareADomain(t *testing.T) {
	g := newGarden(t, merged(t, aShoot, `metadata: {name: first}`, withDomain("a.example.org")))
	cases := []testCase{
		{"the same", withDomain("a.example.org"), refused("spec.dns.domain")},
		{"one below", withDomain("b.a.example.org"), refused("spec.dns.domain")},
		{"one above", withDomain("example.org"), refused("spec.dns.domain")},
		{"one that only ends alike", withDomain("ba.example.org"), accepted},
	}
	g.testCreate(aShoot, cases)

	g.add(aShoot)
	g.testPatch(aShoot, cases)
}

func TestAShootHasOnlyItsOwnNameInADefaultDomain(t *testing.T) {
	onSeed := merged(t, aShoot, `spec: {seedName: local}`)
	own := withDomain("demo.dev.example.com")
	g := newGarden(t, seedWithDomain)
	g.testCreate(onSeed, []testCase{
		{"by default", `{}`, storedWith(own)},
		{"by its own choice", own, accepted},
		{"another's name", withDomain("demo.prod.example.com"), refusedWith("may have only demo.dev.example.com")},
		{"with a further provider", withDNSProvider(""),
			storedWith(`spec: {dns: {domain: demo.dev.example.com, providers: [{primary: false}]}}`)},
		{"with a primary provider", merged(t, own, withDNSProvider("primary: true")),
			refused("spec.dns.providers[0].primary")},
		{"unmanaged", `spec: {dns: {providers: [{type: unmanaged}]}}`, storedWith(withDomain("null"))},
		{"a generated name", `metadata: {name: null, generateName: ci-}`, func(r response) {
			accepted(r)
			name := r.object["metadata"].(document)["name"].(string)
			assert.Regexp(r.t, "^ci-.{5}$", name)
			r.must(storedWith(withDomain(name + ".dev.example.com")))
		}},
	})

	g.add(onSeed)
	g.patch(onSeed, `spec: {dns: null}`).must(storedWith(own), keepsGeneration)
	g.patch(onSeed, `spec: {dns: {providers: [{type: a}]}}`).must(refused("spec.dns.providers[0].credentialsRef"))
	g.patch(onSeed, withDNSProvider("primary: true")).must(refused("spec.dns.providers[0].primary"))
}

func TestAShootKeepsItsLackOfADomainWhenItsSeedGainsOne(t *testing.T) {
	g := newGarden(t, aSeed, merged(t, aShoot, `spec: {seedName: local}`))
	g.patch(aSeed, seedWithDomain).must(accepted)

	g.patch(aShoot, confirmDeletion).must(storedWith(`spec: {dns: null}`), keepsGeneration)
}

func TestTheFirstProviderOfAShootsOwnDomainIsPrimary(t *testing.T) {
	isPrimary := storedWith(`spec: {dns: {providers: [{primary: true}]}}`)
	g := newGarden(t, seedWithDomain, merged(t, aShoot, withDomain("example.org"), withDNSProvider("")))

	g.via("binding").patch(aShoot, `spec: {seedName: local}`).must(isPrimary)
	g.patch(aShoot, withDNSProvider("")).must(isPrimary, keepsGeneration)
}

func TestAShootWithAnUnmarkedProviderIsScheduledIntoADefaultDomain(t *testing.T) {
	g := newGarden(t, seedWithDomain, merged(t, aShoot, withDNSProvider("")))

	g.via("binding").patch(aShoot, `spec: {seedName: local}`).must(
		storedWith(`spec: {dns: {domain: demo.dev.example.com, providers: [{primary: false}]}}`))
}

func TestAProviderThatCannotBePrimaryCanStillBeEdited(t *testing.T) {
	const bySecretName = `spec: {kubernetes: {version: 1.34.0}, dns: {providers: [{type: a, secretName: cloud}]}}`
	g := newGarden(t, aSeed, merged(t, aShoot, bySecretName))
	g.via("binding").patch(aShoot, `spec: {seedName: local}`).must(accepted)

	g.patch(aShoot, withDNSProvider("")).must(accepted)
}

func TestAShootWithoutASeedCannotTakeAnothersNameInADefaultDomain(t *testing.T) {
	newGarden(t, seedWithDomain).testCreate(aShoot, []testCase{
		{"its own", withDomain("demo.dev.example.com"), accepted},
		{"another's", withDomain("shop.prod.example.com"), refusedWith("may have only demo.dev.example.com")},
	})
}
