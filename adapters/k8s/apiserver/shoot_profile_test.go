package apiserver

import "testing"

func TestAProfileMustOfferWhatANewPoolAsksFor(t *testing.T) {
	pool := func(change string) string { return withPools(t, change) }
	tux := func(version string) string { return withImage(`name: tux, version: ` + version) }
	const gvisor = `cri: {name: containerd, containerRuntimes: [{type: gvisor}]}, `
	const inSouth = `spec: {region: south}`

	newGarden(t, skyProfile).testCreate(shootWithPool, []testCase{
		{"a zone of another region", pool(`zones: [a, z]`), refusedInPool("zones[1]")},
		{"a zone in a region without any", merged(t, pool(`zones: [a]`), inSouth),
			refusedWith("none for the Shoot's region")},
		{"an access restriction", `spec: {accessRestrictions: [{name: eu-only}]}`, accepted},
		{"one of another region", merged(t, `spec: {accessRestrictions: [{name: eu-only}]}`, inSouth),
			refused("spec.accessRestrictions[0]")},
		{"zones for the control plane", `spec: {controlPlane: {zones: [a]}}`, refusedWith("controlPlane.allowZonePinning")},
		{"as many nodes as the limit", pool(`minimum: 100, maximum: 200`), accepted},
		{"more nodes", withPools(t, `minimum: 1`, `name: b, minimum: 2147483647, maximum: 2147483647`),
			refused("spec.provider.workers")},

		{"an unknown machine type", pool(`machine: {type: huge}`), refusedWith(`supported values: "small", "tiny", "disk"`)},
		{"one that is not usable", pool(`machine: {type: retired}`), refusedWith("marks it as not usable")},
		{"one that a zone lacks", pool(`zones: [c], machine: {type: arm}`), refusedWith("unavailable in zone c")},
		{"one of another architecture", pool(`machine: {architecture: arm64}`),
			refusedWith(`its architecture is amd64, and the pool's is arm64; these suit the pool: "arm"`)},

		{"the smallest volume", pool(`volume: {type: fast, size: 20Gi}`), accepted},
		{"a smaller one", pool(`volume: {type: fast, size: 19Gi}`), refusedInPool("volume.size")},
		{"one too small for its machine", pool(`machine: {type: disk}, volume: {type: fast, size: 20Gi}`),
			refusedWith("must be at least 80Gi")},
		{"an unknown volume type", pool(`volume: {type: wax, size: 20Gi}`), refusedInPool("volume.type")},
		{"a volume type that is not usable", pool(`volume: {type: tape, size: 20Gi}`), refusedInPool("volume.type")},
		{"a volume type that a zone lacks", pool(`zones: [c], volume: {type: fast, size: 20Gi}`),
			refusedInPool("volume.type")},

		{"an unknown image", pool(withImage(`name: other, providerConfig: {a: b}`)), refusedInPool("machine.image.name")},
		{"a version of no image", pool(withImage(`version: 2.0.0`)), refusedInPool("machine.image.name")},
		{"an unknown version", pool(tux("4.0.0")), refusedInPool("machine.image.version")},
		{"a preview", pool(tux("3.0.0")), accepted},
		{"an expired version", pool(tux("2.0.1")), refusedWith("it has expired")},
		{"an image for another architecture", pool(`machine: {type: arm, image: {name: tux, version: 2.1.0}}`),
			refusedWith("it is not built for the architecture arm64")},
		{"a container runtime", pool(gvisor + tux("2.0.0")), accepted},
		{"one that the image lacks", pool(gvisor + tux("2.1.0")),
			refusedWith(`it lacks the container runtime "gvisor"; these suit the pool: "2.0.0"`)},

		{"a version of Kubernetes that is not offered", pool(`kubernetes: {version: 1.35.9}`),
			refusedInPool("kubernetes.version")},
		{"one that has expired", pool(`kubernetes: {version: 1.35.0}`), refusedInPool("kubernetes.version")},
		{"reserving the whole machine", pool(`kubernetes: {kubelet: {kubeReserved: {cpu: 2, memory: 9Gi}}}`),
			refusedInPool("kubernetes.kubelet.kubeReserved.cpu", "kubernetes.kubelet.kubeReserved.memory")},
		{"a machine as small as the default reservation", pool(`machine: {type: tiny}`), accepted},
	})
}

func TestAProfileMustOfferWhatAPoolChangesTo(t *testing.T) {
	const older = `kubernetes: {version: 1.34.0}, `
	tux := func(version string) string { return withImage(`name: tux, version: ` + version) }
	g := newGarden(t, skyProfile, merged(t, shootWithPool, withPools(t, older+tux("1.1.0"))))

	g.testPatch(shootWithPool, []testCase{
		{"up to an expired image", withPools(t, tux("2.0.1")), accepted},
		{"down to an expired image", withPools(t, tux("1.0.0")), refusedWith("it has expired")},
		{"a new pool with an expired image", withPools(t, ``, `name: b, `+tux("2.0.1")), refusedWith("it has expired")},
		{"up to an expired Kubernetes", withPools(t, `kubernetes: {version: 1.35.0}`), accepted},
		{"a machine that the image does not suit", withPools(t, `machine: {type: arm}`),
			refusedInPool("machine.image.version")},
		{"an upgrade that leaves the pool alone", version("1.37.0"), accepted},
		{"one that the image does not allow", merged(t, version("1.37.0"), withPools(t, ``)),
			refusedWith("it needs a kubelet of version < 1.37")},
	})
}

func TestAShootMovesOnlyAmongTheProfilesOfOneCloudProfile(t *testing.T) {
	const own = `
kind: NamespacedCloudProfile
metadata: {name: own}
spec:
  parent: {kind: CloudProfile, name: sky}
  machineTypes: [{name: special, cpu: 2, gpu: 0, memory: 8Gi}]`
	const toOwn = `spec: {cloudProfile: {kind: NamespacedCloudProfile, name: own}}`
	const toParent = `spec: {cloudProfile: {kind: CloudProfile, name: sky}}`
	g := newGarden(t, skyProfile, merged(t, skyProfile, `metadata: {name: twin}`), own, shootWithPool)

	g.patch(shootWithPool, `spec: {cloudProfile: {name: twin}}`).must(refusedWith(`between the CloudProfile "sky" and`))
	g.patch(shootWithPool, merged(t, toOwn, withPools(t, `machine: {type: special}`))).must(accepted)
	g.testPatch(shootWithPool, []testCase{
		{"back, with what the parent lacks", toParent, refusedInPool("machine.type")},
		{"back, without it", merged(t, toParent, withPools(t, ``)), accepted},
	})
}

func TestAProfileThatIsBeingDeletedTakesNoNewShoot(t *testing.T) {
	g := newGarden(t, merged(t, skyProfile, withFinalizer), shootWithPool)
	g.delete(skyProfile).must(accepted)

	g.create(shootWithPool, `metadata: {name: second}`).must(refusedWith("the profile is being deleted"))
	g.patch(shootWithPool, withPools(t, ``, `name: b`)).must(accepted)
}

func TestAShootCanLeaveAProfileThatIsBeingDeleted(t *testing.T) {
	g := newGarden(t, merged(t, skyProfile, withFinalizer), merged(t, skyProfile, `metadata: {name: twin}`), shootWithPool)
	g.delete(skyProfile).must(accepted)

	g.patch(shootWithPool, `spec: {cloudProfile: {name: twin}}`).must(accepted)
}

func TestAPoolKeepsWhatItsProfileHasWithdrawn(t *testing.T) {
	const pool = `zones: [a], volume: {type: fast, size: 20Gi}, machine: {type: arm}, `
	g := newGarden(t, skyProfile, merged(t, shootWithPool, withPools(t, pool+`minimum: 3`)))
	g.patch(skyProfile, `
spec:
  machineTypes: [{name: small, cpu: 2, gpu: 0, memory: 8Gi}]
  volumeTypes: null
  regions: [{name: local, zones: [{name: b}]}]`).must(accepted)

	g.testPatch(shootWithPool, []testCase{
		{"it can be scaled", withPools(t, pool+`maximum: 9`), storedWith(storedPools(`{machine: {architecture: arm64}}`))},
		{"it can get a neighbour", withPools(t, pool+`minimum: 3`, `name: b`), accepted},
		{"but none of its type", withPools(t, pool+`minimum: 3`, `name: b, machine: {type: arm}`),
			refused("spec.provider.workers[1].machine.type")},
	})
}

func TestAShootThatHasLostItsProfileCanBeScaledAndRepaired(t *testing.T) {
	g := newGarden(t, skyProfile, merged(t, skyProfile, `metadata: {name: twin}`), shootWithPool)
	g.delete(skyProfile).must(accepted)

	g.testPatch(shootWithPool, []testCase{
		{"scaling", withPools(t, `maximum: 9`), storedWith(storedPools(`{` + withImage(`version: 2.1.0`) + `}`))},
		{"hibernating", `spec: {hibernation: {enabled: true}}`, accepted},
		{"a new pool", withPools(t, ``, `name: b`), refused("spec.cloudProfile.name")},
		{"a profile with all that it uses", `spec: {cloudProfile: {name: twin}}`, accepted},
		{"a profile without", `spec: {cloudProfile: {name: local}}`, refusedWith(firstPool + ".machine.type")},
	})
}
