apiVersion: core.gardener.cloud/v1beta1
kind: Quota
metadata: {name: trial, namespace: garden-dev}
spec:
  scope: {apiVersion: core.gardener.cloud/v1beta1, kind: Project}
  clusterLifetimeDays: 14
  metrics: {cpu: "8", gpu: "1", memory: 32Gi, storage.standard: 100Gi, storage.premium: 10Gi, loadbalancer: "2"}
