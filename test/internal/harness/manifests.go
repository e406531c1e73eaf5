package harness

// QuotaConfig configures the controllers to give a quota to the Projects with the label tier=trial.
const QuotaConfig = `
apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
gardenClientConnection: {qps: -1}
controllers:
  project:
    quotas:
    - projectSelector: {matchLabels: {tier: trial}}
      config: {spec: {hard: {count/shoots.core.gardener.cloud: "1", count/secrets: "1"}}}
`

// CloudProvider has all that Gardener asks for before it accepts CloudShoot. No Seed has this provider.
const CloudProvider = `
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: cloud}
spec:
  type: cloud
  regions: [{name: north}]
  kubernetes: {versions: [{version: 1.33.0}]}
  machineTypes: [{name: small, cpu: "2", gpu: "0", memory: 4Gi, storage: {class: standard, type: disk, size: 50Gi}}]
  machineImages: [{name: linux, versions: [{version: 1.0.0, cri: [{name: containerd}], architectures: [amd64]}]}]
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata: {name: cloud}
spec:
  resources:
  - {kind: ControlPlane, type: cloud}
  - {kind: Infrastructure, type: cloud}
  - {kind: Worker, type: cloud}
  - {kind: Network, type: cloud}
  - {kind: OperatingSystemConfig, type: linux}
`

// CloudShoot has workers and needs credentials. It is never scheduled. NS stands for its namespace.
const CloudShoot = `
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: demo, namespace: NS}
spec:
  cloudProfile: {name: cloud}
  region: north
  kubernetes: {version: 1.33.0}
  networking: {type: cloud, nodes: 10.250.0.0/16}
  provider:
    type: cloud
    workers: [{name: pool, minimum: 1, maximum: 1, machine: {type: small, image: {name: linux, version: 1.0.0}}}]
`

// CloudSecret is Secret cloud in namespace NS.
const CloudSecret = "{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: NS}}\n---\n"

// CloudCredentials is CloudSecret with a SecretBinding of the same name.
const CloudCredentials = CloudSecret + `apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: {name: cloud, namespace: NS}
secretRef: {name: cloud}
provider: {type: cloud}
`
