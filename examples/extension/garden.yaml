# The extension's registration, and a cluster that enables it. Without a
# deployment, nothing is installed: the extension is run by hand.
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata:
  name: bundle
spec:
  resources:
  - kind: Extension
    type: bundle
    workerlessSupported: true
---
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata:
  name: team
spec:
  namespace: garden-team
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: furnished
  namespace: garden-team
spec:
  cloudProfile:
    name: local
  region: local
  provider:
    type: local
  extensions:
  - type: bundle
