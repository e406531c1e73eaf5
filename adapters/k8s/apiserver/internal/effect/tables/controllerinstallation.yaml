ControllerInstallation:
  spec: Which extension goes onto which Seed. Espalier writes it.
  status: How far the installation has got.

ControllerInstallationSpec:
  deploymentRef: The ControllerDeployment with the chart.
  registrationRef: The ControllerRegistration of the extension.
  resourceRefs: The revisions of the Secrets and ConfigMaps in the chart's values. A change renders the chart again.
  seedRef: The Seed that gets the extension.

ControllerInstallationStatus:
  conditions: Whether the chart is Valid, Installed, Healthy and Progressing, and whether the extension is Required.
