# It has only IPv6, and its pools use what its NamespacedCloudProfile adds.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: namespaced, namespace: garden-dev}
spec:
  cloudProfile: {kind: NamespacedCloudProfile, name: team}
  credentialsBindingName: sky
  region: north
  networking:
    {type: calico, ipFamilies: [IPv6], nodes: "2001:db8:1::/56", pods: "2001:db8:2::/56", services: "2001:db8:3::/112"}
  maintenance: {timeWindow: {begin: "031500+0000", end: "041500+0000"}}
  kubernetes: {version: 1.36.2}
  provider:
    type: sky
    workers:
    - name: own
      minimum: 2
      maximum: 4
      maxSurge: 50%
      maxUnavailable: 1
      zones: [north-a, north-b]
      machine: {type: huge, image: {name: own, version: 3.0.0}}
      volume: {type: tape, size: 30Gi}
      dataVolumes: [{name: data, type: tape, size: 10Gi}]
    - name: disk
      minimum: 1
      maximum: 1
      zones: [north-a]
      machine: {type: local-disk, image: {name: tux, version: 2.5.0}}
      volume: {type: tape, size: 40Gi}
      systemComponents: {allow: false}
      kubernetes: {version: "1.35"}
