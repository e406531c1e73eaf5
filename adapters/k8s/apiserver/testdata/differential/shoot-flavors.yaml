# Its CloudProfile describes machines by capabilities, and it has both IP families.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: flavors, namespace: garden-dev}
spec:
  cloudProfile: {name: flavors}
  credentialsBindingName: sky
  region: north
  networking: {type: calico, ipFamilies: [IPv4, IPv6], nodes: 10.250.0.0/16, pods: 100.96.0.0/11}
  maintenance: {timeWindow: {begin: "031500+0000", end: "041500+0000"}}
  kubernetes: {version: 1.36.2, kubeControllerManager: {nodeCIDRMaskSizeIPv6: 80}}
  provider:
    type: sky
    workers:
    - {name: arm, minimum: 1, maximum: 2, machine: {type: arm, architecture: arm64, image: {name: tux, version: 1.0.0}}}
    - {name: amd, minimum: 1, maximum: 2, machine: {type: small}}
