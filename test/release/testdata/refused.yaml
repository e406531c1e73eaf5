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
---
# It has no machine types and no images.
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: sparse}
spec:
  type: local
  regions: [{name: local}]
  kubernetes: {versions: [{version: 1.35.0}]}
---
# Its purpose is none of Gardener's, its ExposureClass does not exist, and 1.35 has no addons.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: sloppy, namespace: garden-dev}
spec:
  cloudProfile: {name: sparse}
  region: local
  provider: {type: local}
  purpose: prod
  exposureClassName: absent
  addons: {nginxIngress: {enabled: true}}
  hibernation: {enabled: true}
---
# Its parent does not exist.
apiVersion: core.gardener.cloud/v1beta1
kind: NamespacedCloudProfile
metadata: {name: orphan, namespace: garden-dev}
spec: {parent: {kind: CloudProfile, name: absent}}
---
# It lists a zone twice.
apiVersion: core.gardener.cloud/v1beta1
kind: Seed
metadata: {name: tangled}
spec:
  provider: {type: other, region: north, zones: [a, a]}
