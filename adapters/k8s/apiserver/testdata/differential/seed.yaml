apiVersion: core.gardener.cloud/v1beta1
kind: Seed
metadata: {name: rich, labels: {tier: gold}}
spec:
  provider: {type: sky, region: north, zones: [north-a, north-b], providerConfig: {shared: true}}
  accessRestrictions: [{name: eu-only}]
  taints: [{key: dedicated, value: dev}]
  backup:
    provider: sky
    region: north
    providerConfig: {locked: true}
    credentialsRef: {apiVersion: v1, kind: Secret, name: sky, namespace: garden}
  dns:
    provider: {type: sky-dns, credentialsRef: {apiVersion: v1, kind: Secret, name: sky, namespace: garden}}
    internal:
      type: sky-dns
      domain: internal.rich.example.com
      zone: inner
      credentialsRef: {apiVersion: v1, kind: Secret, name: sky, namespace: garden}
    defaults:
    - type: sky-dns
      domain: rich.example.com
      zone: outer
      credentialsRef: {apiVersion: v1, kind: Secret, name: sky, namespace: garden}
  ingress: {domain: ingress.rich.example.com, controller: {kind: nginx}}
  networks:
    ipFamilies: [IPv4]
    nodes: 10.0.0.0/16
    pods: 10.1.0.0/16
    services: 10.2.0.0/16
    shootDefaults: {pods: 100.96.0.0/11, services: 100.64.0.0/13}
    blockCIDRs: [192.0.2.0/24]
  volume: {minimumSize: 20Gi, providers: [{purpose: etcd-main, name: fast}]}
  extensions: [{type: certificates, disabled: false}]
  resources: [{name: extra, resourceRef: {apiVersion: v1, kind: Secret, name: sky}}]
  settings:
    scheduling: {visible: true}
    excessCapacityReservation:
      enabled: true
      configs:
      - resources: {cpu: "2", memory: 6Gi}
        nodeSelector: {pool: spare}
        tolerations: [{key: pool, operator: Equal, value: spare, effect: NoSchedule}]
    loadBalancerServices:
      annotations: {example.com/kind: fast}
      class: example.com/fast
      externalTrafficPolicy: Local
      proxyProtocol: {allowed: true}
      zonalIngress: {enabled: true}
      zones: [{name: north-a, annotations: {example.com/zone: a}, externalTrafficPolicy: Cluster}]
    verticalPodAutoscaler: {enabled: true, maxAllowed: {cpu: "8", memory: 32Gi}}
    dependencyWatchdog: {weeder: {enabled: true}, prober: {enabled: true}}
    topologyAwareRouting: {enabled: true}
    zoneSelection: {mode: Prefer}
    persistentVolumeClaimAutoscaler: {enabled: false}
---
# An update must not take away the zone and the domain that this Shoot may use.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: guest, namespace: garden-dev}
spec:
  cloudProfile: {name: sky}
  region: north
  seedName: rich
  tolerations: [{key: dedicated, value: dev}]
  kubernetes: {version: 1.36.2}
  provider: {type: sky}
