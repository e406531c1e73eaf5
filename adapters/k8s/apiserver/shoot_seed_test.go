package apiserver

import "testing"

const (
	toLocal      = `spec: {seedName: local}`
	zoneFailover = `spec: {controlPlane: {highAvailability: {failureTolerance: {type: zone}}}}`
	seedNetworks = `spec: {networks: {pods: 10.1.0.0/16, services: 10.2.0.0/16, shootDefaults: {services: 10.3.0.0/16}}}`
)

func TestAShootIsBoundToASeed(t *testing.T) {
	const seedLabel = `metadata: {labels: {name.seed.gardener.cloud/local: "true"}}`
	tainted := merged(t, aSeed, `{metadata: {name: tainted}, spec: {taints: [{key: a}]}}`)
	deleted := merged(t, aSeed, `metadata: {name: deleted}`, withFinalizer)
	g := newGarden(t, merged(t, seedWithDomain, seedNetworks), tainted, deleted)
	g.delete(deleted).must(accepted)

	g.testCreate(aShoot, []testCase{{"at its creation", toLocal, storedWith(seedLabel)}})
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
	g.patch(aShoot, `spec: {networking: {services: null}}`).must(keepsGeneration)
	g.patch(aShoot, `spec: {seedName: other}`).must(refused("spec.seedName"))
	g.via("binding").patch(aShoot, `spec: {seedName: other}`).must(refused("spec.seedName"))
}

func TestAShootAsksOnlyForWhatItsSeedHas(t *testing.T) {
	const restricted = `spec: {accessRestrictions: [{name: eu-only}]}`
	g := newGarden(t, merged(t, aSeed, `{metadata: {labels: {tier: gold}}, spec: {provider: {zones: [a, b]}}}`))
	g.patch(localProfile, `spec: {regions: [{name: local, accessRestrictions: [{name: eu-only}]}]}`).must(accepted)
	onSeed := merged(t, aShoot, toLocal)
	cases := []testCase{
		{"three zones", zoneFailover, refusedWith(`it needs a Seed with 3 zones, and Seed "local" has 2`)},
		{"an access restriction", restricted, refused("spec.accessRestrictions[0]")},
		{"its labels", `spec: {seedSelector: {matchLabels: {tier: gold}, providerTypes: [local]}}`, accepted},
		{"other labels", `spec: {seedSelector: {matchLabels: {tier: tin}}}`, refused("spec.seedSelector")},
		{"any provider", `spec: {seedSelector: {providerTypes: ["*"]}}`, accepted},
		{"another provider", `spec: {seedSelector: {providerTypes: [aws]}}`, refused("spec.seedSelector.providerTypes")},
		{"a reserved range", `spec: {networking: {services: 243.0.0.0/16}}`, refusedWith("which is reserved")},
	}
	g.testCreate(onSeed, cases)
	g.add(onSeed)
	g.testPatch(onSeed, cases)

	g.patch(aSeed, merged(t, restricted, `spec: {provider: {zones: [a, b, c]}}`)).must(accepted)
	g.patch(onSeed, merged(t, restricted, zoneFailover)).must(accepted)
	g.patch(onSeed, `spec: {seedSelector: {matchLabels: {tier: gold}}}`).must(accepted)
	g.patch(onSeed, `spec: {seedSelector: null}`).must(refused("spec.seedSelector"))

	g.patch(aSeed, `{metadata: {labels: {tier: null}}, spec: {accessRestrictions: null}}`).must(accepted)
	g.patch(onSeed, `spec: {networking: {services: 10.9.0.0/16}}`).must(accepted)
}

func TestASeedThatIsChosenByHandMustFit(t *testing.T) {
	const (
		ipv6     = `spec: {networks: {ipFamilies: [IPv6], services: "fd00:1::/112"}}`
		noRanges = `spec: {networks: {shootDefaults: null}}`
		takesIP  = `spec: {networking: {ipFamilies: [IPv6], services: "fd00:1::/112"}}`
	)
	for name, c := range map[string]struct {
		seed, profile, shoot string
		want                 expectation
	}{
		"the same IPv4 range": {seed: seedNetworks, shoot: `spec: {networking: {services: 10.2.0.0/16}}`, want: accepted},
		"the same IPv6 range": {seed: ipv6, shoot: takesIP, want: refusedWith("overlaps the Seed's spec.networks.services")},
		"a default of the other family": {seed: seedNetworks, shoot: `spec: {networking: {ipFamilies: [IPv6]}}`,
			want: storedWith(`spec: {networking: {services: null}}`)},
		"no range and no default": {seed: merged(t, seedNetworks, noRanges), want: refused("spec.networking.services")},
		"the profile's labels":    {profile: `spec: {seedSelector: {matchLabels: {a: b}}}`, want: refused("spec.seedName")},
		"the profile's providers": {profile: `spec: {seedSelector: {providerTypes: [aws]}}`, want: refused("spec.seedName")},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGarden(t, merged(t, aSeed, c.seed))
			g.patch(localProfile, c.profile).must(accepted)
			g.create(aShoot, toLocal, c.shoot).must(c.want)
		})
	}
}

func TestAFullSeedTakesNoShoot(t *testing.T) {
	g := newGarden(t, aSeed)
	g.via("status").patch(aSeed, `status: {allocatable: {shoots: "1"}}`).must(accepted)

	g.create(aShoot, toLocal).must(accepted)
	g.create(aShoot, toLocal, `metadata: {name: second}`).must(refusedWith("the Seed has its limit of 1 Shoots"))
}

func TestOnlyTheDefaultSchedulersChoiceIsSparedTheRulesThatItDoesNotKnow(t *testing.T) {
	demanding := merged(t, aShoot, zoneFailover)
	ofOwnScheduler := merged(t, aShoot, zoneFailover, `{metadata: {name: own}, spec: {schedulerName: own}}`)
	g := newGarden(t, seedWithDomain, demanding, ofOwnScheduler).via("binding")

	g.patch(demanding, toLocal).must(accepted)
	g.patch(ofOwnScheduler, toLocal).must(refusedWith("it needs a Seed with 3 zones"))
	g.via("").patch(demanding, `spec: {hibernation: {enabled: true}}`).must(accepted)
}

func TestAScheduledShootDoesWithoutADefaultThatWouldMakeItInvalid(t *testing.T) {
	const defaults = `spec: {networks: {shootDefaults: {pods: 10.4.0.0/14, services: 10.3.0.0/16}}}`
	withNodesThere := merged(t, aShoot, `
spec:
  networking: {type: calico, nodes: 10.3.0.0/24}
  provider: {workers: [{name: a, minimum: 1, maximum: 1, machine: {type: local}}]}`)
	g := newGarden(t, merged(t, aSeed, defaults))
	g.create(withNodesThere, toLocal).must(refusedWith("overlaps"))

	g.add(withNodesThere)
	g.via("binding").patch(aShoot, toLocal).must(storedWith(`spec: {networking: {pods: 10.4.0.0/14, services: null}}`))
}
