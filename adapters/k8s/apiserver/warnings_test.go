package apiserver

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	onlyIPv4    = ": IPv6 has no effect in Espalier, whose control planes and Services use only IPv4"
	noNodeJoins = "spec.provider.workers: unless the provider is simulated, " +
		"no node joins the cluster, because Espalier installs no node agent"
)

func hasNoEffect(path string) string { return path + " has no effect in Espalier" }

// warnsOfIgnored expects the plain warning for each of these fields, and no other.
func warnsOfIgnored(paths ...string) expectation { return warns(convert(paths, hasNoEffect)...) }

func TestAShootWarnsOfValuesWithoutEffect(t *testing.T) {
	const dnsSecret = `{kind: Secret, metadata: {name: dns}}`
	providers := func(list string) string { return `spec: {dns: {domain: a.example, providers: [` + list + `]}}` }
	const provider = `type: a, credentialsRef: {apiVersion: v1, kind: Secret, name: dns}`

	newGarden(t, dnsSecret).testCreate(aShoot, []testCase{
		{"IPv4", `spec: {networking: {ipFamilies: [IPv4], services: 10.0.0.0/16}}`, warns()},
		{"IPv6", `spec: {networking: {ipFamilies: [IPv6]}}`, warns("spec.networking.ipFamilies" + onlyIPv4)},
		{"an IPv6 range", `spec: {networking: {ipFamilies: [IPv6], services: "fd00::/112"}}`,
			warns("spec.networking.ipFamilies"+onlyIPv4, hasNoEffect("spec.networking.services"))},
		{"a period that admission does not fill in",
			`spec: {maintenance: {autoRotation: {credentials: {etcdEncryptionKey: {rotationPeriod: 240h}}}}}`,
			warnsOfIgnored("spec.maintenance.autoRotation.credentials.etcdEncryptionKey.rotationPeriod")},
		{"one DNS provider with one zone", providers(`{primary: true, zones: {include: [a]}, ` + provider + `}`), warns()},
		{"two zones", providers(`{primary: true, zones: {include: [a, b]}, ` + provider + `}`),
			warns(hasNoEffect("spec.dns.providers[0].zones.include") + " unless it has exactly one zone")},
		{"a second DNS provider",
			providers(`{primary: true, ` + provider + `}, {type: b, credentialsRef: {apiVersion: v1, kind: Secret, name: dns}}`),
			warns(hasNoEffect("spec.dns.providers[1]") + ", which uses only the primary provider")},
	})
}

func TestAShootWarnsOfSettingsOfItsPools(t *testing.T) {
	const pool = `name: p#, minimum: 1, maximum: 1, machine: {type: local}`
	const sysctls = `, sysctls: {vm.swappiness: "1"}`
	pools := func(count int, more string) string {
		return `spec: {cloudProfile: {name: cloud}, secretBindingName: cloud, networking: {type: calico, nodes: 10.1.0.0/16},
			provider: {type: cloud, workers: ` + numbered(count, `{`+pool+more+`}`) + `}}`
	}
	ofPool := func(index string) string { return hasNoEffect("spec.provider.workers[" + index + "].sysctls") }
	g := newGarden(t, merged(t, localProfile, `{metadata: {name: cloud}, spec: {type: cloud}}`),
		`{kind: Secret, metadata: {name: cloud}}`,
		`{kind: SecretBinding, metadata: {name: cloud}, provider: {type: cloud}, secretRef: {name: cloud}}`)

	g.testCreate(aShoot, []testCase{
		{"of provider local", withPool, warns()},
		{"their defaults", pools(1, ``), warns(noNodeJoins)},
		{"what extensions get", pools(1, `, labels: {a: b}, kubernetes: {kubelet: {maxPods: 20}}`), warns(noNodeJoins)},
		{"what nobody gets", pools(2, sysctls), warns(ofPool("0"), ofPool("1"), noNodeJoins)},
		{"in many pools", pools(50, sysctls), warns(ofPool("0"), ofPool("1"), ofPool("2"), ofPool("*"), noNodeJoins)},
	})

	g.create(aShoot, pools(1, ``)).must(accepted)
	g.patch(aShoot, `spec: {hibernation: {enabled: true}}`).must(warns(noNodeJoins))
}

func TestASeedWarnsOfSettingsWithoutEffect(t *testing.T) {
	const (
		plainSeed = `{kind: Seed, metadata: {name: north}, spec: {provider: {type: local, region: local}}}`
		toSecret  = `{apiVersion: v1, kind: Secret, namespace: garden, name: a}`
		backup    = `spec: {backup: {provider: local, credentialsRef: ` + toSecret + `}}`
	)
	noBackups := warns("spec.backup: without a url in providerConfig, this only installs the provider's extension")
	g := newGarden(t, `{kind: Secret, metadata: {name: a, namespace: garden}}`)

	g.testCreate(plainSeed, []testCase{
		{"its defaults", `{}`, warns()},
		{"what takes effect", `spec: {taints: [{key: a}], settings: {scheduling: {visible: false}}}`, warns()},
		{"a default that is spelled out", `spec: {settings: {verticalPodAutoscaler: {enabled: true}}}`, warns()},
		{"a default that is switched off", `spec: {settings: {verticalPodAutoscaler: {enabled: false}}}`,
			warnsOfIgnored("spec.settings.verticalPodAutoscaler.enabled")},
		{"a backup", backup, noBackups},
		{"blocked ranges", `spec: {networks: {blockCIDRs: [192.0.2.0/24]}}`,
			warns("spec.networks.blockCIDRs: extensions' charts get these ranges, but Espalier blocks no traffic")},
		{"IPv6", `spec: {networks: {ipFamilies: [IPv6], pods: "fd00:1::/56", shootDefaults: {services: "fd00:2::/112"}}}`,
			warns(
				"spec.networks.ipFamilies"+onlyIPv4,
				"spec.networks.pods"+onlyIPv4,
				"spec.networks.shootDefaults.services"+onlyIPv4,
			)},
	})

	g.create(plainSeed, backup).must(accepted)
	g.testPatch(plainSeed, []testCase{
		{"again with the spec", `spec: {taints: [{key: a}]}`, noBackups},
		{"not again with a label", `metadata: {labels: {a: b}}`, warns()},
	})
	g.via("status").patch(plainSeed, `status: {kubernetesVersion: 1.37.2}`).must(warns())
}

func TestTheOtherKindsWarnOfSettingsWithoutEffect(t *testing.T) {
	of := func(kind, fields string) string { return `{kind: ` + kind + `, metadata: {name: a}, ` + fields + `}` }
	extension := func(more string) string {
		return of("ControllerRegistration", `spec: {resources: [{kind: Extension, type: a`+more+`}]}`)
	}

	newGarden(t).testCreate(`{}`, []testCase{
		{"a Project", of("Project", `spec: {description: a, members: [{kind: User, name: a}]}`), warns()},
		{"a CloudProfile",
			merged(t, localProfile, `{metadata: {name: a}, spec: {bastion: {machineType: {name: local}}}}`),
			warnsOfIgnored("spec.bastion")},
		{"a NamespacedCloudProfile",
			of("NamespacedCloudProfile", `spec: {parent: {kind: CloudProfile, name: local}, providerConfig: {a: b}}`),
			warnsOfIgnored("spec.providerConfig")},
		{"an ExposureClass", of("ExposureClass", `handler: a, scheduling: {tolerations: [{key: a}]}`),
			warnsOfIgnored("handler")},
		{"an InternalSecret", of("InternalSecret", `stringData: {a: b}, immutable: true`), warnsOfIgnored("immutable")},
		{"a ControllerDeployment", of("ControllerDeployment", `helm: {rawChart: YQ==, values: {a: b}}`), warns()},
		{"a ControllerInstallation",
			of("ControllerInstallation", `spec: {registrationRef: {name: a}, shootRef: {name: a}}`),
			warnsOfIgnored("spec.shootRef")},
		{"an extension's defaults", extension(`, autoEnable: [shoot]`), warns()},
		{"an extension's migration", extension(`, lifecycle: {migrate: AfterKubeAPIServer}`),
			warnsOfIgnored("spec.resources[0].lifecycle.migrate")},
		{"an extension for Seeds", extension(`, autoEnable: [seed]`), warns("spec.resources[0].autoEnable: " +
			"Seeds get the extension installed, but Espalier creates no Extension object for a Seed")},
		{"a WorkloadIdentity", of("WorkloadIdentity", `spec: {audiences: [a], targetSystem: {type: a}}`), warns(
			hasNoEffect("spec.audiences"),
			"spec: Espalier issues no tokens, so extensions get only targetSystem.providerConfig",
		)},
		{"a BackupBucket", of("BackupBucket", `spec: {provider: {type: a}}`),
			warns("spec: Espalier only stores a BackupBucket; it creates no bucket, and backs up to the store of a Seed")},
		{"a BackupEntry", of("BackupEntry", `spec: {bucketName: a}`),
			warns("spec: Espalier only stores a BackupEntry; a ShootBackup shows the backups that it takes")},
		{"a ShootState", of("ShootState", `spec: {gardener: [{name: a, type: b}],
			extensions: [{kind: Worker, name: a, state: {b: c}, resources: [{name: d, resourceRef: {kind: Secret, name: d}}]}],
			resources: [{apiVersion: v1, kind: Secret, name: d, data: {e: f}}]}`), warnsOfIgnored("spec.gardener")},
	})
}

func TestTheExamplesWarnOnlyThatNoNodeJoins(t *testing.T) {
	const seedOfUp = `{kind: Seed, metadata: {name: local}, spec: {provider: {type: local, region: local}}}`
	for example, want := range map[string][]string{"quickstart": nil, "seeds": nil, "cloud": {noNodeJoins}} {
		g := emptyGarden(t)
		g.add(seedOfUp)
		var got []string
		for _, file := range []string{"cloudprofile", example} {
			for _, o := range documentsIn(t, "../../../examples/"+file+".yaml") {
				switch o["kind"] {
				case "Namespace":
				case "Secret":
					g.add(toJSON(t, o))
				default:
					answer := g.create(toJSON(t, o))
					answer.must(accepted)
					got = append(got, answer.warnings...)
				}
			}
		}
		assert.Equal(t, want, got, example)
	}
}
