package apiserver

import "testing"

const aNamespacedProfile = `
kind: NamespacedCloudProfile
metadata: {name: own}
spec: {parent: {kind: CloudProfile, name: local}}`

func versions(list string) string { return `spec: {kubernetes: {versions: [` + list + `]}}` }

func TestACloudProfileIsValidated(t *testing.T) {
	const path = "spec.kubernetes.versions"

	newGarden(t).testPatch(localProfile, []testCase{
		{"no type", `spec: {type: null}`, refused("spec.type")},
		{"no region", `spec: {regions: null}`, refused("spec.regions")},
		{"a region twice", `spec: {regions: [{name: a}, {name: a}]}`, refused("spec.regions[1]")},
		{"no version", versions(""), refused(path)},
		{"a minor as a version", versions(`{version: "1.37"}`), refused(path + "[0].version")},
		{"a version twice", versions(`{version: 1.37.0}, {version: 1.37.0}`), refused(path + "[1]")},
		{"an unknown class", versions(`{version: 1.37.0, classification: best}`), refused(path + "[0].classification")},
		{"an unknown stage", versions(`{version: 1.37.0, lifecycle: [{classification: best}]}`),
			refused(path + "[0].lifecycle[0].classification")},
	})
}

func TestANamespacedCloudProfileIsValidated(t *testing.T) {
	g := newGarden(t)
	g.testCreate(aNamespacedProfile, []testCase{
		{"a namespaced parent", `spec: {parent: {kind: NamespacedCloudProfile}}`, refused("spec.parent.kind")},
		{"no parent", `spec: {parent: {name: null}}`, refused("spec.parent.name")},
		{"a minor as a version", versions(`{version: "1.37"}`), refused("spec.kubernetes.versions[0].version")},
	})

	g.create(aNamespacedProfile).must(accepted)
	g.patch(aNamespacedProfile, `spec: {parent: {name: other}}`).must(refused("spec.parent"))
}
