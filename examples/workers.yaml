# A cluster with two nodes, which runs pods. It needs Linux; see docs/nodes.md.
#
#   espalier up --apply examples/workers.yaml
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata:
  name: dev
spec:
  namespace: garden-dev
---
# A Shoot with workers must name credentials, although provider "local" reads none.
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
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: work
  namespace: garden-dev
spec:
  cloudProfile:
    name: local
  region: local
  secretBindingName: local
  networking:
    type: local
  provider:
    type: local
    workers:
      - name: pool
        minimum: 2
        maximum: 2
        machine:
          type: local
