{{- if .Values.apiServer.enabled }}
{{- include "espalier.keys" $ }}
{{- range $part, $data := .keys }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "espalier.metadata" (list $ $part) | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
{{- if eq $part "encryption" }}
# Changing the key would make the encrypted objects in etcd unreadable.
immutable: true
{{- end }}
data: {{ toJson $data }}
{{- end }}
{{- end }}
