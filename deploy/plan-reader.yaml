# This role allows everything that `espalier plan` reads. The command asks only for the metadata of Secrets,
# but RBAC cannot grant access to metadata alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: espalier:plan-reader
rules:
- apiGroups: [core.gardener.cloud]
  resources:
  - backupbuckets
  - backupentries
  - cloudprofiles
  - controllerdeployments
  - controllerinstallations
  - controllerregistrations
  - exposureclasses
  - internalsecrets
  - namespacedcloudprofiles
  - projects
  - quotas
  - secretbindings
  - seeds
  - shoots
  verbs: [list]
- {apiGroups: [security.gardener.cloud], resources: [credentialsbindings, workloadidentities], verbs: [list]}
- {apiGroups: [espalier.dev], resources: [rollouts], verbs: [list]}
- {apiGroups: [""], resources: [configmaps, namespaces, resourcequotas, secrets], verbs: [list]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings, rolebindings], verbs: [list]}
