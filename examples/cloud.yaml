# A cluster for a public cloud, without the cloud. Its control plane is real; its
# network, nodes and extensions are simulated:
#
#   espalier up --simulate all --apply examples/cloud.yaml
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata:
  name: aws
spec:
  type: aws
  kubernetes:
    versions:
    - version: 1.36.2
  machineImages:
  - name: gardenlinux
    versions:
    - version: 1877.4.0
      cri:
      - name: containerd
        containerRuntimes:
        - type: gvisor
  machineTypes:
  - {name: m5.large, cpu: "2", gpu: "0", memory: 8Gi}
  volumeTypes:
  - {name: gp3, class: standard}
  regions:
  - name: eu-west-1
    zones: [{name: eu-west-1a}, {name: eu-west-1b}]
---
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata:
  name: shop
spec:
  namespace: garden-shop
---
apiVersion: v1
kind: Secret
metadata:
  name: aws
  namespace: garden-shop
stringData:
  accessKeyID: example
  secretAccessKey: example
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata:
  name: aws
  namespace: garden-shop
provider:
  type: aws
secretRef:
  name: aws
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: prod
  namespace: garden-shop
spec:
  cloudProfileName: aws
  secretBindingName: aws
  region: eu-west-1
  networking:
    type: calico
    nodes: 10.250.0.0/16
    pods: 100.96.0.0/11
    services: 100.64.0.0/13
  extensions:
  - type: shoot-networking-filter
  provider:
    type: aws
    infrastructureConfig:
      apiVersion: aws.provider.extensions.gardener.cloud/v1alpha1
      kind: InfrastructureConfig
      networks:
        vpc: {cidr: 10.250.0.0/16}
        zones:
        - {name: eu-west-1a, workers: 10.250.0.0/19, public: 10.250.32.0/20, internal: 10.250.48.0/20}
    controlPlaneConfig:
      apiVersion: aws.provider.extensions.gardener.cloud/v1alpha1
      kind: ControlPlaneConfig
    workers:
    - name: general
      minimum: 2
      maximum: 5
      zones: [eu-west-1a]
      machine:
        type: m5.large
        image: {name: gardenlinux, version: 1877.4.0}
      volume: {type: gp3, size: 50Gi}
    - name: sandbox
      minimum: 1
      maximum: 1
      zones: [eu-west-1a]
      machine:
        type: m5.large
      cri:
        name: containerd
        containerRuntimes:
        - type: gvisor
