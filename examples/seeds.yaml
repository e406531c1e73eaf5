# A Shoot that becomes a Seed, and a second one that is placed on it:
#
#   espalier up --simulate all --apply examples/seeds.yaml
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
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: host
  namespace: garden
  labels:
    tier: inner
  annotations:
    shoot.gardener.cloud/use-as-seed: "true"
spec:
  cloudProfile:
    name: local
  region: local
  provider:
    type: local
---
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata:
  name: dev
spec:
  namespace: garden-dev
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: guest
  namespace: garden-dev
spec:
  cloudProfile:
    name: local
  region: local
  provider:
    type: local
  seedSelector:
    matchLabels:
      tier: inner
  extensions:
  - type: greeting
