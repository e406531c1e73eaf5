ControllerDeployment:
  helm: The chart, and its values.
  injectGardenKubeconfig: Gives the chart's pods a kubeconfig for the garden, as the ServiceAccount
    extension-<installation> in the namespace seed-<seed>. That account has the rights that you bind to it.
  resources: The Secrets and ConfigMaps that the values may refer to. They must be in the namespace garden, and have
    the label gardener.cloud/role=resource-reference.
  # Only v1beta1 has these two.
  providerConfig: For the type helm, the chart and its values.
  type: With helm, Espalier installs the chart. With any other type, it leaves the installation to somebody else.

HelmControllerDeployment:
  ociRepository: Where to pull the chart from, if there is no rawChart.
  rawChart: The chart as a gzipped tar archive of at most 1 MiB, in base64.
  values: The chart's values. Espalier adds facts about the garden and the Seed under the key gardener.

OCIRepository:
  caBundleSecretRef: A Secret in the namespace garden, whose key bundle.crt has the CAs of the registry.
  digest: Pins the chart to its content, as sha256:<hex>.
  pullSecretRef: A Secret in the namespace garden, whose key .dockerconfigjson has the login for the registry.
  ref: The chart's whole address, in place of repository, tag and digest.
  repository: The chart's address without a tag or a digest.
  tag: The chart's tag, which is pulled again every hour.
