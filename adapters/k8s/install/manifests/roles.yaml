# The ClusterRoles that every garden has. Each project role only aggregates, so
# that operators can add to it with a labelled role of their own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-member
  labels: {gardener.cloud/role: project-member}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {rbac.gardener.cloud/aggregate-to-project-member: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-member-aggregation
  labels: {rbac.gardener.cloud/aggregate-to-project-member: "true"}
rules:
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: &write [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [core.gardener.cloud]
  resources: [shoots, secretbindings, quotas]
  verbs: *write
- apiGroups: [security.gardener.cloud]
  resources: [credentialsbindings, workloadidentities]
  verbs: *write
- apiGroups: [operations.gardener.cloud]
  resources: [bastions]
  verbs: *write
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: *write
- apiGroups: [core.gardener.cloud]
  resources: [namespacedcloudprofiles]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [events, resourcequotas, serviceaccounts]
  verbs: [get, list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [get, list, watch]
- apiGroups: [core.gardener.cloud]
  resources: [shoots/adminkubeconfig, shoots/viewerkubeconfig]
  verbs: [create]
- apiGroups: [core.gardener.cloud]
  resources: [shoots/log]
  verbs: [get]
- apiGroups: [core.gardener.cloud]
  resources: [shoots/finalizers]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-viewer
  labels: {gardener.cloud/role: project-viewer}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {rbac.gardener.cloud/aggregate-to-project-viewer: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-viewer-aggregation
  labels: {rbac.gardener.cloud/aggregate-to-project-viewer: "true"}
rules:
- apiGroups: [""]
  resources: [events, configmaps, resourcequotas, serviceaccounts]
  verbs: &read [get, list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: *read
- apiGroups: [core.gardener.cloud]
  resources: [shoots, secretbindings, quotas, namespacedcloudprofiles]
  verbs: *read
- apiGroups: [security.gardener.cloud]
  resources: [credentialsbindings]
  verbs: *read
- apiGroups: [operations.gardener.cloud]
  resources: [bastions]
  verbs: *read
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: *read
- apiGroups: [core.gardener.cloud]
  resources: [shoots/viewerkubeconfig]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-serviceaccountmanager
  labels: {gardener.cloud/role: project-serviceaccountmanager}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {rbac.gardener.cloud/aggregate-to-project-serviceaccountmanager: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-serviceaccountmanager-aggregation
  labels: {rbac.gardener.cloud/aggregate-to-project-serviceaccountmanager: "true"}
rules:
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [""]
  resources: [serviceaccounts/token]
  verbs: [create]
---
# Unbound: the operator decides who may create Projects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:project-creation
rules:
- apiGroups: [core.gardener.cloud]
  resources: [projects]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:read-global-resources
rules:
- apiGroups: [core.gardener.cloud]
  resources: [cloudprofiles, controllerregistrations, exposureclasses, seeds]
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gardener.cloud:system:read-global-resources
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "gardener.cloud:system:read-global-resources"}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Clients such as gardenctl tell gardens apart by this ConfigMap.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gardener.cloud:system:read-cluster-identity-configmap
  namespace: kube-system
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-identity]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gardener.cloud:system:read-cluster-identity-configmap
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gardener.cloud:system:read-cluster-identity-configmap
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# The roles of a garden's operators are unbound too. The admin may not release Espalier's finalizers, and has no right
# to webhooks, APIServices, CRDs or Services: the garden's cluster may run other things than the garden.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:admin
  labels: {gardener.cloud/role: admin}
rules:
- apiGroups: [core.gardener.cloud]
  resources: ["*"]
  verbs: &write [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [core.gardener.cloud]
  resources: [projects]
  verbs: [manage-members, modify-spec-tolerations-whitelist]
- apiGroups: [core.gardener.cloud]
  resources: [namespacedcloudprofiles]
  verbs: [modify-spec-kubernetes, modify-spec-machineimages, modify-spec-providerconfig]
- apiGroups: [security.gardener.cloud]
  resources: [credentialsbindings, workloadidentities]
  verbs: *write
- apiGroups: [""]
  resources: [events, namespaces, resourcequotas]
  verbs: *write
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: *write
# Without the verbs bind and escalate, an admin can hand on only its own rights.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings, roles, rolebindings]
  verbs: *write
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch]
# gardenctl asks for these.
- apiGroups: [seedmanagement.gardener.cloud]
  resources: [managedseeds]
  verbs: [get, list, watch]
---
# It leaves out what may hold credentials: Secrets, InternalSecrets, ControllerDeployments and ShootStates.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:viewer
  labels: {gardener.cloud/role: viewer}
rules:
- apiGroups: [core.gardener.cloud]
  resources:
  - backupbuckets
  - backupentries
  - cloudprofiles
  - controllerinstallations
  - controllerregistrations
  - exposureclasses
  - namespacedcloudprofiles
  - projects
  - quotas
  - secretbindings
  - seeds
  - shoots
  verbs: &read [get, list, watch]
- apiGroups: [security.gardener.cloud]
  resources: [credentialsbindings]
  verbs: *read
- apiGroups: [""]
  resources: [events, namespaces, resourcequotas]
  verbs: *read
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: *read
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings, roles, rolebindings]
  verbs: *read
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: *read
- apiGroups: [seedmanagement.gardener.cloud]
  resources: [managedseeds]
  verbs: *read
---
# These two add what a Project's members may do, in every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:administrators
  labels: {gardener.cloud/role: administrators}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {gardener.cloud/role: admin}
  - matchLabels: {gardener.cloud/role: project-member}
  - matchLabels: {gardener.cloud/role: project-serviceaccountmanager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gardener.cloud:system:viewers
  labels: {gardener.cloud/role: viewers}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {gardener.cloud/role: viewer}
  - matchLabels: {gardener.cloud/role: project-viewer}
