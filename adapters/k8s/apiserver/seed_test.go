package apiserver

import (
	"reflect"
	"testing"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
)

const (
	aSeed      = `{kind: Seed, metadata: {name: local}, spec: {provider: {type: local, region: local}}}`
	seedSecret = `{apiVersion: v1, kind: Secret, namespace: garden, name: cloud}`

	// gardenersSeed has all that Gardener requires.
	gardenersSeed = `
kind: Seed
metadata: {name: local}
spec:
  provider: {type: local, region: local, zones: [a, b]}
  networks: {pods: 10.1.0.0/16, services: 10.2.0.0/16}
  ingress: {domain: ingress.example.com, controller: {kind: nginx}}
  backup: {provider: local, credentialsRef: ` + seedSecret + `}
  dns:
    provider: {type: local, credentialsRef: ` + seedSecret + `}
    internal: {type: local, domain: internal.example.net, credentialsRef: ` + seedSecret + `}
    defaults: [{type: local, domain: example.com, credentialsRef: ` + seedSecret + `}]`
)

func defaultDomains(domains ...string) string {
	list := ""
	for _, domain := range domains {
		list += `{type: local, domain: ` + domain + `, credentialsRef: ` + seedSecret + `}, `
	}
	return `spec: {dns: {defaults: [` + list + `]}}`
}

func TestASeedIsValidated(t *testing.T) {
	const identity = `{apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity}`
	resource := func(kind, name string) string {
		return `spec: {resources: [{name: a, resourceRef: {apiVersion: v1, kind: ` + kind + `, name: ` + name + `}}]}`
	}
	newGarden(t).testCreate(gardenersSeed, []testCase{
		{"a name with a dot", `metadata: {name: a.b}`, refused("metadata.name")},
		{"no provider", `spec: {provider: null, backup: null}`, refused("spec.provider.type", "spec.provider.region")},
		{"a zone twice", `spec: {provider: {zones: [a, a]}}`, refused("spec.provider.zones[1]")},
		{"no DNS", `spec: {dns: null}`, accepted},
		{"no networks", `spec: {networks: null}`, accepted},
		{"a part of its DNS", `spec: {dns: {internal: null}}`, refused("spec.dns.internal")},
		{"a part of its networks", `spec: {networks: {pods: null}}`, refused("spec.networks.pods")},
		{"such parts without an ingress", `spec: {ingress: null, dns: {provider: null}, networks: {pods: null}}`, accepted},
		{"another ingress", `spec: {ingress: {controller: {kind: a}}}`, refused("spec.ingress.controller.kind")},
		{"a domain without credentials", `spec: {dns: {internal: {credentialsRef: null}}}`,
			refused("spec.dns.internal.credentialsRef")},
		{"a default domain twice", defaultDomains("a.example", "a.example"), refused("spec.dns.defaults[1]")},
		{"the internal domain as a default", defaultDomains("internal.example.net"), refused("spec.dns.defaults[0].domain")},
		{"backups elsewhere without a region", `spec: {backup: {provider: aws}}`, refused("spec.backup.region")},
		{"an absent identity for backups", `spec: {backup: {credentialsRef: ` + identity + `}}`,
			refused("spec.backup.credentialsRef")},
		{"a taint twice", `spec: {taints: [{key: a}, {key: a, value: b}, {key: a}]}`, refused("spec.taints[2]")},
		{"a negative volume", `spec: {volume: {minimumSize: -1Gi}}`, refused("spec.volume.minimumSize")},
		{"an extension twice", `spec: {extensions: [{type: a}, {type: a}]}`, refused("spec.extensions[1]")},
		{"a Secret", resource("Secret", "cloud"), accepted},
		{"an absent Secret", resource("Secret", "absent"), refusedWith("Secret garden/absent")},
		{"a Pod", resource("Pod", "cloud"), refused("spec.resources[0].resourceRef")},
	})
}

func TestASeedsNetworksAreValidated(t *testing.T) {
	networks := func(fields string) string { return `spec: {networks: {` + fields + `}}` }
	const at = "spec.networks."
	newGarden(t).testCreate(aSeed, []testCase{
		{"an address as a range", networks(`pods: 10.0.0.1/16`), refused(at + "pods")},
		{"overlapping ranges", networks(`pods: 10.0.0.0/8, nodes: 10.1.0.0/16`), refused(at + "nodes")},
		{"an empty range", networks(`nodes: ""`), refused(at + "nodes")},
		{"a reserved range", networks(`pods: 241.0.0.0/16`), refused(at + "pods")},
		{"too many Services", networks(`services: 10.0.0.0/7`), refused(at + "services")},
		{"another family", networks(`pods: "fd00::/64"`), refused(at + "pods")},
		{"both families", networks(`ipFamilies: [IPv4, IPv6], pods: "fd00::/64", nodes: 10.0.0.0/8`), accepted},
		{"an unknown family", networks(`ipFamilies: [IPv5]`), refused(at + "ipFamilies[0]")},
		{"an IPv4 default in its own range", networks(`pods: 10.0.0.0/8, shootDefaults: {pods: 10.1.0.0/16}`), accepted},
		{"an IPv6 one", networks(`ipFamilies: [IPv6], pods: "fd00::/64", shootDefaults: {pods: "fd00::/64"}`),
			refused(at + "shootDefaults.pods")},
		{"a default that no Shoot could take", networks(`shootDefaults: {services: 10.0.0.0/30}`),
			refused(at + "shootDefaults.services")},
	})
}

func TestASeedsSettingsAreValidated(t *testing.T) {
	const (
		at    = "spec.settings."
		spare = at + "excessCapacityReservation.configs[0]."
	)
	settings := func(fields string) string { return `spec: {settings: {` + fields + `}}` }
	tolerating := func(toleration string) string {
		return settings(`excessCapacityReservation: {configs: [{resources: {cpu: 1}, tolerations: [` + toleration + `]}]}`)
	}
	newGarden(t).testCreate(aSeed, []testCase{
		{"no spare capacity", settings(`excessCapacityReservation: {configs: [{}]}`), refused(spare + "resources")},
		{"tolerating everything", tolerating(`{operator: Exists}`), accepted},
		{"no key", tolerating(`{value: a}`), refused(spare + "tolerations[0].key")},
		{"seconds without eviction", tolerating(`{key: a, tolerationSeconds: 1}`),
			refused(spare + "tolerations[0].tolerationSeconds")},
		{"routing without zones", settings(`topologyAwareRouting: {enabled: true}`),
			refused(at + "topologyAwareRouting.enabled")},
		{"selecting no zones", settings(`zoneSelection: {mode: Prefer}`), refused(at + "zoneSelection")},
		{"a foreign zone", settings(`loadBalancerServices: {zones: [{name: a}]}`),
			refused(at+"loadBalancerServices.zones", at+"loadBalancerServices.zones[0].name")},
		{"an unknown gate", settings(`verticalPodAutoscaler: {featureGates: {Magic: true}}`),
			refused(at + "verticalPodAutoscaler.featureGates[Magic]")},
		{"a part of a byte", settings(`verticalPodAutoscaler: {maxAllowed: {cpu: 1m, memory: 1m}}`),
			refused(at + "verticalPodAutoscaler.maxAllowed[memory]")},
	})
}

func TestSomeOfASeedCannotChange(t *testing.T) {
	const otherPods = `spec: {networks: {pods: 10.9.0.0/16}}`
	g := newGarden(t, gardenersSeed)
	g.testPatch(gardenersSeed, []testCase{
		{"a range", otherPods, refused("spec.networks.pods")},
		{"a first range", `spec: {networks: {nodes: 10.9.0.0/16}}`, raisesGeneration},
		{"its families", `spec: {networks: {ipFamilies: [IPv4, IPv6]}}`, refused("spec.networks.ipFamilies")},
		{"its ingress", `spec: {ingress: {domain: a.example}}`, refused("spec.ingress.domain")},
		{"no more ingress", `spec: {ingress: null}`, refused("spec.ingress")},
		{"its backups' region", `spec: {backup: {region: a}}`, refused("spec.backup.region")},
		{"no more backups", `spec: {backup: null}`, refused("spec.backup")},
		{"no more default domains", defaultDomains(), refused("spec.dns.defaults")},
	})

	g.patch(gardenersSeed, `metadata: {annotations: {`+shootspec.SeedOwner+`: a}}`).must(accepted)
	g.patch(gardenersSeed, otherPods).must(accepted)
}

func TestASeedCanBeAskedToReconcile(t *testing.T) {
	newGarden(t, aSeed).testPatch(aSeed, []testCase{
		{"reconcile", operation("reconcile"), both(raisesGeneration, storedWith(`metadata: {annotations: null}`))},
		{"anything else", operation("renew-kubeconfig"), refused("metadata.annotations[gardener.cloud/operation]")},
	})
}

func TestASeedKeepsTheZonesAndDomainsThatShootsUse(t *testing.T) {
	const (
		fewerZones    = `spec: {provider: {zones: [a]}}`
		otherInternal = `spec: {dns: {internal: {domain: a.example}}}`
	)
	g := newGarden(t, merged(t, gardenersSeed, seedNetworks, defaultDomains("example.com", "example.org")))
	g.create(aShoot, toLocal, confirmDeletion).must(accepted)
	g.testPatch(gardenersSeed, []testCase{
		{"a zone more", `spec: {provider: {zones: [a, b, c]}}`, accepted},
		{"a zone fewer", fewerZones, refusedWith("the zone b must stay while the Seed hosts Shoot garden-dev/demo")},
		{"the internal domain", otherInternal, refused("spec.dns.internal.domain")},
		{"a default domain in use", defaultDomains("example.org"), refused("spec.dns.defaults")},
		{"an unused one", defaultDomains("example.com"), accepted},
	})

	g.delete(aShoot).must(accepted)
	g.patch(gardenersSeed, merged(t, fewerZones, otherInternal, defaultDomains("example.org"))).must(accepted)
}

func TestAStoredSeedIsJudgedOnlyOnWhatChanges(t *testing.T) {
	g := newGarden(t)
	r := g.newRequest(merged(t, aSeed, `
spec:
  provider: {region: North Europe}
  networks: {shootDefaults: {services: 10.0.0.0/30}}
  dns: {defaults: [{type: local, domain: example.com}]}
  resources: [{name: a, resourceRef: {apiVersion: v1, kind: Secret, name: absent}}]`))
	stored := r.decode(r.manifest)
	store := g.stores.byType[reflect.TypeOf(stored)].store
	key, err := store.KeyFunc(r.ctx, r.name)
	require.NoError(t, err)
	require.NoError(t, store.Storage.Create(r.ctx, key, stored, &core.Seed{}, 0, false))

	g.testPatch(aSeed, []testCase{
		{"a taint", `spec: {taints: [{key: a}]}`, accepted},
		{"a taint without a key", `spec: {taints: [{value: a}]}`, refused("spec.taints[0].key")},
	})
	g.delete(aSeed).must(accepted)
}

func TestASeedWithShootsCannotBeDeleted(t *testing.T) {
	g := newGarden(t, aSeed, merged(t, aShoot, toLocal, confirmDeletion))
	g.delete(aSeed).must(refusedWith("it hosts Shoots (1, such as garden-dev/demo)"))

	g.delete(aShoot).must(accepted)
	g.delete(aSeed).must(accepted)
}
