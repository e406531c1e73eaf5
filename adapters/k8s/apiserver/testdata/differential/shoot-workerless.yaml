# It has no workers, and gets its domain and ranges from its Seed.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: bare, namespace: garden-dev}
spec:
  cloudProfile: {kind: CloudProfile, name: sky}
  region: north
  purpose: testing
  seedName: north
  tolerations: [{key: dedicated, value: dev}]
  controlPlane: {highAvailability: {failureTolerance: {type: node}}}
  extensions: [{type: certificates}]
  hibernation: {enabled: true}
  networking: {services: 100.64.0.0/13, ipFamilies: [IPv4]}
  maintenance:
    autoUpdate: {kubernetesVersion: false}
    timeWindow: {begin: "031500+0000", end: "041500+0000"}
  kubernetes:
    version: 1.37.2
    kubeAPIServer: {featureGates: {ContextualLogging: true}, runtimeConfig: {batch/v1: false}}
    kubeControllerManager: {featureGates: {APIResponseCompression: true}}
  provider: {type: sky}
