# What the subjects refer to. It is created before them, and no request changes it.
{apiVersion: v1, kind: Namespace, metadata: {name: garden-dev}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: {name: dev}
spec:
  namespace: garden-dev
  tolerations: {whitelist: [{key: dedicated}, {key: edge}]}
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata: {name: everything}
spec:
  resources:
  - {kind: BackupBucket, type: sky}
  - {kind: BackupEntry, type: sky}
  - {kind: ControlPlane, type: sky}
  - {kind: DNSRecord, type: sky-dns}
  - {kind: Infrastructure, type: sky}
  - {kind: Worker, type: sky}
  - {kind: Network, type: calico}
  - {kind: OperatingSystemConfig, type: tux}
  - {kind: OperatingSystemConfig, type: gnu}
  - {kind: OperatingSystemConfig, type: own}
  - {kind: ContainerRuntime, type: gvisor}
  - {kind: Extension, type: certificates, workerlessSupported: true, clusterCompatibility: [shoot, seed]}
---
{apiVersion: v1, kind: Secret, metadata: {name: sky, namespace: garden-dev}, data: {key: dmFsdWU=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: extra, namespace: garden-dev}, data: {key: dmFsdWU=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: webhook, namespace: garden-dev}, data: {kubeconfig: e30=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: sky, namespace: garden}, data: {key: dmFsdWU=}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: audit, namespace: garden-dev}
data: {policy: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: access, namespace: garden-dev}
data: {config.yaml: "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration"}
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: {name: sky, namespace: garden-dev}
provider: {type: sky}
secretRef: {name: sky, namespace: garden-dev}
---
apiVersion: security.gardener.cloud/v1alpha1
kind: CredentialsBinding
metadata: {name: sky, namespace: garden-dev}
provider: {type: sky}
credentialsRef: {apiVersion: v1, kind: Secret, name: sky, namespace: garden-dev}
---
apiVersion: core.gardener.cloud/v1beta1
kind: ExposureClass
metadata: {name: private}
handler: private
scheduling:
  seedSelector: {matchLabels: {network: private}}
  tolerations: [{key: edge}]
---
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: sky}
spec:
  type: sky
  kubernetes:
    versions:
    - {version: 1.37.2, classification: preview}
    - {version: 1.36.2, classification: supported}
    - {version: 1.36.1, classification: deprecated, expirationDate: "2099-01-01T00:00:00Z"}
    - {version: 1.35.2}
    - {version: 1.35.0, classification: deprecated, expirationDate: "2099-01-01T00:00:00Z"}
    - {version: 1.34.3}
    - {version: 1.33.5}
  machineImages:
  - name: tux
    updateStrategy: minor
    versions:
    - {version: 2.1.0, classification: preview, architectures: [amd64]}
    - version: 2.0.0
      architectures: [amd64, arm64]
      cri: [{name: containerd, containerRuntimes: [{type: gvisor}]}]
    - {version: 1.0.0, architectures: [amd64], kubeletVersionConstraint: "< 1.36"}
  - {name: gnu, versions: [{version: 7.0.0, architectures: [amd64]}]}
  machineTypes:
  - {name: small, cpu: "2", gpu: "0", memory: 8Gi, architecture: amd64}
  - {name: arm, cpu: "4", gpu: "0", memory: 16Gi, architecture: arm64}
  - {name: retired, cpu: "2", gpu: "0", memory: 8Gi, architecture: amd64, usable: false}
  volumeTypes:
  - {name: fast, class: premium, minSize: 20Gi}
  - {name: slow, class: standard}
  regions:
  - name: north
    accessRestrictions: [{name: eu-only}]
    zones:
    - {name: north-a}
    - {name: north-b}
    - {name: north-c, unavailableMachineTypes: [arm], unavailableVolumeTypes: [fast]}
  - {name: south}
  limits: {maxNodesTotal: 1000}
---
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: flavors}
spec:
  type: sky
  kubernetes: {versions: [{version: 1.36.2}, {version: 1.35.2}]}
  machineCapabilities:
  - {name: architecture, values: [amd64, arm64]}
  - {name: boot, values: [uefi, bios]}
  machineImages:
  - name: tux
    versions:
    - {version: 2.0.0, capabilityFlavors: [{architecture: [amd64]}]}
    - {version: 1.1.0, capabilityFlavors: [{architecture: [arm64], boot: [bios]}]}
    - {version: 1.0.0, capabilityFlavors: [{architecture: [amd64]}, {architecture: [arm64], boot: [uefi]}]}
  machineTypes:
  - {name: arm, cpu: "4", gpu: "0", memory: 16Gi, capabilities: {architecture: [arm64], boot: [uefi]}}
  - {name: small, cpu: "2", gpu: "0", memory: 8Gi, capabilities: {architecture: [amd64]}}
  regions: [{name: north}]
---
apiVersion: core.gardener.cloud/v1beta1
kind: Seed
metadata: {name: north, labels: {network: private, tier: gold}}
spec:
  provider: {type: sky, region: north, zones: [north-a, north-b, north-c]}
  accessRestrictions: [{name: eu-only}]
  taints: [{key: dedicated, value: dev}]
  networks:
    nodes: 10.0.0.0/16
    pods: 10.1.0.0/16
    services: 10.2.0.0/16
    shootDefaults: {pods: 100.96.0.0/11, services: 100.64.0.0/13}
  ingress: {domain: ingress.north.example.com, controller: {kind: nginx}}
  dns:
    provider: {type: sky-dns, credentialsRef: {apiVersion: v1, kind: Secret, name: sky, namespace: garden}}
    internal:
      type: sky-dns
      domain: internal.example.com
      credentialsRef: {apiVersion: v1, kind: Secret, name: sky, namespace: garden}
    defaults:
    - type: sky-dns
      domain: shoots.example.com
      credentialsRef: {apiVersion: v1, kind: Secret, name: sky, namespace: garden}
---
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: parent}
spec:
  type: sky
  kubernetes: {versions: [{version: 1.36.2}, {version: 1.35.2}]}
  machineImages: [{name: tux, versions: [{version: 2.0.0, architectures: [amd64]}]}]
  machineTypes: [{name: small, cpu: "2", gpu: "0", memory: 8Gi, architecture: amd64}]
  regions: [{name: north, zones: [{name: north-a}, {name: north-b}]}]
---
apiVersion: core.gardener.cloud/v1beta1
kind: NamespacedCloudProfile
metadata: {name: team, namespace: garden-dev}
spec:
  parent: {kind: CloudProfile, name: parent}
  limits: {maxNodesTotal: 10}
  machineImages:
  - {name: tux, versions: [&added {version: 2.5.0, architectures: [amd64], cri: [{name: containerd}]}]}
  - &own
    name: own
    updateStrategy: major
    versions: [{version: 3.0.0, architectures: [amd64], cri: [{name: containerd}]}]
  machineTypes:
  - &huge {name: huge, cpu: "64", gpu: "0", memory: 256Gi, architecture: amd64, usable: true}
  - &disk
    name: local-disk
    cpu: "2"
    gpu: "0"
    memory: 8Gi
    architecture: amd64
    usable: true
    storage: {class: standard, type: tape, minSize: 35Gi}
  volumeTypes: &volumes [{name: tape, class: standard, usable: true, minSize: 10Gi}]
# Gardener's admission reads this, and no controller is there to write it.
status:
  observedGeneration: 1
  cloudProfileSpec:
    type: sky
    kubernetes: {versions: [{version: 1.36.2}, {version: 1.35.2}]}
    limits: {maxNodesTotal: 10}
    machineImages: [{name: tux, versions: [{version: 2.0.0, architectures: [amd64]}, *added]}, *own]
    machineTypes: [{name: small, cpu: "2", gpu: "0", memory: 8Gi, architecture: amd64}, *huge, *disk]
    volumeTypes: *volumes
    regions: [{name: north, zones: [{name: north-a}, {name: north-b}]}]
