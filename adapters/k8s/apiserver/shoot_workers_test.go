package apiserver

import (
	"encoding/pem"
	"strconv"
	"strings"
	"testing"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

const (
	skyProfile = `
kind: CloudProfile
metadata: {name: sky}
spec:
  type: local
  kubernetes:
    versions:
    - {version: 1.37.0}
    - {version: 1.36.1}
    - {version: 1.35.2}
    - {version: 1.35.1}
    - {version: 1.35.0, expirationDate: "2020-01-01T00:00:00Z"}
    - {version: 1.34.0}
    - {version: 1.33.0}
    - {version: 1.32.0}
  machineImages:
  - name: tux
    versions:
    - {version: 3.0.0, classification: preview}
    - {version: 2.1.0}
    - {version: 2.0.1, expirationDate: "2020-01-01T00:00:00Z"}
    - {version: 2.0.0, architectures: [amd64, arm64], cri: [{name: containerd, containerRuntimes: [{type: gvisor}]}]}
    - {version: 1.1.0, kubeletVersionConstraint: "< 1.37"}
    - {version: 1.0.0, expirationDate: "2020-01-01T00:00:00Z"}
  - {name: gnu, versions: [{version: 7.0.0}]}
  machineTypes:
  - {name: small, cpu: 2, gpu: 0, memory: 8Gi}
  - {name: tiny, cpu: 1, gpu: 0, memory: 1Gi}
  - {name: arm, cpu: 2, gpu: 0, memory: 8Gi, architecture: arm64}
  - {name: retired, cpu: 2, gpu: 0, memory: 8Gi, usable: false}
  - {name: disk, cpu: 2, gpu: 0, memory: 8Gi, storage: {class: premium, type: fast, minSize: 80Gi}}
  volumeTypes: [{name: fast, class: premium, minSize: 20Gi}, {name: tape, class: standard, usable: false}]
  regions:
  - name: local
    accessRestrictions: [{name: eu-only}]
    zones: [{name: a}, {name: b}, {name: c, unavailableMachineTypes: [arm], unavailableVolumeTypes: [fast]}]
  - {name: south}
  limits: {maxNodesTotal: 100}`

	shootWithPool = `
kind: Shoot
metadata: {name: demo}
spec:
  cloudProfile: {name: sky}
  region: local
  kubernetes: {version: 1.36.1}
  networking: {type: calico, nodes: 10.250.0.0/16}
  provider: {type: local, workers: [` + plainPool + `]}`

	plainPool = `{name: a, maximum: 3, machine: {type: small}}`
	firstPool = "spec.provider.workers[0]"
)

// withPools returns a patch with one pool for each of the changes to plainPool.
func withPools(t *testing.T, changes ...string) string {
	pools := convert(changes, func(change string) string { return merged(t, plainPool, "{"+change+"}") })
	return storedPools(strings.Join(pools, ", "))
}

func storedPools(pools string) string { return `spec: {provider: {workers: [` + pools + `]}}` }

func withKubelet(fields string) string { return `spec: {kubernetes: {kubelet: {` + fields + `}}}` }

func withImage(fields string) string { return `machine: {image: {` + fields + `}}` }

// refusedInPool expects a refusal that names these fields of the first pool.
func refusedInPool(paths ...string) expectation {
	return refused(convert(paths, func(path string) string { return firstPool + "." + path })...)
}

func TestANewPoolIsValidated(t *testing.T) {
	pool := func(change string) string { return withPools(t, change) }
	controller := func(fields string) string { return pool(`machineControllerManager: {` + fields + `}`) }
	const root = `volume: {size: 20Gi}, `
	certificate, _, err := cert.GenerateSelfSignedCertKey("example.com", nil, nil)
	require.NoError(t, err)
	garbage := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("garbage")})

	newGarden(t, skyProfile).testCreate(shootWithPool, []testCase{
		{"a long name", pool(`name: sixteen-letters0`), refusedInPool("name")},
		{"one name twice", withPools(t, ``, ``), refused("spec.provider.workers[1]")},
		{"100 pools", storedPools(strings.Trim(numbered(100, `{name: p#, maximum: 1, machine: {type: small}}`), "[]")),
			accepted},
		{"101 pools", storedPools(strings.Trim(numbered(101, `{name: p#}`), "[]")), refusedWith("at most 100 items")},
		{"no machine type", pool(`machine: {type: ""}`), refusedInPool("machine.type")},
		{"an unknown architecture", pool(`machine: {architecture: mips}`), refusedInPool("machine.architecture")},
		{"an internal API version", pool(`providerConfig: {apiVersion: a/__internal, kind: A}`),
			refusedWith(firstPool + ".providerConfig")},
		{"a pool for the control plane", pool(`controlPlane: {}`), refusedWith("run only on Seeds")},

		{"a negative minimum", pool(`minimum: -1`), refusedInPool("minimum")},
		{"a maximum below the minimum", pool(`minimum: 4`), refusedInPool("maximum")},
		{"no machines at all", pool(`maximum: 0`), refused("spec.provider.workers")},
		{"no pool for system components", pool(`systemComponents: {allow: false}`), refused("spec.provider.workers")},
		{"fewer machines than zones", pool(`maximum: 1, zones: [a, b]`), refusedInPool("maximum")},
		{"that beside a pool that fills the zones", withPools(t, `maximum: 1, zones: [a, b]`, `name: b, zones: [b, a]`),
			accepted},
		{"one zone twice", pool(`zones: [a, a]`), refusedInPool("zones[1]")},
		{"the lowest priority", pool(`priority: -1`), accepted},
		{"a lower priority", pool(`priority: -2`), refusedInPool("priority")},

		{"a surge of 200%", pool(`maxSurge: 200%, maxUnavailable: 100%`), accepted},
		{"a negative surge", pool(`maxSurge: -1`), refusedInPool("maxSurge")},
		{"a surge in words", pool(`maxSurge: many`), refusedInPool("maxSurge")},
		{"more than all unavailable", pool(`maxUnavailable: 101%`), refusedInPool("maxUnavailable")},
		{"no way to replace a machine", pool(`maxSurge: 0%, maxUnavailable: 0`), refusedInPool("maxUnavailable")},
		{"updates in place", pool(`updateStrategy: ManualInPlaceUpdate`), refusedInPool("updateStrategy")},

		{"a volume for the kubelet", pool(root + `dataVolumes: [{name: k, size: 1Gi}], kubeletDataVolumeName: k`), accepted},
		{"one that is missing", pool(root + `kubeletDataVolumeName: k`), refusedInPool("kubeletDataVolumeName")},
		{"a size in GB", pool(`volume: {name: Root, size: 20GB}`), refusedInPool("volume.name", "volume.size")},
		{"data volumes alone", pool(`dataVolumes: [{name: k, size: 1Gi}]`), refusedInPool("volume")},
		{"one data volume twice", pool(root + `dataVolumes: [{name: k, size: 1Gi}, {name: k}]`),
			refusedInPool("dataVolumes[1]", "dataVolumes[1].size")},

		{"docker", pool(`cri: {name: docker}`), refusedInPool("cri.name")},
		{"one runtime twice", pool(`cri: {name: containerd, containerRuntimes: [{type: a}, {type: a}]}`),
			refusedInPool("cri.containerRuntimes[1]")},
		{"a malformed label and annotation", pool(`labels: {a: "b c"}, annotations: {"a b": c}`),
			refusedInPool("labels", "annotations")},
		{"a taint with two effects", pool(`taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]`), accepted},
		{"one taint twice", pool(`taints: [{key: a, effect: NoExecute}, {key: a, value: b, effect: NoExecute}]`),
			refusedInPool("taints[1]")},
		{"a malformed taint", pool(`taints: [{key: "a b", value: "c d", effect: Noschedule}]`),
			refusedInPool("taints[0].key", "taints[0].value", "taints[0].effect")},
		{"a reserved taint", pool(`taints: [{key: node.gardener.cloud/critical-components-not-ready, effect: NoExecute}]`),
			refusedInPool("taints[0].key")},
		{"a CA bundle", pool(`caBundle: ` + strconv.Quote(string(certificate))), accepted},
		{"one that is no PEM", pool(`caBundle: text`), refusedInPool("caBundle")},
		{"one that is no certificate", pool(`caBundle: ` + strconv.Quote(string(garbage))), refusedInPool("caBundle")},
		{"a sysctl with a wildcard", pool(`sysctls: {net.ipv4.conf.*.rp_filter: "1"}`), accepted},
		{"malformed sysctls", pool(`sysctls: {net..a: "1", net.b: ""}`), refusedInPool("sysctls[net..a]", "sysctls[net.b]")},
		{"a long sysctl", pool(`sysctls: {` + strings.Repeat("a", 256) + `: "1"}`), refusedWith("255 between two dots")},
		{"a malformed sysctl for all", `spec: {provider: {workersSettings: {sysctls: {"a=": "1"}}}}`,
			refused("spec.provider.workersSettings.sysctls[a=]")},

		{"a negative timeout", controller(`machineDrainTimeout: -1s`),
			refusedInPool("machineControllerManager.machineDrainTimeout")},
		{"an option of updates in place", controller(`disableHealthTimeout: true`),
			refusedInPool("machineControllerManager.disableHealthTimeout")},
		{"all machines but one preserved", controller(`autoPreserveFailedMachineMax: 2`), accepted},
		{"all machines preserved", controller(`autoPreserveFailedMachineMax: 3`), refusedWith("must be from 0 to 2")},
		{"a threshold above 1", pool(`clusterAutoscaler: {scaleDownUtilizationThreshold: 1.5}`),
			refusedInPool("clusterAutoscaler.scaleDownUtilizationThreshold")},

		{"three minors behind", pool(`kubernetes: {version: 1.33.0}`), accepted},
		{"four minors behind", pool(`kubernetes: {version: 1.32.0}`), refusedWith("at most 3 minor versions behind")},
		{"ahead of the Shoot", pool(`kubernetes: {version: 1.37.0}`), refusedWith("must not be newer than the Shoot's")},
		{"no version", pool(`kubernetes: {version: latest}`), refusedInPool("kubernetes.version")},
	})
}

func TestAShootWithoutWorkersHasNoSettingsForThem(t *testing.T) {
	newGarden(t).testCreate(aShoot, []testCase{
		{"for kubelets", withKubelet(`maxPods: 10`), refused("spec.kubernetes.kubelet")},
		{"for pools", `spec: {provider: {workersSettings: {}}}`, refused("spec.provider.workersSettings")},
	})
}

func TestKubeletSettingsAreValidated(t *testing.T) {
	const allowlisted = `imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages, `
	const swap = `memorySwap: {swapBehavior: LimitedSwap}, `
	at := func(paths ...string) expectation {
		return refused(convert(paths, func(path string) string { return "spec.kubernetes.kubelet." + path })...)
	}
	allowlist := func(items string) string {
		return withKubelet(allowlisted + `preloadedImagesVerificationAllowlist: [` + items + `]`)
	}

	newGarden(t, skyProfile).testCreate(shootWithPool, []testCase{
		{"the lowest numbers", withKubelet(`podPidsLimit: 100, containerLogMaxFiles: 2, registryBurst: 0`), accepted},
		{"lower numbers", withKubelet(`podPidsLimit: 99, containerLogMaxFiles: 1, registryBurst: -1`),
			at("podPidsLimit", "containerLogMaxFiles", "registryBurst")},
		{"those of a pool", withPools(t, `kubernetes: {kubelet: {cpuManagerPolicy: fair}}`),
			refusedInPool("kubernetes.kubelet.cpuManagerPolicy")},
		{"a short idle timeout", withKubelet(`streamingConnectionIdleTimeout: 29s`), at("streamingConnectionIdleTimeout")},
		{"an unknown feature gate", withKubelet(`featureGates: {Unheard: true}`), at("featureGates[Unheard]")},
		{"a locked one in a pool", withPools(t, `kubernetes: {kubelet: {featureGates: {NodeSwap: false}}}`),
			refusedInPool("kubernetes.kubelet.featureGates[NodeSwap]")},
		{"a negative reservation", withKubelet(`kubeReserved: {pid: -1}`), at("kubeReserved.pid")},
		{"thresholds", withKubelet(`evictionHard: {memoryAvailable: 1Gi, nodeFSAvailable: 100%}`), accepted},
		{"impossible thresholds", withKubelet(`evictionSoft: {memoryAvailable: -1Gi, nodeFSAvailable: 101%}`),
			at("evictionSoft.memoryAvailable", "evictionSoft.nodeFSAvailable")},
		{"a low mark at the high one", withKubelet(`imageGCLowThresholdPercent: 50`), at("imageGCLowThresholdPercent")},
		{"parallel pulls in series", withKubelet(`serializeImagePulls: true, maxParallelImagePulls: 2`),
			at("maxParallelImagePulls")},

		{"swap", withKubelet(swap + `failSwapOn: false, featureGates: {NodeSwap: true}`), accepted},
		{"swap that fails the kubelet", withKubelet(swap + `featureGates: {NodeSwap: true}`), at("memorySwap")},
		{"swap without its gate", withKubelet(swap + `failSwapOn: false`), at("memorySwap")},

		{"images and prefixes", allowlist(`pause, "example.com:5000/a/b-c", "example.com/*"`), accepted},
		{"a tag", allowlist(`"example.com/a:1"`), at("preloadedImagesVerificationAllowlist[0]")},
		{"a wildcard within", allowlist(`"example.com/*/a/*"`), at("preloadedImagesVerificationAllowlist[0]")},
		{"a list without its policy", withKubelet(`preloadedImagesVerificationAllowlist: [pause]`),
			at("preloadedImagesVerificationAllowlist")},
		{"a policy that an older pool lacks", merged(t, allowlist(`pause`), withPools(t, `kubernetes: {version: 1.34.0}`)),
			at("imagePullCredentialsVerificationPolicy")},
	})
}

func TestANewPoolIsDefaulted(t *testing.T) {
	const flavors = `
metadata: {name: flavors}
spec:
  machineCapabilities: [{name: architecture, values: [amd64, arm64]}, {name: boot, values: [uefi, bios]}]
  machineTypes: [{name: arm, cpu: 2, gpu: 0, memory: 8Gi, capabilities: {architecture: [arm64], boot: [uefi]}}]
  machineImages:
  - {name: gnu, versions: [{version: 7.0.0, capabilityFlavors: [{architecture: [amd64]}]}]}
  - name: tux
    versions:
    - {version: 3.0.0, capabilityFlavors: [{architecture: [amd64]}]}
    - {version: 2.0.0, capabilityFlavors: [{architecture: [arm64], boot: [bios]}]}
    - {version: 1.0.0, capabilityFlavors: [{architecture: [amd64]}, {architecture: [arm64]}]}`
	gets := func(fields string) expectation { return storedWith(storedPools("{" + fields + "}")) }
	withFlavors := func(change string) string {
		return merged(t, withPools(t, change), `spec: {cloudProfile: {name: flavors}}`)
	}

	newGarden(t, skyProfile, merged(t, skyProfile, flavors)).testCreate(shootWithPool, []testCase{
		{"the first image, without previews", `{}`,
			gets(`machine: {architecture: amd64, image: {name: tux, version: 2.1.0}}`)},
		{"a minor of an image", withPools(t, withImage(`name: tux, version: "2.0"`)), gets(withImage(`version: 2.0.0`))},
		{"the architecture of its type", withPools(t, `machine: {type: arm}`),
			gets(`machine: {architecture: arm64, image: {version: 2.0.0}}`)},
		{"an image with a flavor for its type", withFlavors(`machine: {type: arm}`),
			gets(withImage(`name: tux, version: 1.0.0`))},
		{"no flavor for its type", withFlavors(`machine: {type: arm, image: {name: tux, version: 2.0.0}}`),
			refusedWith(`it has no flavor for the capabilities of machine type "arm"; these suit the pool: "1.0.0"`)},
		{"no version for its architecture", withPools(t, `machine: {type: arm, image: {name: gnu}}`),
			refusedWith(`and the architecture arm64; these suit the pool: "tux 2.0.0"`)},
		{"a minor of Kubernetes", withPools(t, `kubernetes: {version: "1.35"}`), gets(`kubernetes: {version: 1.35.2}`)},
		{"what kubelets reserve", withKubelet(`kubeReserved: {cpu: 1}`),
			storedWith(withKubelet(`kubeReserved: {cpu: "1", memory: 1Gi, pid: 20k}`))},
	})
}

func TestAChangeOfAPoolIsDefaultedAndValidated(t *testing.T) {
	const older = `kubernetes: {version: 1.33.0}`
	image := withImage(`name: tux, version: 2.0.0`)
	g := newGarden(t, skyProfile, merged(t, shootWithPool, withPools(t, older+", "+image)))
	kept := storedWith(storedPools(`{` + image + `}`))

	g.testPatch(shootWithPool, []testCase{
		{"leaving the image out keeps it", withPools(t, older), both(kept, keepsGeneration)},
		{"so does its major alone", withPools(t, withImage(`name: tux, version: "2"`)), kept},
		{"another image gets its newest version", withPools(t, withImage(`name: gnu`)),
			storedWith(storedPools(`{` + withImage(`version: 7.0.0`) + `}`))},
		{"leaving reservations out keeps the defaults", withKubelet(`kubeReserved: null`), keepsGeneration},
		{"skipping a minor", withPools(t, `kubernetes: {version: 1.35.1}`), accepted},
		{"leaving the pool too far behind", version("1.37.0"), refusedInPool("kubernetes.version")},
		{"losing the last pool", `spec: {provider: {workers: null}}`, refusedWith("cannot gain its first workers or lose")},
	})

	g.patch(shootWithPool, withPools(t, ``)).must(accepted)
	g.patch(shootWithPool, withPools(t, `kubernetes: {version: 1.35.1}`)).must(refusedWith("cannot go back from 1.36.1"))
}

func TestAStoredShootWithoutReservationsGetsNone(t *testing.T) {
	stored := &core.Shoot{Spec: core.ShootSpec{Kubernetes: core.Kubernetes{Kubelet: &core.KubeletConfig{}}}}
	edited := stored.DeepCopy()
	edited.Spec.Kubernetes.Kubelet.MaxPods = new(int32(50))

	defaultReservations(&edited.Spec.Kubernetes, stored)

	assert.Nil(t, edited.Spec.Kubernetes.Kubelet.KubeReserved, "it would replace every machine")
}

func TestImagesAreUpdatedByDefaultEvenWithoutABinding(t *testing.T) {
	const updated = `spec: {maintenance: {autoUpdate: {machineImageVersion: true}}}`
	newGarden(t).create(aShoot, withPool).must(storedWith(updated))
}

func TestAQuantityThatWouldTakeLongToCompareIsRefused(t *testing.T) {
	g := newGarden(t, merged(t, aShoot, withPool))
	huge := inKubernetes(`kubelet: {kubeReserved: {cpu: "1e20000000"}}`)

	g.patch(aShoot, huge).must(refusedWith("is too large"))
}
