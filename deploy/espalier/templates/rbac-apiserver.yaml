{{- if .Values.apiServer.enabled }}
{{- $role := print .Release.Name ":apiserver" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
rules:
# For running admission webhooks and policies, and for enforcing ResourceQuotas.
- apiGroups: [admissionregistration.k8s.io]
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  - mutatingadmissionpolicies
  - mutatingadmissionpolicybindings
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs: [list, watch]
- {apiGroups: [""], resources: [namespaces, resourcequotas], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [resourcequotas/status], verbs: [update]}
# For checking that what a binding, a Shoot or a Seed refers to exists.
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [get]}
# For shoots/log, if the Seed is this cluster.
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
{{ include "espalier.grant" (list $ "apiserver" $role) }}
---
{{ include "espalier.grant" (list $ "apiserver" "system:auth-delegator") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $role }}
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
- {kind: ServiceAccount, name: {{ .Release.Name }}-apiserver, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
