# A Shoot with one node that becomes the Seed "host", on which extensions run as pods. It needs Linux; see
# docs/extensions.md.
#
#   espalier up --apply examples/seed-with-nodes.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: garden
  labels: # These let the Project adopt the namespace.
    gardener.cloud/role: project
    project.gardener.cloud/name: garden
---
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata:
  name: garden
spec:
  namespace: garden
---
# A Shoot with workers must name credentials, although provider "local" reads none.
apiVersion: v1
kind: Secret
metadata:
  name: local
  namespace: garden
stringData:
  token: example
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata:
  name: local
  namespace: garden
provider:
  type: local
secretRef:
  name: local
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: host
  namespace: garden
  annotations:
    shoot.gardener.cloud/use-as-seed: "true"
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
      minimum: 1
      maximum: 1
      machine:
        type: local
