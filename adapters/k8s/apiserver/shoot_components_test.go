package apiserver

import "testing"

// settingCase is a setting of one component, and the path below that component at which it is refused.
type settingCase struct{ setting, refusedAt string }

func testComponent(t *testing.T, component string, cases []settingCase) {
	newGarden(t).testCreate(merged(t, aShoot, withPool), convert(cases, func(c settingCase) testCase {
		want := expectation(accepted)
		if c.refusedAt != "" {
			want = refused("spec.kubernetes." + component + "." + c.refusedAt)
		}
		return testCase{c.setting, inKubernetes(component + `: {` + c.setting + `}`), want}
	}))
}

func TestTheSettingsOfKubeAPIServerAreValidated(t *testing.T) {
	testComponent(t, "kubeAPIServer", []settingCase{
		{`eventTTL: 24h, tlsMinVersion: VersionTLS13, requests: {maxMutatingInflight: 2500}`, ""},
		{`eventTTL: 25h`, "eventTTL"},
		{`tlsMinVersion: VersionTLS11`, "tlsMinVersion"},
		{`requests: {maxMutatingInflight: 2501}`, "requests.maxMutatingInflight"},
		{`logging: {verbosity: -1}`, "logging.verbosity"},
		{`apiAudiences: ["a,b"]`, "apiAudiences[0]"},
		{`auditConfig: {auditPolicy: {configMapRef: {}}}`, "auditConfig.auditPolicy.configMapRef.name"},
		{`admissionPlugins: [{name: ValidatingAdmissionWebhook, kubeconfigSecretName: unlisted}]`,
			"admissionPlugins[0].kubeconfigSecretName"},
		{`serviceAccountConfig: {issuer: "https://a.example/b", maxTokenExpiration: 720h}`, ""},
		{`serviceAccountConfig: {issuer: "http://a.example"}`, "serviceAccountConfig.issuer"},
		{`serviceAccountConfig: {issuer: "https://a", acceptedIssuers: ["https://a"]}`,
			"serviceAccountConfig.acceptedIssuers[0]"},
		{`serviceAccountConfig: {maxTokenExpiration: 1h}`, "serviceAccountConfig.maxTokenExpiration"},
		{`structuredAuthentication: {}`, "structuredAuthentication.configMapName"},
		{`structuredAuthorization: {configMapName: a}`, "structuredAuthorization.kubeconfigs"},
		{`watchCacheSizes: {resources: [{resource: deployments.apps, size: 1}]}`, "watchCacheSizes.resources[0].resource"},
		{`encryptionConfig: {resources: [configmaps, deployments.apps], provider: {type: secretbox}}`, ""},
		{`encryptionConfig: {resources: ["*.apps"]}`, "encryptionConfig.resources[0]"},
		{`encryptionConfig: {resources: [secrets]}`, "encryptionConfig.resources[0]"},
		{`encryptionConfig: {provider: {type: aesgcm}}`, ""},
		{`admissionPlugins: [{name: AlwaysPullImages}, {name: AlwaysPullImages}]`, ""},
		{`admissionPlugins: [{name: AlwaysPullImages}, {name: AlwaysPullImages, disabled: true}]`,
			"admissionPlugins[1].name"},
		{`autoscaling: {minAllowed: {cpu: 20m, memory: 200M}}`, ""},
		{`autoscaling: {}`, "autoscaling.minAllowed"},
		{`autoscaling: {minAllowed: {cpu: 19m}}`, "autoscaling.minAllowed[cpu]"},
		{`autoscaling: {minAllowed: {cpu: "1.0001"}}`, "autoscaling.minAllowed[cpu]"},
		{`autoscaling: {minAllowed: {storage: 1Gi}}`, "autoscaling.minAllowed[storage]"},
	})
}

func TestTheSettingsOfTheOtherComponentsAreValidated(t *testing.T) {
	for component, cases := range map[string][]settingCase{
		"kubeControllerManager": {
			{`nodeMonitorGracePeriod: 0s`, "nodeMonitorGracePeriod"},
			{`horizontalPodAutoscaler: {syncPeriod: 1s, tolerance: 0.1}`, ""},
			{`horizontalPodAutoscaler: {syncPeriod: 999ms}`, "horizontalPodAutoscaler.syncPeriod"},
			{`horizontalPodAutoscaler: {tolerance: 0}`, "horizontalPodAutoscaler.tolerance"},
		},
		"kubeScheduler": {
			{`profile: bin-packing, featureGates: {ContextualLogging: true}`, ""},
			{`profile: tight`, "profile"},
			{`featureGates: {Unheard: true}`, "featureGates[Unheard]"},
		},
		"kubeProxy": {
			{`mode: NFTables`, ""},
			{`mode: iptables`, "mode"},
			{`featureGates: {Unheard: true}`, "featureGates[Unheard]"},
		},
		"etcd": {
			{`events: {autoscaling: {minAllowed: {memory: 60M}}}`, ""},
			{`main: {autoscaling: {minAllowed: {memory: 60M}}}`, "main.autoscaling.minAllowed[memory]"},
		},
		"clusterAutoscaler": {
			{`expander: "priority,random", scanInterval: 0s`, ""},
			{`expander: "priority,cheapest"`, "expander"},
			{`scanInterval: -1s`, "scanInterval"},
			{`scaleDownUtilizationThreshold: 1.1`, "scaleDownUtilizationThreshold"},
			{`startupTaints: [node.gardener.cloud/critical-components-not-ready]`, "startupTaints[0]"},
		},
		"verticalPodAutoscaler": {
			{`targetCPUPercentile: 1, featureGates: {InPlace: true}`, ""},
			{`evictionTolerance: 1`, "evictionTolerance"},
			{`maxAllowed: {memory: 500m}`, "maxAllowed[memory]"},
			{`featureGates: {Unheard: true}`, "featureGates[Unheard]"},
		},
	} {
		t.Run(component, func(t *testing.T) { testComponent(t, component, cases) })
	}
}

func TestEncryptionChangesOneStepAtATimeOnARunningCluster(t *testing.T) {
	const path = "spec.kubernetes.kubeAPIServer.encryptionConfig"
	encryption := func(fields string) string { return inKubernetes(`kubeAPIServer: {encryptionConfig: {` + fields + `}}`) }
	more := encryption(`resources: [configmaps]`)
	g := newGarden(t, aShoot)

	g.patch(aShoot, more).must(refusedWith("until the cluster has been created"))
	g.via("status").patch(aShoot, `status: {lastOperation: {type: Create, state: Succeeded}}`).must(accepted)
	g.testPatch(aShoot, []testCase{
		{"more resources", more, accepted},
		{"another type", encryption(`provider: {type: secretbox}`), accepted},
		{"both", merged(t, more, encryption(`provider: {type: secretbox}`)), refused(path + ".provider.type")},
		{"while hibernating", merged(t, more, inSpec(`hibernation: {enabled: true}`)), refused(path + ".resources")},
	})
}

func TestAnEncryptionKeyThatWearsOutHasToBeRotated(t *testing.T) {
	newGarden(t).create(aShoot, `
spec:
  kubernetes: {kubeAPIServer: {encryptionConfig: {provider: {type: aesgcm}}}}
  maintenance: {autoRotation: {credentials: {etcdEncryptionKey: {rotationPeriod: 0s}}}}`,
	).must(refused("spec.kubernetes.kubeAPIServer.encryptionConfig.provider.type"))
}
