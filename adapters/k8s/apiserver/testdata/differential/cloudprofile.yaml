apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: rich, labels: {team: blue}}
spec:
  type: sky
  caBundle: "-----BEGIN CERTIFICATE-----\nMIIBMDCB46ADAgECAhQ/lVBOrqKcdD9LqmH8ksse4WxmTjAFBgMrZXAwDTELMAkG\nA1UEAwwCY2EwIBcNMjYxMjI3MTM0ODIxWhgPMjEyNjEyMDMxMzQ4MjFaMA0xCzAJ\nBgNVBAMMAmNhMCowBQYDK2VwAyEA9QT5RYUMXmgSyN33yWXAjrKRtT0nwGxKCMHj\n8oksRSGjUzBRMB0GA1UdDgQWBBT3SiT1/OoSC7X9pDs4/HwLYchPqjAfBgNVHSME\nGDAWgBT3SiT1/OoSC7X9pDs4/HwLYchPqjAPBgNVHRMBAf8EBTADAQH/MAUGAytl\ncANBAAganExaxJtdx3uBzUOo7GtDoNdOnxi5e2+861/hgqLugGf+UoVSSH/brpn7\nWt8MRqVx4Q2BilBa/+tpSzdWHQ4=\n-----END CERTIFICATE-----\n"
  providerConfig: {regional: true}
  seedSelector: {matchLabels: {tier: gold}, providerTypes: [sky]}
  limits: {maxNodesTotal: 100}
  controlPlane: {allowZonePinning: true}
  bastion: {machineImage: {name: tux, version: 2.0.0}, machineType: {name: small}}
  kubernetes:
    versions:
    - {version: 1.37.2, classification: preview}
    - {version: 1.36.2, classification: supported}
    - {version: 1.35.2, classification: deprecated, expirationDate: "2099-01-01T00:00:00Z"}
  machineImages:
  - name: tux
    updateStrategy: minor
    versions:
    - version: 2.0.0
      classification: supported
      architectures: [amd64, arm64]
      cri: [{name: containerd, containerRuntimes: [{type: gvisor}]}]
      kubeletVersionConstraint: ">= 1.30"
      inPlaceUpdates: {supported: true, minVersionForUpdate: 1.0.0}
    - {version: 1.0.0, classification: deprecated, expirationDate: "2099-01-01T00:00:00Z"}
  - {name: gnu, versions: [{version: 7.0.0}]}
  machineTypes:
  - name: small
    cpu: "2"
    gpu: "0"
    memory: 8Gi
    usable: true
    architecture: amd64
    storage: {class: standard, type: local, size: 50Gi}
    machineControllerManager: {machineCreationTimeout: 20m0s}
  - {name: arm, cpu: "4", gpu: "1", memory: 16Gi, architecture: arm64, storage: {class: fast, type: local, minSize: 20Gi}}
  volumeTypes: [{name: fast, class: premium, usable: true, minSize: 20Gi}]
  regions:
  - name: north
    labels: {example.com/green: "true"}
    accessRestrictions: [{name: eu-only}]
    zones: [{name: north-a, unavailableMachineTypes: [arm], unavailableVolumeTypes: [fast]}, {name: north-b}]
  - {name: south}
---
# An update must not take away what this Shoot uses.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: on-rich, namespace: garden-dev}
spec:
  cloudProfile: {name: rich}
  credentialsBindingName: sky
  region: south
  kubernetes: {version: 1.36.2}
  networking: {type: calico, nodes: 10.250.0.0/16}
  provider:
    type: sky
    workers:
    - {name: main, minimum: 1, maximum: 20, machine: {type: small, image: {name: tux, version: 1.0.0}}}
