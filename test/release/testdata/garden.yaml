# Each release makes a garden from this file, so it may use only what the first one understood.
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: {name: dev}
spec: {namespace: garden-dev}
---
apiVersion: v1
kind: Secret
metadata: {name: credentials, namespace: garden-dev}
stringData: {token: example}
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: {name: credentials, namespace: garden-dev}
provider: {type: local}
secretRef: {name: credentials}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: awake, namespace: garden-dev}
spec:
  cloudProfile: {name: local}
  region: local
  provider: {type: local}
  secretBindingName: credentials
  resources:
  - name: token
    resourceRef: {apiVersion: v1, kind: Secret, name: credentials}
---
# The test hibernates it, once it holds a Secret.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: asleep, namespace: garden-dev}
spec:
  cloudProfile: {name: local}
  region: local
  provider: {type: local}
