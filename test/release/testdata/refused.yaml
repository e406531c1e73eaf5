# The first release accepted these objects. Later ones refuse them when they are new.
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: {name: v1.2}
spec: {namespace: garden-dotted}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: restless, namespace: garden-dev}
spec:
  cloudProfile: {name: local}
  region: local
  provider: {type: local}
  hibernation:
    enabled: true
    schedules:
    - start: "@every 1s"
---
# The embedded servers know this gate when they run as 1.34, but the real 1.34 lacks it.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: gated, namespace: garden-dev}
spec:
  cloudProfile: {name: local}
  region: local
  provider: {type: local}
  kubernetes:
    version: 1.34.0
    kubeAPIServer:
      featureGates: {AllowServiceExternalIPs: true}
