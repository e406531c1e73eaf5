package apiserver

import "testing"

func inSpec(fields string) string       { return `spec: {` + fields + `}` }
func inNetworking(fields string) string { return inSpec(`networking: {` + fields + `}`) }
func inKubernetes(fields string) string { return inSpec(`kubernetes: {` + fields + `}`) }

func TestAShootsOwnFieldsAreValidated(t *testing.T) {
	rotation := func(period string) string {
		return inSpec(`maintenance: {autoRotation: {credentials: {observability: {rotationPeriod: ` + period + `}}}}`)
	}
	receivers := func(list string) string { return inSpec(`monitoring: {alerting: {emailReceivers: ` + list + `}}`) }
	suffixes := func(list string) string {
		return inSpec(`systemComponents: {coreDNS: {rewriting: {commonSuffixes: ` + list + `}}}`)
	}
	const (
		secret = `{name: a, resourceRef: {apiVersion: v1, kind: Secret, name: a}}`
		suffix = "spec.systemComponents.coreDNS.rewriting.commonSuffixes"
	)

	newGarden(t).testCreate(merged(t, aShoot, withPool), []testCase{
		{"an unknown purpose", inSpec(`purpose: prod`), refused("spec.purpose")},
		{"infrastructure outside the namespace garden", inSpec(`purpose: infrastructure`), refused("spec.purpose")},
		{"an internal version of a provider's API",
			inSpec(`provider: {infrastructureConfig: {apiVersion: a.example/__internal, kind: A}}`),
			refused("spec.provider.infrastructureConfig.apiVersion")},

		{"a selector without values", inSpec(`seedSelector: {matchExpressions: [{key: a, operator: In}]}`),
			refused("spec.seedSelector.matchExpressions[0].values")},
		{"a Seed with a dot", inSpec(`seedName: a.b`), refused("spec.seedName")},
		{"a scheduler that is no name", inSpec(`schedulerName: My own`), refused("spec.schedulerName")},
		{"an ExposureClass that is no name", inSpec(`exposureClassName: My own`), refused("spec.exposureClassName")},

		{"an extension with a dot", inSpec(`extensions: [{type: a.b}]`), refused("spec.extensions[0].type")},
		{"one extension twice", inSpec(`extensions: [{type: a}, {type: a}]`), refused("spec.extensions[1]")},
		{"one resource twice", inSpec(`resources: [` + secret + `, ` + secret + `]`), refused("spec.resources[1]")},
		{"a Pod as a resource", inSpec(`resources: [{name: a, resourceRef: {apiVersion: v1, kind: Pod, name: a}}]`),
			refused("spec.resources[0].resourceRef")},

		{"no rotation", rotation("0s"), accepted},
		{"a rotation every minute", rotation("1m"),
			refused("spec.maintenance.autoRotation.credentials.observability.rotationPeriod")},
		{"a receiver of alerts", receivers(`[team@example.com]`), accepted},
		{"a receiver without a domain", receivers(`[team@example]`), refused("spec.monitoring.alerting.emailReceivers[0]")},
		{"suffixes for CoreDNS", suffixes(`[.example.com, example.org.]`), accepted},
		{"a top-level domain as suffix", suffixes(`[.com]`), refused(suffix + "[0]")},
		{"one suffix twice", suffixes(`[.example.com, example.com]`), refused(suffix + "[1]")},
	})
}

func TestSomeFieldsNeedWorkers(t *testing.T) {
	newGarden(t).testCreate(aShoot, []testCase{
		{"a network", inNetworking(`type: calico, pods: 10.1.0.0/16, nodes: 10.2.0.0/16, providerConfig: {}`), refused(
			"spec.networking.type", "spec.networking.pods", "spec.networking.nodes", "spec.networking.providerConfig")},
		{"infrastructure", inSpec(`provider: {infrastructureConfig: {}, controlPlaneConfig: {}}`),
			refused("spec.provider.infrastructureConfig", "spec.provider.controlPlaneConfig")},
		{"components", inKubernetes(`kubeScheduler: {}, kubeProxy: {}, clusterAutoscaler: {}`),
			refused("spec.kubernetes.kubeScheduler", "spec.kubernetes.kubeProxy", "spec.kubernetes.clusterAutoscaler")},
		{"a mask for nodes", inKubernetes(`kubeControllerManager: {nodeCIDRMaskSize: 24}`),
			refused("spec.kubernetes.kubeControllerManager.nodeCIDRMaskSize")},
		{"updates of images", inSpec(`maintenance: {autoUpdate: {machineImageVersion: false}}`),
			refused("spec.maintenance.autoUpdate.machineImageVersion")},
		{"system components", inSpec(`systemComponents: {}`), refused("spec.systemComponents")},
	})
}

func TestSomeFieldsEndWithKubernetes135(t *testing.T) {
	const retired = `
spec:
  addons: {kubernetesDashboard: {enabled: true}}
  kubernetes:
    kubeAPIServer: {enableAnonymousAuthentication: true, watchCacheSizes: {default: 1}}
    kubeScheduler: {kubeMaxPDVols: "1"}`
	const cleared = `
spec:
  addons: null
  kubernetes: {version: 1.35.0, kubeAPIServer: null, kubeScheduler: null}`
	allRefused := refused(
		"spec.addons",
		"spec.kubernetes.kubeAPIServer.enableAnonymousAuthentication",
		"spec.kubernetes.kubeAPIServer.watchCacheSizes.default",
		"spec.kubernetes.kubeScheduler.kubeMaxPDVols",
	)
	older := merged(t, aShoot, withPool, retired, version("1.34.0"))
	g := newGarden(t)

	g.testCreate(older, []testCase{
		{"on 1.35", version("1.35.0"), allRefused},
		{"a Secret's name for DNS on 1.35", merged(t, cleared, inSpec(`dns: {providers: [{type: a, secretName: a}]}`)),
			refused("spec.dns.providers[0].secretName")},
		{"the dashboard in production", inSpec(`purpose: production`), refused("spec.addons.kubernetesDashboard.enabled")},
		{"nginx", inSpec(`addons: {nginxIngress: {enabled: true}}`), refused("spec.addons.nginxIngress.enabled")},
	})
	g.create(older).must(accepted)
	g.testPatch(older, []testCase{
		{"an upgrade with them", version("1.35.0"), allRefused},
		{"an upgrade without them", cleared, accepted},
	})
}

func TestAShootsNetworksAreValidated(t *testing.T) {
	const mask = "spec.kubernetes.kubeControllerManager.nodeCIDRMaskSize"
	masks := func(families, fields string) string {
		return inSpec(`networking: {ipFamilies: ` + families + `}, kubernetes: {kubeControllerManager: {` + fields + `}}`)
	}
	withWorkers := merged(t, aShoot, withPool)
	g := newGarden(t)

	g.testCreate(withWorkers, []testCase{
		{"no type", inNetworking(`type: null`), refused("spec.networking.type")},
		{"an unknown family", inNetworking(`ipFamilies: [IPv4, IPv5]`), refused("spec.networking.ipFamilies[1]")},
		{"an empty range", inNetworking(`pods: ""`), refused("spec.networking.pods")},
		{"an address in place of a range", inNetworking(`pods: 10.0.0.1/16`), refused("spec.networking.pods")},
		{"ranges that overlap", inNetworking(`services: 10.0.0.0/16, nodes: 10.0.1.0/24`), refused("spec.networking.nodes")},
		{"an IPv6 range for IPv4", inNetworking(`pods: "fd00::/48"`), refused("spec.networking.pods")},
		{"an IPv4 range for IPv6", inNetworking(`ipFamilies: [IPv6], nodes: 10.0.0.0/16`), refused("spec.networking.nodes")},
		{"either for both", inNetworking(`ipFamilies: [IPv4, IPv6], pods: "fd00::/48", nodes: 10.0.0.0/16`), accepted},

		{"a mask for 126 pods", masks(`[IPv4]`, `nodeCIDRMaskSize: 25`), accepted},
		{"a mask for 62 pods", masks(`[IPv4]`, `nodeCIDRMaskSize: 26`),
			refusedWith("it gives a node 62 addresses, but maxPods allows 110 pods")},
		{"a mask that is too wide", masks(`[IPv4]`, `nodeCIDRMaskSize: 15`), refused(mask)},
		{"a mask for a family that it lacks", masks(`[IPv4]`, `nodeCIDRMaskSizeIPv6: 64`), refused(mask + "IPv6")},
		{"a mask for IPv6", masks(`[IPv6]`, `nodeCIDRMaskSize: 64`), accepted},
		{"two masks for IPv6", masks(`[IPv6]`, `nodeCIDRMaskSize: 64, nodeCIDRMaskSizeIPv6: 64`), refused(mask)},
	})

	g.create(withWorkers, inNetworking(`pods: 10.1.0.0/16, nodes: 10.2.0.0/16`)).must(accepted)
	g.testPatch(withWorkers, []testCase{
		{"more nodes", inNetworking(`nodes: 10.2.0.0/15`), accepted},
		{"other pods", inNetworking(`pods: 10.4.0.0/16`), refused("spec.networking.pods")},
		{"another mask", masks(`[IPv4]`, `nodeCIDRMaskSize: 23`), refused(mask)},
		{"more pods than the mask holds", inKubernetes(`kubelet: {maxPods: 255}`), refused(mask)},
		{"IPv6 as the first family", inNetworking(`ipFamilies: [IPv6, IPv4]`), refused("spec.networking.ipFamilies")},
	})
	g.patch(withWorkers, masks(`[IPv4, IPv6]`, `nodeCIDRMaskSizeIPv6: 80`)).must(accepted)
	g.testPatch(withWorkers, []testCase{
		{"another mask for IPv6", masks(`[IPv4, IPv6]`, `nodeCIDRMaskSizeIPv6: 64`), refused(mask + "IPv6")},
	})
}

func TestAShootsDNSProvidersAreValidated(t *testing.T) {
	const (
		keys    = `credentialsRef: {apiVersion: v1, kind: Secret, name: keys}`
		primary = `{type: a, primary: true, ` + keys + `}`
		first   = "spec.dns.providers[0]"
		second  = "spec.dns.providers[1]"
	)
	providers := func(list string) string { return inSpec(`dns: {providers: [` + list + `]}`) }
	withDNS := merged(t, aShoot, inSpec(`dns: {domain: a.example}`), providers(primary))
	g := newGarden(t, `{kind: Secret, metadata: {name: keys}}`)

	g.testCreate(withDNS, []testCase{
		{"a second provider", providers(primary + `, {type: b, ` + keys + `}`), accepted},
		{"both names for the Secret on 1.34", version("1.34.0"), storedWith(providers(`{secretName: keys}`))},
		{"the newer name for the older", merged(t, version("1.34.0"), providers(`{type: a, secretName: keys}`)),
			storedWith(providers(`{` + keys + `}`))},
		{"no domain", inSpec(`dns: {domain: null}`), refused("spec.dns.domain")},
		{"no domain to manage", inSpec(`dns: {domain: null, providers: [{type: unmanaged, primary: true}]}`), accepted},
		{"credentials for no provider", providers(`{type: unmanaged, ` + keys + `}`), refused(first + ".credentialsRef")},
		{"credentials without a type", providers(`{` + keys + `}`), refused(first + ".type")},
		{"a ConfigMap as credentials", providers(`{type: a, credentialsRef: {apiVersion: v1, kind: ConfigMap, name: a}}`),
			refused(first + ".credentialsRef")},
		{"two names for the Secret", merged(t, version("1.34.0"), providers(`{type: a, secretName: b, `+keys+`}`)),
			refused(first + ".secretName")},
		{"two primaries", providers(primary + `, {type: b, primary: true}`), refused(second + ".primary")},
		{"a second without credentials", providers(primary + `, {type: b}`), refused(second + ".credentialsRef")},
		{"one provider twice", providers(primary + `, {type: a, ` + keys + `}`), refused(second)},
	})

	another := providers(`{type: b, primary: true, ` + keys + `}`)
	g.create(withDNS).must(accepted)
	g.testPatch(withDNS, []testCase{{"another type before it has a Seed", another, accepted}})
	g.patch(withDNS, inSpec(`seedName: absent`)).must(accepted)
	g.testPatch(withDNS, []testCase{
		{"another type on a Seed", another, refused(first + ".type")},
		{"no provider on a Seed", providers(``), refused("spec.dns.providers")},
	})
}

func TestAShootsControlPlaneOnlyGainsAvailability(t *testing.T) {
	const tolerance, zones = "spec.controlPlane.highAvailability.failureTolerance.type", "spec.controlPlane.zones"
	plane := func(failure, zones string) string {
		return inSpec(`controlPlane: {highAvailability: {failureTolerance: {type: ` + failure + `}}, zones: ` + zones + `}`)
	}
	g := newGarden(t)
	g.patch(localProfile, inSpec(`controlPlane: {allowZonePinning: true}, `+
		`regions: [{name: local, zones: [{name: a}, {name: b}, {name: c}]}]`)).must(accepted)

	g.testCreate(aShoot, []testCase{
		{"an unknown tolerance", plane("region", `[]`), refused(tolerance)},
		{"two zones for a node", plane("node", `[a, b]`), refused(zones)},
		{"one zone for a zone", plane("zone", `[a]`), refused(zones)},
	})
	g.create(aShoot, plane("node", `[a]`)).must(accepted)
	g.testPatch(aShoot, []testCase{
		{"spreading from its zone", plane("zone", `[a, b, c]`), accepted},
		{"spreading elsewhere", plane("zone", `[b, c, d]`), refused(zones)},
		{"another zone", plane("node", `[b]`), refused(zones)},
		{"another scheduler", inSpec(`schedulerName: mine`), refused("spec.schedulerName")},
	})
	g.patch(aShoot, inSpec(`controlPlane: null, hibernation: {enabled: true}`)).must(accepted)
	g.patch(aShoot, plane("node", `[]`)).must(refusedWith("wake the Shoot up first"))
	g.patch(aShoot, inSpec(`seedName: absent, hibernation: {enabled: false}`)).must(accepted)
	g.patch(aShoot, plane("node", `[]`)).must(accepted)
	g.patch(aShoot, inSpec(`controlPlane: null`)).must(refused(tolerance))
}

func TestWorkersNeedABindingAndKeepIt(t *testing.T) {
	const credentials, secret = "spec.credentialsBindingName", "spec.secretBindingName"
	g := newGarden(t,
		merged(t, localProfile, `{metadata: {name: sky}, spec: {type: sky}}`),
		`{kind: Secret, metadata: {name: sky}}`,
		`{kind: SecretBinding, metadata: {name: sky}, provider: {type: sky}, secretRef: {name: sky}}`, `
kind: CredentialsBinding
metadata: {name: sky}
provider: {type: sky}
credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden-dev, name: sky}`)
	workerless := merged(t, aShoot, inSpec(`cloudProfile: {name: sky}, provider: {type: sky}`))

	g.testCreate(workerless, []testCase{
		{"workers without one", withPool, refused(credentials)},
		{"a CredentialsBinding without workers", inSpec(`credentialsBindingName: sky`), refused(credentials)},
		{"a SecretBinding without workers", inSpec(`secretBindingName: sky`), accepted},
	})
	g.create(workerless, withPool, inSpec(`secretBindingName: sky`)).must(accepted)
	g.testPatch(aShoot, []testCase{
		{"another SecretBinding", inSpec(`secretBindingName: other`), refused(secret)},
		{"no SecretBinding", inSpec(`secretBindingName: null`), refused(credentials, secret)},
	})
	g.patch(aShoot, inSpec(`secretBindingName: null, credentialsBindingName: sky`)).must(accepted)
	g.testPatch(aShoot, []testCase{
		{"no CredentialsBinding", inSpec(`credentialsBindingName: null`), refusedWith("not taken away")},
		{"back to the SecretBinding", inSpec(`secretBindingName: sky, credentialsBindingName: null`), refused(credentials)},
	})
}
