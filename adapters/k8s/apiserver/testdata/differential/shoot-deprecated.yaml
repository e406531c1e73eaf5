# The fields that later versions of Kubernetes may not have.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: old, namespace: garden-dev}
spec:
  cloudProfileName: sky
  secretBindingName: sky
  region: north
  purpose: evaluation
  addons:
    kubernetesDashboard: {enabled: true, authenticationMode: token}
    nginxIngress: {enabled: false, loadBalancerSourceRanges: [192.0.2.0/24], externalTrafficPolicy: Local}
  dns:
    domain: old.example.org
    providers: [{type: sky-dns, primary: true, secretName: sky}]
  networking: {type: calico, nodes: 10.250.0.0/16}
  maintenance: {timeWindow: {begin: "031500+0000", end: "041500+0000"}}
  kubernetes:
    version: 1.33.5
    kubeAPIServer: {enableAnonymousAuthentication: false, watchCacheSizes: {default: 100}}
    kubeScheduler: {kubeMaxPDVols: "20"}
    kubelet: {streamingConnectionIdleTimeout: 5m0s}
  provider:
    type: sky
    workers:
    - {name: main, minimum: 1, maximum: 2, zones: [north-c], machine: {type: small, image: {name: tux, version: "1"}}}
