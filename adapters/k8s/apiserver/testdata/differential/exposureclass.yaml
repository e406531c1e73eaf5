apiVersion: core.gardener.cloud/v1beta1
kind: ExposureClass
metadata: {name: internet}
handler: internet
scheduling:
  seedSelector:
    matchLabels: {network: public}
    matchExpressions: [{key: tier, operator: In, values: [gold]}]
    providerTypes: [sky]
  tolerations: [{key: edge, value: outer}]
