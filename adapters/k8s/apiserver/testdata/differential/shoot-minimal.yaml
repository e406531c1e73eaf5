# Everything that has a default is left out.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: minimal, namespace: garden-dev}
spec:
  cloudProfile: {name: sky}
  credentialsBindingName: sky
  region: south
  kubernetes: {version: "1.35"}
  networking: {type: calico, nodes: 10.250.0.0/16}
  provider:
    type: sky
    workers: [{name: main, minimum: 1, maximum: 2, machine: {type: small}}]
