package apiserver

import "testing"

const (
	aNamespacedProfile = `
kind: NamespacedCloudProfile
metadata: {name: own}
spec: {parent: {kind: CloudProfile, name: local}}`

	childOfSky = `
kind: NamespacedCloudProfile
metadata: {name: own}
spec: {parent: {kind: CloudProfile, name: sky}}`

	// onOwnProfile is a patch for a Shoot.
	onOwnProfile = `spec: {cloudProfile: {kind: NamespacedCloudProfile, name: own}}`

	describedInFull = `cri: [{name: containerd}], architectures: [amd64]`
	ownImage        = `spec: {machineImages: [{name: gnu, updateStrategy: major, versions: [{version: 1.0.0, ` +
		describedInFull + `}]}]}`
)

func TestANamespacedCloudProfileIsValidatedAgainstItsParent(t *testing.T) {
	const kubernetes, image = "spec.kubernetes.versions[0]", "spec.machineImages[0]"
	g := newGarden(t, aProfile)
	g.putInStorage(aProfile, `metadata: {name: leaving}`, terminating)

	g.testCreate(childOfSky, []testCase{
		{"a namespaced parent", `spec: {parent: {kind: NamespacedCloudProfile}}`, refused("spec.parent.kind")},
		{"no parent", `spec: {parent: {name: null}}`, refused("spec.parent.name")},
		{"an absent parent", `spec: {parent: {name: absent}}`, refused("spec.parent.name")},
		{"a parent that is being deleted", `spec: {parent: {name: leaving}}`, refusedWith("is being deleted")},

		{"a date for a version", versions(`{version: 1.36.0, ` + inTheFuture + `}`), accepted},
		{"a minor as a version", versions(`{version: "1.37"}`), refused(kubernetes + ".version")},
		{"a version of its own", versions(`{version: 1.30.0, ` + inTheFuture + `}`), refused(kubernetes + ".version")},
		{"a version without a date", versions(`{version: 1.36.0}`), refused(kubernetes + ".expirationDate")},
		{"a classification", versions(`{version: 1.36.0, classification: supported, ` + inTheFuture + `}`),
			refused(kubernetes + ".classification")},
		{"a date for the newest version", versions(`{version: 1.37.0, ` + inTheFuture + `}`), refused(kubernetes)},

		{"a date for an image version", tuxVersions(`{version: 1.0.0, ` + inTheFuture + `}`), accepted},
		{"an image version without a date", tuxVersions(`{version: 1.0.0}`), refused(image + ".versions[0].expirationDate")},
		{"more than a date", tuxVersions(`{version: 1.0.0, ` + inTheFuture + `, ` + describedInFull + `}`),
			refused(image+".versions[0].cri", image+".versions[0].architectures")},
		{"an image version of its own", tuxVersions(`{version: 3.0.0, cri: [{name: containerd}]}`), accepted},
		{"an incomplete image version", tuxVersions(`{version: 3.0.0}`), refused(image + ".versions[0].cri")},
		{"an image of its own", ownImage, accepted},
		{"an incomplete image", `spec: {machineImages: [{name: gnu, versions: [{version: 1.0.0}]}]}`,
			refused(image+".updateStrategy", image+".versions[0].cri", image+".versions[0].architectures")},
		{"an image that adds nothing", tuxVersions(""), storedWith(`spec: {machineImages: null}`)},

		{"a bad machine type", smallMachine(`cpu: -1`), refused("spec.machineTypes[0].cpu")},
		{"no nodes allowed", nodeLimit(0), refused("spec.limits.maxNodesTotal")},
	})

	newGarden(t, merged(t, aProfile, withCapabilities)).testCreate(childOfSky, []testCase{
		{"architectures under a parent with capabilities", ownImage, accepted},
		{"a capability that the parent lacks", smallMachine(`capabilities: {gpu: [a]}`),
			refused("spec.machineTypes[0].capabilities")},
	})
}

func TestAnUpdateOfANamespacedCloudProfileIsValidated(t *testing.T) {
	own := `{version: 3.0.0, ` + describedInFull
	child := merged(t, childOfSky, versions(`{version: 1.36.0, `+inTheFuture+`}`), tuxVersions(own+`}`))
	g := newGarden(t, aProfile, child)
	g.patch(aProfile, tuxVersions(`{version: 1.0.0}, {version: 3.0.0}`)).must(accepted)

	g.testPatch(childOfSky, []testCase{
		{"another parent", `spec: {parent: {name: local}}`, refused("spec.parent")},
		{"a date in the past", versions(`{version: 1.36.0, ` + inThePast + `}`), refused("spec.kubernetes.versions[0]")},
		{"a date for a version that the parent has taken over", tuxVersions(own + `, ` + inTheFuture + `}`), accepted},
		{"another change of that version", tuxVersions(own + `, classification: preview}`),
			refused("spec.machineImages[0].versions[0].classification")},
	})
}

func TestOnlyThoseWithTheVerbsOverrideVersionsAndTheProviderConfig(t *testing.T) {
	for path, c := range map[string]struct{ verb, patch string }{
		"spec.kubernetes":     {"modify-spec-kubernetes", versions(`{version: 1.36.0, ` + inTheFuture + `}`)},
		"spec.machineImages":  {"modify-spec-machineimages", ownImage},
		"spec.providerConfig": {"modify-spec-providerconfig", `spec: {providerConfig: {a: b}}`},
	} {
		t.Run(c.verb, func(t *testing.T) {
			g := newGarden(t, aProfile)
			member, operator := g.as("member"), g.as("operator", c.verb+" namespacedcloudprofiles")

			member.create(childOfSky, c.patch).must(refused(path), refusedWith(c.verb))
			member.create(childOfSky, smallMachine(`cpu: 2`)).must(accepted)
			member.patch(childOfSky, c.patch).must(refused(path))
			operator.patch(childOfSky, c.patch).must(accepted)
			member.patch(childOfSky, nodeLimit(5)).must(accepted)
			member.patch(childOfSky, `spec: {kubernetes: null, machineImages: null, providerConfig: null}`).must(refused(path))
		})
	}
}

func TestAStoredNamespacedCloudProfileIsJudgedOnlyOnWhatChanges(t *testing.T) {
	const unknownVersion = `{version: 1.30.0, classification: supported}`
	const images = `spec: {machineImages: [{name: tux, versions: [{version: 1.0.0}, {version: 3.0.0}]}, {name: gnu}]}`
	const status = `status: {observedGeneration: 1, cloudProfileSpec: {type: local}}`
	for _, parent := range []string{"sky", "absent"} {
		t.Run("parent "+parent, func(t *testing.T) {
			g := newGarden(t, aProfile)
			g.putInStorage(childOfSky, `spec: {parent: {name: `+parent+`}}`, versions(unknownVersion), images)

			g.as("member").testPatch(childOfSky, []testCase{
				{"a finalizer", withFinalizer, keepsGeneration},
				{"a machine type", smallMachine(`cpu: 2`), raisesGeneration},
				{"the status on the main resource", status, storedWith(`status: {observedGeneration: null}`)},
			})
			g.patch(childOfSky, versions(`{version: 1.36.0, `+inTheFuture+`}, `+unknownVersion)).must(accepted)
			g.as("controller").via("status").patch(childOfSky, status).must(storedWith(status), keepsGeneration)
		})
	}
}

func TestWhatAShootUsesStaysInItsNamespacedCloudProfile(t *testing.T) {
	parent := merged(t, aProfile, tuxVersions(`{version: 2.0.0}`),
		versions(`{version: 1.37.0}, {version: 1.36.0}, {version: 1.35.0, `+inThePast+`}`))
	const v135, v136 = `{version: 1.35.0, ` + inTheFuture + `}`, `{version: 1.36.0, ` + inTheFuture + `}`
	child := merged(t, childOfSky, versions(v135+`, `+v136), nodeLimit(5),
		tuxVersions(`{version: 1.0.0, `+describedInFull+`}`))
	g := newGarden(t, parent, child)
	g.testPatch(childOfSky, []testCase{
		{"everything, without a Shoot", `spec: {kubernetes: null, machineImages: null}`, accepted},
	})

	g.putInStorage(shootOnSky, onOwnProfile)
	g.testPatch(childOfSky, []testCase{
		{"the extension of an expired version", versions(v136), refusedWith("Kubernetes 1.35.0 cannot fall back")},
		{"a date for a version that the parent still offers", versions(v135), accepted},
		{"its version becomes unavailable",
			versions(v135 + `, {version: 1.36.0, lifecycle: [{classification: preview, startTime: "2099-01-01T00:00:00Z"}]}`),
			refusedWith("Kubernetes 1.36.0 cannot become unavailable")},
		{"its image version", `spec: {machineImages: null}`, refused("spec.machineImages")},
		{"a limit below its minimum", nodeLimit(2), refused("spec.limits.maxNodesTotal")},
		{"a limit at its minimum", nodeLimit(3), accepted},
	})
	g.testPatch(aProfile, []testCase{{"a limit in the parent, which it overrides", nodeLimit(2), accepted}})
}

func TestWhatANamespacedCloudProfileBuildsOnStaysInItsParent(t *testing.T) {
	const gnu, tux = `{name: gnu, versions: [{version: 1.0.0}]}`, `{name: tux, versions: [{version: 1.0.0}]}`
	listed := refusedWith("while it is listed in NamespacedCloudProfile garden-dev/own")
	overrides := merged(t, childOfSky,
		versions(`{version: 1.36.0, `+inTheFuture+`}`), tuxVersions(`{version: 1.0.0, `+inTheFuture+`}`))

	newGarden(t, aProfile, overrides).testPatch(aProfile, []testCase{
		{"a version that it overrides", versions(`{version: 1.37.0}`), listed},
		{"an image version that it overrides", tuxVersions(`{version: 2.0.0}`), listed},
		{"another image version", tuxVersions(`{version: 1.0.0}`), accepted},
	})
	newGarden(t, aProfile, merged(t, childOfSky, ownImage)).testPatch(aProfile, []testCase{
		{"adding an image that it has", `spec: {machineImages: [` + tux + `, ` + gnu + `]}`, listed},
	})
	addsVersion := merged(t, childOfSky, tuxVersions(`{version: 3.0.0, `+describedInFull+`}`))
	newGarden(t, aProfile, addsVersion).testPatch(aProfile, []testCase{
		{"an image that it adds a version to", `spec: {machineImages: [` + gnu + `]}`, listed},
	})

	g := newGarden(t, merged(t, aProfile, withCapabilities), childOfSky)
	const giveUp = `spec: {machineCapabilities: null}`
	g.patch(childOfSky, smallMachine(`capabilities: {architecture: [arm64]}`)).must(accepted)
	g.testPatch(aProfile, []testCase{{"capabilities, of which it uses only architectures", giveUp, accepted}})
	g.patch(childOfSky, smallMachine(`capabilities: {boot: [bios]}`)).must(accepted)
	g.testPatch(aProfile, []testCase{{"a capability that it uses", giveUp, listed}})
}

func TestProfilesAreLabelledWithTheirProvider(t *testing.T) {
	const prefix = "provider.extensions.gardener.cloud/"
	const forged = `metadata: {labels: {` + prefix + `aws: "true"}}`
	labelled := storedWith(`metadata: {labels: {` + prefix + `local: "true", ` + prefix + `aws: null}}`)
	g := newGarden(t)

	g.create(aProfile, forged).must(labelled)
	g.create(childOfSky, forged).must(labelled)
}
