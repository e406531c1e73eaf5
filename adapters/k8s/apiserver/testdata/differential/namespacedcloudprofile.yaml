apiVersion: core.gardener.cloud/v1beta1
kind: NamespacedCloudProfile
metadata: {name: own, namespace: garden-dev}
spec:
  parent: {kind: CloudProfile, name: sky}
  caBundle: "-----BEGIN CERTIFICATE-----\nMIIBMDCB46ADAgECAhQ/lVBOrqKcdD9LqmH8ksse4WxmTjAFBgMrZXAwDTELMAkG\nA1UEAwwCY2EwIBcNMjYxMjI3MTM0ODIxWhgPMjEyNjEyMDMxMzQ4MjFaMA0xCzAJ\nBgNVBAMMAmNhMCowBQYDK2VwAyEA9QT5RYUMXmgSyN33yWXAjrKRtT0nwGxKCMHj\n8oksRSGjUzBRMB0GA1UdDgQWBBT3SiT1/OoSC7X9pDs4/HwLYchPqjAfBgNVHSME\nGDAWgBT3SiT1/OoSC7X9pDs4/HwLYchPqjAPBgNVHRMBAf8EBTADAQH/MAUGAytl\ncANBAAganExaxJtdx3uBzUOo7GtDoNdOnxi5e2+861/hgqLugGf+UoVSSH/brpn7\nWt8MRqVx4Q2BilBa/+tpSzdWHQ4=\n-----END CERTIFICATE-----\n"
  providerConfig: {own: true}
  limits: {maxNodesTotal: 50}
  kubernetes: {versions: [{version: 1.36.1, expirationDate: "2100-01-01T00:00:00Z"}]}
  machineImages:
  - {name: tux, versions: [{version: 1.0.0, expirationDate: "2100-01-01T00:00:00Z"}]}
  - name: own
    updateStrategy: major
    versions: [{version: 3.0.0, classification: supported, architectures: [amd64], cri: [{name: containerd}]}]
  machineTypes: [{name: huge, cpu: "64", gpu: "0", memory: 256Gi, architecture: amd64, usable: true}]
  volumeTypes: [{name: tape, class: standard, usable: true, minSize: 1Gi}]
