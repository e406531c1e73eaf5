{{- range $component := list "garden" "seed" }}
{{- $values := get $.Values $component }}
{{- if $values.enabled }}
{{- $part := list $ $component }}
{{- $name := include "espalier.name" $part }}
{{- $hasStore := and (eq $component "seed") (include "espalier.store" $) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
data:
  {{- include "espalier.files" $part | indent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{ include "espalier.selector" $part }}
  template:
    metadata:
      labels: {{ include "espalier.selector" $part }}
      annotations:
        espalier.dev/digest: {{ include "espalier.files" $part | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "espalier.pod" $part | nindent 6 }}
      containers:
      - name: controllers
        {{- include "espalier.image" $ | nindent 8 }}
        {{- include "espalier.container" $ | nindent 8 }}
        {{- if $hasStore }}
        {{- include "espalier.storeEnv" $ | nindent 8 }}
        {{- end }}
        args: {{ include "espalier.arguments" $part }}
        ports:
        - {name: metrics, containerPort: 8080}
        readinessProbe:
          {httpGet: {port: metrics, path: /readyz}, periodSeconds: 2, timeoutSeconds: 5}
        livenessProbe:
          {httpGet: {port: metrics, path: /healthz}, failureThreshold: 6, timeoutSeconds: 5}
        resources: {{ toJson $values.resources }}
        volumeMounts:
        - {name: config, mountPath: /srv/config, readOnly: true}
        {{- if $.Values.gardenKubeconfigSecret }}
        - {name: garden, mountPath: /srv/garden, readOnly: true}
        {{- end }}
        {{- if eq $component "seed" }}
        - {name: tmp, mountPath: /tmp}
        {{- end }}
        {{- if $hasStore }}
        {{- include "espalier.storeMounts" $ | nindent 8 }}
        {{- end }}
      volumes:
      - {name: config, configMap: {name: {{ $name }}}}
      {{- if eq $component "seed" }}
      # Snapshots and restored databases pass through it.
      - {name: tmp, emptyDir: {}}
      {{- end }}
      {{- if $hasStore }}
      {{- include "espalier.storeVolumes" $ | nindent 6 }}
      {{- end }}
      {{- with $.Values.gardenKubeconfigSecret }}
      - {name: garden, secret: {secretName: {{ quote . }}}}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  selector: {{ include "espalier.selector" $part }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
{{ include "espalier.account" $part }}
---
{{ include "espalier.budget" $part }}
{{- end }}
{{- end }}

{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: espalier, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
  endpoints:
  - port: metrics
{{- end }}
