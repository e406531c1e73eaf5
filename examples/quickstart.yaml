# A team, its credentials and one cluster:
#
#   espalier up --apply examples/quickstart.yaml
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata:
  name: dev
spec:
  namespace: garden-dev
---
# Provider "local" needs no credentials. These show how a binding protects them.
apiVersion: v1
kind: Secret
metadata:
  name: local
  namespace: garden-dev
stringData:
  token: example
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata:
  name: local
  namespace: garden-dev
provider:
  type: local
secretRef:
  name: local
---
# Without workers, a Shoot is a control plane alone. Without a version, it gets
# the newest that its CloudProfile offers.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: demo
  namespace: garden-dev
spec:
  cloudProfile:
    name: local
  region: local
  secretBindingName: local
  provider:
    type: local
