apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: rich-flavors}
spec:
  type: sky
  kubernetes: {versions: [{version: 1.36.2}]}
  machineCapabilities:
  - {name: architecture, values: [amd64, arm64]}
  - {name: boot, values: [uefi, bios]}
  machineImages:
  - name: tux
    versions:
    - {version: 2.0.0, capabilityFlavors: [{architecture: [amd64]}, {architecture: [arm64], boot: [uefi]}]}
  machineTypes:
  - {name: arm, cpu: "4", gpu: "0", memory: 16Gi, capabilities: {architecture: [arm64], boot: [uefi]}}
  regions: [{name: north}]
