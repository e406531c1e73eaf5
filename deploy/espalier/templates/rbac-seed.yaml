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
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create, patch, delete]}
- {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
# For defragmenting each control plane's etcd and changing its members, which Espalier reaches through a port-forward.
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
# For the pod that puts restored data on etcd's volume.
- {apiGroups: [""], resources: [pods], verbs: [get, create, delete]}
# For writing extension objects and ManagedResources, and for checking their health.
- {apiGroups: [extensions.gardener.cloud, resources.gardener.cloud], resources: ["*"], verbs: *write}
- {apiGroups: [dns.gardener.cloud], resources: [dnsproviders], verbs: [list, watch]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
# For leaving replicas to their autoscalers, and for finding the Secrets and ConfigMaps that are no longer in use.
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
- {apiGroups: [monitoring.coreos.com], resources: [prometheuses], verbs: [list]}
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
# A chart may hold any kind. A shorter list would protect nothing, because the chart may grant itself any right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
rules:
- {apiGroups: ["*"], resources: ["*"], verbs: [get, list, create, patch, delete]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, clusterroles], verbs: [bind, escalate]}
---
{{ include "espalier.grant" (list $ "seed" $role) }}
{{- end }}
{{- end }}
