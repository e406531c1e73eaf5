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
# Another key would make what is stored unreadable.
immutable: true
{{- end }}
data: {{ toJson $data }}
{{- end }}
{{- end }}
