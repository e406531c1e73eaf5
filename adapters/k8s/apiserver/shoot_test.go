package apiserver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/espalier-project/espalier/adapters/controlplane"
)

const (
	aShoot = `
kind: Shoot
metadata: {name: demo}
spec: {cloudProfile: {name: local}, region: local, provider: {type: local}}`

	// withPool gives aShoot workers.
	withPool = `
spec:
  networking: {type: calico}
  provider: {workers: [{name: a, maximum: 1, machine: {type: local}}]}`

	withFinalizer = `metadata: {finalizers: [gardener]}`
	forceDeletion = `metadata: {annotations: {confirmation.gardener.cloud/force-deletion: "true"}}`
	forcePath     = "metadata.annotations[confirmation.gardener.cloud/force-deletion]"
)

func version(v string) string { return `spec: {kubernetes: {version: "` + v + `"}}` }

func operation(name string) string {
	return `metadata: {annotations: {gardener.cloud/operation: "` + name + `"}}`
}

func tasks(list string) string {
	return `metadata: {annotations: {shoot.gardener.cloud/tasks: ` + list + `}}`
}

func TestANewShootIsDefaulted(t *testing.T) {
	g := newGarden(t)
	g.patch(devProject, `spec: {tolerations: {whitelist: [{key: a}], defaults: [{key: a}]}}`).must(accepted)

	g.testCreate(aShoot, []testCase{
		{"its purpose", `{}`, storedWith(`spec: {purpose: evaluation}`)},
		{"the newest supported version", `{}`, storedWith(version("1.37.2"))},
		{"the newest patch of its minor", version("1.35"), storedWith(version("1.35.1"))},
		{"the older field for its CloudProfile", `{}`, storedWith(`spec: {cloudProfileName: local}`)},
		{"the newer field for its CloudProfile", `spec: {cloudProfile: null, cloudProfileName: local}`,
			storedWith(`spec: {cloudProfile: {kind: CloudProfile, name: local}}`)},
		{"its Project's tolerations", `{}`, storedWith(`spec: {tolerations: [{key: a}]}`)},
		{"its own toleration of that key", `spec: {tolerations: [{key: a, value: b}]}`,
			storedWith(`spec: {tolerations: [{key: a, value: b}]}`)},
		{"its creator", `metadata: {annotations: {gardener.cloud/created-by: somebody}}`,
			storedWith(`metadata: {annotations: {gardener.cloud/created-by: admin}}`)},
		{"no claim to host itself", `metadata: {labels: {shoot.gardener.cloud/self-hosted: "true"}}`,
			storedWith(`metadata: {labels: {shoot.gardener.cloud/self-hosted: null}}`)},
		{"no status", `status: {technicalID: mine}`, storedWith(`status: {technicalID: ""}`)},
	})
}

func TestANewShootIsValidated(t *testing.T) {
	const ownProfile = `cloudProfile: {kind: NamespacedCloudProfile, name: own}`
	window := func(begin, end string) string {
		return `spec: {maintenance: {timeWindow: {begin: ` + begin + `, end: ` + end + `}}}`
	}
	expiring := `spec: {kubernetes: {versions: [{version: 1.34.0, expirationDate: "2020-01-01T00:00:00Z"}]}}`
	g := newGarden(t, merged(t, aNamespacedProfile, expiring))

	g.testCreate(aShoot, []testCase{
		{"a name of 21 characters with the Project's", `metadata: {name: eighteen-character}`, accepted},
		{"a longer name", `metadata: {name: nineteen-characters}`, refused("metadata.name")},
		{"a name with two dashes", `metadata: {name: a--b}`, refused("metadata.name")},
		{"a namespace without a Project", `metadata: {namespace: default}`, refused("metadata.namespace")},

		{"an absent CloudProfile", `spec: {cloudProfile: {name: absent}}`, refused("spec.cloudProfile.name")},
		{"a NamespacedCloudProfile", `spec: {` + ownProfile + `}`, accepted},
		{"a region that is not offered", `spec: {region: mars}`, refused("spec.region")},
		{"another provider", `spec: {provider: {type: aws}}`, refused("spec.provider.type")},

		{"a preview version", version("1.37.3"), accepted},
		{"an expired version", version("1.36.0"), refused("spec.kubernetes.version")},
		{"a patch that is not offered", version("1.35.99"), refused("spec.kubernetes.version")},
		{"a minor that is not offered", version("1.2"), refused("spec.kubernetes.version")},
		{"a version that its own profile has expired", `spec: {` + ownProfile + `, kubernetes: {version: 1.34.0}}`,
			refused("spec.kubernetes.version")},

		{"a range with a flag after it", `spec: {networking: {services: "10.0.0.0/16 --profiling"}}`,
			refused("spec.networking.services")},
		{"a toleration that the Project lacks", `spec: {tolerations: [{key: a}]}`, refused("spec.tolerations[0]")},

		{"a window over midnight", window("230000+0100", "010000+0100"), accepted},
		{"a window of ten minutes", window("230000+0100", "231000+0100"), refused("spec.maintenance.timeWindow")},
		{"a window of seven hours", window("010000+0100", "080000+0100"), refused("spec.maintenance.timeWindow")},

		{"an unknown feature gate", `spec: {kubernetes: {kubeAPIServer: {featureGates: {Unheard: true}}}}`,
			refused("spec.kubernetes.kubeAPIServer.featureGates[Unheard]")},
		{"a plugin that denies all", `spec: {kubernetes: {kubeAPIServer: {admissionPlugins: [{name: AlwaysDeny}]}}}`,
			refused("spec.kubernetes.kubeAPIServer.admissionPlugins[0].name")},

		{"an operation that Espalier lacks", operation("reconcile;rotate-ssh-keypair"),
			refused("metadata.annotations[gardener.cloud/operation]")},
		{"a forced deletion", forceDeletion, refused(forcePath)},
		{"the controllers' finalizer", withFinalizer, refused("metadata.finalizers[0]")},
		{"a finalizer of its own", `metadata: {finalizers: [example.com/hold]}`, accepted},
		{"a managed issuer", `metadata: {annotations: {authentication.gardener.cloud/issuer: managed}}`,
			refused("metadata.annotations[authentication.gardener.cloud/issuer]")},
	})
}

func TestAChangeOfAShootIsValidated(t *testing.T) {
	const spec = `spec: {networking: {services: 10.0.0.0/16}, dns: {domain: a.example}}`
	g := newGarden(t, merged(t, aShoot, version("1.35.0"), spec))

	g.testPatch(aShoot, []testCase{
		{"the next minor, though it has expired", version("1.36.0"), accepted},
		{"its minor alone keeps its patch", version("1.35"), storedWith(version("1.35.0"))},
		{"a downgrade", version("1.34.0"), refusedWith("spec.kubernetes.version: Invalid value")},
		{"skipping a minor", version("1.37"), refusedWith("cannot skip a minor version after 1.35.0")},
		{"its region", `spec: {region: mars}`, refused("spec.region")},
		{"its provider", `spec: {provider: {type: aws}}`, refused("spec.provider.type")},
		{"its range of Services", `spec: {networking: {services: 10.1.0.0/16}}`, refused("spec.networking.services")},
		{"its type of network", `spec: {networking: {type: calico}}`, refused("spec.networking.type")},
		{"its domain", `spec: {dns: {domain: b.example}}`, refused("spec.dns.domain")},
		{"its first workers", `spec: {provider: {workers: [{name: a}]}}`,
			refusedWith("spec.provider.workers: Forbidden: a Shoot cannot gain its first workers")},
	})
}

func TestAShootsIdentityInItsStatusIsSetOnce(t *testing.T) {
	g := newGarden(t, aShoot)
	g.via("status").patch(aShoot, `status: {technicalID: a, uid: a, clusterIdentity: a}`).must(accepted)

	g.via("status").testPatch(aShoot, []testCase{
		{"its technical ID", `status: {technicalID: b}`, refused("status.technicalID")},
		{"its UID", `status: {uid: b}`, refused("status.uid")},
		{"its cluster identity", `status: {clusterIdentity: b}`, refused("status.clusterIdentity")},
	})
	g.patch(aShoot, `spec: {networking: {services: 10.0.0.0/16}}`).must(refusedWith("created with the default range"))
}

func TestWhichWritesRaiseAShootsGeneration(t *testing.T) {
	const confined = `maintenance: {confineSpecUpdateRollout: true}`
	const withoutOperation = `metadata: {annotations: {gardener.cloud/operation: null}}`
	g := newGarden(t, aShoot)

	g.testPatch(aShoot, []testCase{
		{"a label", `metadata: {labels: {a: b}}`, keepsGeneration},
		{"the spec", `spec: {purpose: testing}`, raisesGeneration},
		{"a confined spec", `spec: {purpose: testing, ` + confined + `}`, keepsGeneration},
		{"hibernating while confined", `spec: {hibernation: {enabled: true}, ` + confined + `}`, raisesGeneration},
		{"a Seed while confined", `spec: {seedName: local, ` + confined + `}`, raisesGeneration},
		{"reconcile before the first operation", operation("reconcile"), keepsGeneration},
	})

	g.via("status").patch(aShoot, `status: {lastOperation: {type: Create, state: Succeeded}}`).must(keepsGeneration)
	g.testPatch(aShoot, []testCase{
		{"reconcile", operation("reconcile"), both(raisesGeneration, storedWith(withoutOperation))},
		{"reconcile and maintain", operation("reconcile;maintain"),
			both(raisesGeneration, storedWith(operation("maintain")))},
		{"reconcile and the spec", merged(t, operation("reconcile"), `spec: {purpose: testing}`), raisesGeneration},
		{"retry without a failure", operation("retry"), both(keepsGeneration, storedWith(operation("retry")))},
	})

	g.via("status").patch(aShoot, `status: {lastOperation: {state: Failed}}`).must(keepsGeneration)
	g.testPatch(aShoot, []testCase{
		{"retry", operation("retry"), both(raisesGeneration, storedWith(withoutOperation))},
		{"retry and maintain", operation("retry;maintain"), keepsGeneration},
		{"reconcile after a failure", operation("reconcile"), keepsGeneration},
	})
}

func TestAChangeAsksForTheTasksThatItNeeds(t *testing.T) {
	const records = "deployDNSRecordInternal,deployDNSRecordExternal,deployDNSRecordIngress"
	all := storedWith(tasks(`"deployInfrastructure,` + records + `"`))
	g := newGarden(t)
	g.create(aShoot, withPool, `spec: {hibernation: {enabled: true}}`).must(all)
	g.patch(aShoot, tasks("null")).must(accepted)

	g.testPatch(aShoot, []testCase{
		{"its purpose", `spec: {purpose: testing}`, storedWith(tasks("null"))},
		{"its infrastructure", `spec: {provider: {infrastructureConfig: {a: b}}}`,
			storedWith(tasks("deployInfrastructure"))},
		{"access by SSH", `spec: {provider: {workersSettings: {sshAccess: {enabled: false}}}}`,
			storedWith(tasks("deployInfrastructure"))},
		{"a second IP family", `spec: {networking: {ipFamilies: [IPv4, IPv6]}}`, storedWith(tasks("deployInfrastructure"))},
		{"its domain", `spec: {dns: {domain: a.example}}`, storedWith(tasks(`"` + records + `"`))},
		{"waking up", `spec: {hibernation: {enabled: false}}`, all},
	})
}

func TestASettingWithoutEffectGivesAWarning(t *testing.T) {
	noEffect := func(path string) string { return path + " has no effect in Espalier" }
	const longEventTTL = `spec: {kubernetes: {kubeAPIServer: {eventTTL: 2h}}}`
	g := newGarden(t)

	g.testCreate(aShoot, []testCase{
		{"fields that take effect", `spec: {purpose: production, dns: {domain: a.example}}`, warns()},
		{"a feature gate", `spec: {kubernetes: {kubeAPIServer: {featureGates: {ContextualLogging: true}}}}`, warns()},
		{"a default that is spelled out", `spec: {kubernetes: {kubeAPIServer: {eventTTL: 1h}}}`, warns()},
		{"two ignored fields",
			`spec: {kubernetes: {kubeAPIServer: {eventTTL: 2h}, etcd: {main: {}}}}`,
			warns(
				noEffect("spec.kubernetes.etcd"),
				noEffect("spec.kubernetes.kubeAPIServer.eventTTL"),
			)},
		{"a version that cannot run", version("1.20.0"), warns(fmt.Sprint(
			"spec.kubernetes.version: Espalier runs only the minors of ", controlplane.KubernetesVersions()))},
	})

	g.create(aShoot, longEventTTL).must(accepted)
	g.testPatch(aShoot, []testCase{
		{"again with the spec", `spec: {purpose: testing}`, warns(noEffect("spec.kubernetes.kubeAPIServer.eventTTL"))},
		{"not again with a label", `metadata: {labels: {a: b}}`, warns()},
	})
}

func TestAShootsHibernationSchedulesAreValidated(t *testing.T) {
	schedules := func(list string) string { return `spec: {hibernation: {schedules: ` + list + `}}` }
	const first = "spec.hibernation.schedules[0]"

	newGarden(t).testCreate(aShoot, []testCase{
		{"working days", schedules(`[{start: "0 20 * * 1-5", end: "0 8 * * 1-5", location: Europe/Berlin}]`), accepted},
		{"no cron expression", schedules(`[{start: nightly}]`), refused(first + ".start")},
		{"neither start nor end", schedules(`[{}]`), refused(first + ".start")},
		{"a start that is the end", schedules(`[{start: "@daily", end: "@daily"}]`), refused(first + ".end")},
		{"a path as location", schedules(`[{end: "@daily", location: ../../etc/passwd}]`), refused(first + ".location")},
		{"every 59 seconds", schedules(`[{start: "@every 59s"}]`), refusedWith("may fire at most once a minute")},
		{"one time in two schedules", schedules(`[{end: "@daily"}, {start: "@daily", location: Asia/Tokyo}]`),
			refused("spec.hibernation.schedules[1].start")},
		{"50 schedules", schedules(numbered(50, `{start: "# 20 * * *"}`)), accepted},
		{"51 schedules", schedules(numbered(51, `{start: "@daily"}`)),
			refusedWith("spec.hibernation.schedules: Too many: 51: must have at most 50 items")},
	})
}

func TestAShootIsLimitedInSize(t *testing.T) {
	blob := func(kiB int) string { return `{blob: ` + strings.Repeat("x", kiB<<10) + `}` }
	sized := func(kiB int, profile string) string {
		return `spec: {cloudProfile: {name: ` + profile + `}, extensions: [{type: a, providerConfig: ` + blob(kiB) + `}]}`
	}
	large := merged(t, localProfile, `{metadata: {name: large}, spec: {providerConfig: `+blob(1000)+`}}`)

	newGarden(t, large).testCreate(aShoot, []testCase{
		{"within its limit", sized(510, "local"), accepted},
		{"past its limit", sized(512, "local"), refusedWith("may have at most 512 KiB")},
		{"within the limit with its CloudProfile", sized(390, "large"), accepted},
		{"past the limit with its CloudProfile", sized(400, "large"), refusedWith("may have at most 1400 KiB together")},
	})
}
