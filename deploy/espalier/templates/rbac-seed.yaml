{{- /* The rights that a Seed's controllers have in the Seed's own cluster. */}}
{{- if .Values.seed.enabled }}
{{- $role := print .Release.Name ":host" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
rules:
# For running control planes, each in its Shoot's namespace.
- {apiGroups: [""], resources: [namespaces, secrets, configmaps, services, persistentvolumeclaims], verbs: &write [get, list, watch, create, update, patch, delete]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: *write}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: *write}
- {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
# For defragmenting each control plane's etcd, which Espalier reaches through a port-forward.
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
# For writing extension objects and ManagedResources, and for checking their health.
- {apiGroups: [extensions.gardener.cloud, resources.gardener.cloud], resources: ["*"], verbs: *write}
- {apiGroups: [dns.gardener.cloud], resources: [dnsproviders], verbs: [list, watch]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
---
{{ include "espalier.grant" (list $ "seed" $role) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "espalier.metadata" (list $ "seed") | nindent 2 }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "espalier.metadata" (list $ "seed") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-seed}
subjects:
- {kind: ServiceAccount, name: {{ .Release.Name }}-seed, namespace: {{ .Release.Namespace | quote }}}

{{- if .Values.seed.installExtensions }}
{{- $role = print .Release.Name ":installer" }}
---
# This role covers the kinds that the charts of extensions usually contain.
# To allow more, bind a role of your own to the same ServiceAccount.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
rules:
- {apiGroups: [""], resources: [serviceaccounts], verbs: &apply [get, list, create, patch, delete]}
- {apiGroups: [apps], resources: [daemonsets], verbs: *apply}
- {apiGroups: [apiextensions.k8s.io, admissionregistration.k8s.io, autoscaling, autoscaling.k8s.io, batch], resources: ["*"], verbs: *apply}
- {apiGroups: [monitoring.coreos.com, policy, rbac.authorization.k8s.io, scheduling.k8s.io], resources: ["*"], verbs: *apply}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, clusterroles], verbs: [bind, escalate]}
# A chart's CRD is deleted only if it has no objects, so the controller must be able to list any kind.
- {apiGroups: ["*"], resources: ["*"], verbs: [list]}
---
{{ include "espalier.grant" (list $ "seed" $role) }}
{{- end }}
{{- end }}
