package apiserver

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	inThePast   = `expirationDate: "2020-01-01T00:00:00Z"`
	inTheFuture = `expirationDate: "2099-01-01T00:00:00Z"`

	aProfile = `
kind: CloudProfile
metadata: {name: sky}
spec:
  type: local
  regions: [{name: local}]
  kubernetes: {versions: [{version: 1.37.0}, {version: 1.36.0}, {version: 1.35.0}]}
  machineTypes: [{name: small, cpu: 1, gpu: 0, memory: 8Gi}]
  machineImages: [{name: tux, versions: [{version: 1.0.0}, {version: 2.0.0}]}]`

	// withCapabilities is a patch for aProfile.
	withCapabilities = `
spec:
  machineCapabilities: [{name: architecture, values: [amd64, arm64]}, {name: boot, values: [uefi, bios]}]
  machineTypes: [{name: small, capabilities: {architecture: [arm64]}}]
  machineImages:
  - {name: tux, versions: [{version: 1.0.0, capabilityFlavors: [{architecture: [arm64]}, {architecture: [amd64]}]}]}`

	// shootOnSky uses Kubernetes 1.36.0, in its pool 1.35.0 and tux 1.0.0, and at least three nodes.
	shootOnSky = `
kind: Shoot
metadata: {name: demo}
spec:
  cloudProfile: {kind: CloudProfile, name: sky}
  kubernetes: {version: 1.36.0}
  provider:
    workers:
    - {name: a, minimum: 3, maximum: 9, kubernetes: {version: 1.35.0}, machine: {image: {name: tux, version: 1.0.0}}}`

	terminating = `metadata: {deletionTimestamp: "2020-01-01T00:00:00Z", finalizers: [gardener]}`
)

func versions(list string) string { return `spec: {kubernetes: {versions: [` + list + `]}}` }

func tuxVersions(list string) string {
	return `spec: {machineImages: [{name: tux, versions: [` + list + `]}]}`
}

func smallMachine(fields string) string {
	return `spec: {machineTypes: [{name: small, ` + fields + `}]}`
}

func nodeLimit(nodes int) string { return fmt.Sprintf(`spec: {limits: {maxNodesTotal: %d}}`, nodes) }

// putInStorage stores an object without judging it, as an earlier release may have.
func (g testGarden) putInStorage(manifest string, patches ...string) {
	g.t.Helper()
	r := g.newRequest(merged(g.t, manifest, patches...))
	o := r.decode(r.manifest).(apiObject)
	o.SetGeneration(1)
	store := g.stores.byType[reflect.TypeOf(o)].store
	key, err := store.KeyFunc(r.ctx, r.name)
	require.NoError(g.t, err)
	require.NoError(g.t, store.Storage.Create(r.ctx, key, o, r.kind.blank(), 0, false))
}

func TestACloudProfilesVersionsAreValidated(t *testing.T) {
	const path = "spec.kubernetes.versions"
	lifecycle := func(stages string) string {
		return versions(`{version: 1.37.0}, {version: 1.36.0, lifecycle: [` + stages + `]}`)
	}
	const in2030, in2031 = `startTime: "2030-01-01T00:00:00Z"`, `startTime: "2031-01-01T00:00:00Z"`

	newGarden(t).testCreate(aProfile, []testCase{
		{"none", versions(""), refused(path)},
		{"a minor", versions(`{version: "1.37"}`), refused(path + "[0].version")},
		{"a release candidate", versions(`{version: 1.37.0-rc.1}`), refused(path + "[0].version")},
		{"one twice", versions(`{version: 1.37.0}, {version: 1.37.0}`), refused(path + "[1]")},
		{"an unknown class", versions(`{version: 1.37.0, classification: best}`), refused(path + "[0].classification")},
		{"the newest expires", versions(`{version: 1.9.0}, {version: 1.37.0, ` + inTheFuture + `}`), refused(path + "[1]")},
		{"one has expired", versions(`{version: 1.37.0, ` + inThePast + `}, {version: 1.36.0}`),
			storedWith(versions(`{version: 1.37.0}, {version: 1.36.0}`))},
		{"all have expired", versions(`{version: 1.37.0, ` + inThePast + `}`), refused(path)},
		{"two of a minor are supported",
			versions(`{version: 1.37.0, classification: supported}, {version: 1.37.1, classification: supported}`),
			refused(path+"[0].classification", path+"[1].classification")},

		{"a lifecycle", lifecycle(`{classification: preview}, {classification: expired, ` + in2030 + `}`), accepted},
		{"an unknown stage", lifecycle(`{classification: best}`), refused(path + "[1].lifecycle[0].classification")},
		{"stages out of order", lifecycle(`{classification: supported}, {classification: preview, ` + in2030 + `}`),
			refused(path + "[1].lifecycle[1].classification")},
		{"a later stage without a start", lifecycle(`{classification: preview}, {classification: supported}`),
			refused(path + "[1].lifecycle[1].startTime")},
		{"starts out of order",
			lifecycle(`{classification: preview, ` + in2031 + `}, {classification: supported, ` + in2030 + `}`),
			refused(path + "[1].lifecycle[1].startTime")},
		{"a lifecycle and a classification",
			versions(`{version: 1.37.0, classification: preview, lifecycle: [{classification: preview}]}`),
			refused(path + "[0].lifecycle")},
	})
}

func TestACloudProfileIsValidated(t *testing.T) {
	const image, machine = "spec.machineImages[0].versions[0].", "spec.machineTypes[0]."
	tux := func(fields string) string { return tuxVersions(`{version: 1.0.0, ` + fields + `}`) }
	const bastion = `spec: {bastion: {machineType: {name: small}, machineImage: {name: tux}}}`

	newGarden(t).testCreate(aProfile, []testCase{
		{"no type", `spec: {type: null}`, refused("spec.type")},
		{"a type that no label can have", `spec: {type: a b}`, refused("spec.type")},
		{"no region", `spec: {regions: null}`, refused("spec.regions")},
		{"a region twice", `spec: {regions: [{name: a}, {name: a}]}`, refused("spec.regions[1]")},
		{"a zone twice", `spec: {regions: [{name: a, zones: [{name: z}, {name: z}]}]}`, refused("spec.regions[0].zones[1]")},
		{"no nodes allowed", nodeLimit(0), refused("spec.limits.maxNodesTotal")},
		{"a CA bundle that is none", `spec: {caBundle: text}`, refused("spec.caBundle")},

		{"no image", `spec: {machineImages: null}`, refused("spec.machineImages")},
		{"an image without versions", tuxVersions(""), refused("spec.machineImages[0].versions")},
		{"an image version that is none", tuxVersions(`{version: latest}`), refused(image + "version")},
		{"Docker", tux(`cri: [{name: docker}]`), refused(image + "cri[0].name")},
		{"an unknown architecture", tux(`architectures: [riscv]`), refused(image + "architectures[0]")},
		{"a malformed constraint", tux(`kubeletVersionConstraint: new`), refused(image + "kubeletVersionConstraint")},
		{"flavors without definitions", tux(`capabilityFlavors: [{boot: [uefi]}]`), refused(image + "capabilityFlavors")},

		{"no machine type", `spec: {machineTypes: null}`, refused("spec.machineTypes")},
		{"negative memory", smallMachine(`memory: -1`), refused(machine + "memory")},
		{"storage without a size", smallMachine(`storage: {class: a}`), refused(machine + "storage.size")},
		{"storage with two sizes", smallMachine(`storage: {size: 1, minSize: 1}`), refused(machine + "storage.minSize")},
		{"a volume type of OpenStack", `spec: {volumeTypes: [{name: __DEFAULT__, class: standard}]}`, accepted},
		{"a volume type without a class", `spec: {volumeTypes: [{name: a}]}`, refused("spec.volumeTypes[0].class")},

		{"a bastion", merged(t, bastion, tux(`classification: supported`)), accepted},
		{"a bastion without a supported image", bastion, refused("spec.bastion.machineImage.name")},
		{"a bastion whose image does not fit", merged(t, bastion, tux(`classification: supported, architectures: [arm64]`)),
			refused("spec.bastion.machineImage.name")},
	})
}

func TestCapabilitiesMustBeDefinedAndGiveTheArchitectures(t *testing.T) {
	const image, machine = "spec.machineImages[0].versions[0].", "spec.machineTypes[0]."
	flavors := func(list string) string { return tuxVersions(`{version: 1.0.0, capabilityFlavors: [` + list + `]}`) }

	newGarden(t).testCreate(merged(t, aProfile, withCapabilities), []testCase{
		{"of an image", `{}`, storedWith(tuxVersions(`{architectures: [amd64, arm64]}`))},
		{"of a machine type", `{}`, storedWith(smallMachine(`architecture: arm64`))},
		{"a machine type with only an architecture", smallMachine(`architecture: arm64`),
			storedWith(smallMachine(`capabilities: {architecture: [arm64]}`))},
		{"no flavor", flavors(""), refused(image + "capabilityFlavors")},
		{"a flavor without an architecture", flavors(`{boot: [uefi]}`), refused(image + "capabilityFlavors[0].architecture")},
		{"a flavor with two", flavors(`{architecture: [amd64, arm64]}`),
			refused(image + "capabilityFlavors[0].architecture")},
		{"an undefined capability", flavors(`{architecture: [amd64], gpu: [a]}`), refused(image + "capabilityFlavors[0]")},
		{"an undefined value", smallMachine(`capabilities: {boot: [net]}`), refused(machine + "capabilities.boot[0]")},
		{"a machine type that contradicts itself",
			smallMachine(`architecture: amd64, capabilities: {architecture: [arm64]}`), refused(machine + "architecture")},
		{"an image that contradicts itself",
			tuxVersions(`{version: 1.0.0, architectures: [arm64], capabilityFlavors: [{architecture: [amd64]}]}`),
			refused(image + "architectures[0]")},
		{"no definition of architectures", `spec: {machineCapabilities: [{name: boot, values: [uefi]}]}`,
			refusedWith(`define the capability "architecture"`)},
	})
}

func TestACloudProfileCanSwitchToCapabilitiesAndBack(t *testing.T) {
	g := newGarden(t, aProfile)
	flavors := func(list string) string {
		return tuxVersions(`{architectures: [amd64], capabilityFlavors: ` + list + `}, {version: 2.0.0}`)
	}

	g.patch(aProfile, `spec: {machineCapabilities: [{name: architecture, values: [amd64, arm64]}]}`).must(
		storedWith(flavors(`[{architecture: [amd64]}]`)), storedWith(smallMachine(`capabilities: {architecture: [amd64]}`)))
	g.patch(aProfile, smallMachine(`architecture: arm64`)).must(
		storedWith(smallMachine(`capabilities: {architecture: [arm64]}`)))
	g.patch(aProfile, `spec: {machineCapabilities: null}`).must(
		storedWith(flavors(`null`)), storedWith(smallMachine(`capabilities: null`)))
}

func TestAnUpdateOfACloudProfileIsValidated(t *testing.T) {
	const path = "spec.kubernetes.versions"
	second := func(fields string) string { return versions(`{version: 1.37.0}, {version: 1.36.0, ` + fields + `}`) }

	newGarden(t, merged(t, aProfile, nodeLimit(10))).testPatch(aProfile, []testCase{
		{"a higher limit", nodeLimit(11), accepted},
		{"no limit", `spec: {limits: null}`, accepted},
		{"a lower limit", nodeLimit(9), refused("spec.limits.maxNodesTotal")},
		{"a version expires", second(inThePast), accepted},
		{"the newest version expires", versions(`{version: 1.37.0, ` + inThePast + `}`), refused(path + "[0]")},
		{"a version is classified as expired", second(`classification: expired`), refused(path + "[1].classification")},
		{"a version becomes unavailable",
			second(`lifecycle: [{classification: supported, startTime: "2099-01-01T00:00:00Z"}]`), refused(path + "[1]")},
	})
}

func TestAStoredCloudProfileIsJudgedOnlyOnWhatChanges(t *testing.T) {
	g := newGarden(t)
	g.putInStorage(aProfile, `spec: {type: a b, machineTypes: null, machineImages: null}`,
		versions(`{version: 1.37.0, `+inTheFuture+`}`))
	g.testPatch(aProfile, []testCase{
		{"a finalizer", withFinalizer, keepsGeneration},
		{"an older version", versions(`{version: 1.36.0}, {version: 1.37.0, ` + inTheFuture + `}`), accepted},
		{"a region", `spec: {regions: [{name: a}]}`, accepted},
		{"a bad machine type", smallMachine(`cpu: -1`), refused("spec.machineTypes[0].cpu")},
	})

	g = newGarden(t)
	g.putInStorage(aProfile, withCapabilities, smallMachine(`capabilities: {architecture: [riscv]}`))
	g.testPatch(aProfile, []testCase{
		{"a finalizer on one without architecture fields", withFinalizer, keepsGeneration},
		{"a region on one with an unknown architecture", `spec: {regions: [{name: a}]}`, accepted},
	})
}

func TestWhatAShootUsesStaysInItsCloudProfile(t *testing.T) {
	for name, patch := range map[string]string{"directly": `{}`, "through a NamespacedCloudProfile": onOwnProfile} {
		t.Run(name, func(t *testing.T) {
			g := newGarden(t, aProfile, childOfSky)
			g.putInStorage(shootOnSky, patch)

			g.testPatch(aProfile, []testCase{
				{"its version", versions(`{version: 1.37.0}, {version: 1.35.0}`),
					refusedWith("Kubernetes 1.36.0 cannot be removed while it is used by Shoot garden-dev/demo")},
				{"its pool's version", versions(`{version: 1.37.0}, {version: 1.36.0}`), refused("spec.kubernetes.versions")},
				{"another version", versions(`{version: 1.36.0}, {version: 1.35.0}`), accepted},
				{"its version expires", versions(`{version: 1.37.0}, {version: 1.36.0, ` + inThePast + `}, {version: 1.35.0}`),
					accepted},
				{"its image version", tuxVersions(`{version: 2.0.0}`), refused("spec.machineImages")},
				{"its image", `spec: {machineImages: [{name: gnu, versions: [{version: 1.0.0}]}]}`, refused("spec.machineImages")},
				{"another image version", tuxVersions(`{version: 1.0.0}`), accepted},
				{"a limit below its minimum", nodeLimit(2), refused("spec.limits.maxNodesTotal")},
				{"a limit at its minimum", nodeLimit(3), accepted},
			})
		})
	}
}

func TestOnlyTheShootsThatNeedAVersionKeepIt(t *testing.T) {
	onlyNewest := versions(`{version: 1.37.0}`)
	for name, c := range map[string]struct {
		profile, child, shoot string
		want                  expectation
	}{
		"a Shoot that is being deleted": {shoot: terminating, want: accepted},
		"a Shoot on another profile":    {shoot: `spec: {cloudProfile: {name: local}}`, want: accepted},
		"a namesake in another Project": {child: `metadata: {namespace: other}`, shoot: onOwnProfile, want: accepted},
		"a Shoot with cloudProfileName": {
			shoot: `spec: {cloudProfile: null, cloudProfileName: sky}`, want: refusedWith("garden-dev/demo"),
		},
		"a profile that is being deleted": {profile: terminating, want: refusedWith("garden-dev/demo")},
		"a child that is being deleted":   {child: terminating, shoot: onOwnProfile, want: refusedWith("garden-dev/demo")},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGarden(t)
			g.putInStorage(aProfile, c.profile)
			g.putInStorage(childOfSky, c.child)
			g.putInStorage(shootOnSky, c.shoot)
			g.patch(aProfile, onlyNewest).must(c.want)
		})
	}
}

func TestARefusalNamesTenShootsAndCountsTheRest(t *testing.T) {
	g := newGarden(t, aProfile)
	for i := range 12 {
		g.putInStorage(shootOnSky, fmt.Sprintf(`metadata: {name: s%02d}`, i))
	}

	g.patch(aProfile, tuxVersions(`{version: 2.0.0}`)).must(
		refusedWith("used by Shoots garden-dev/s00, garden-dev/s01, "), refusedWith("garden-dev/s09 and 2 more"))
}
