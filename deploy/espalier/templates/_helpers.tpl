{{/* A template that renders one part of the release, such as "garden" or "etcd", takes (list $ PART). */}}

{{- define "espalier.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "espalier.selector" -}}
{app.kubernetes.io/name: espalier, app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}, app.kubernetes.io/component: {{ last . }}}
{{- end }}

{{- define "espalier.metadata" -}}
name: {{ include "espalier.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{ include "espalier.selector" . }}
{{- end }}

{{- define "espalier.imageName" -}}
{{ required "set image.repository to where you have pushed Espalier's image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "espalier.image" -}}
image: {{ include "espalier.imageName" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "espalier.pod" -}}
{{- $values := (first .).Values -}}
enableServiceLinks: false
priorityClassName: {{ $values.priorityClassName | default (include "espalier.name" (list (first .) "system")) | quote }}
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
topologySpreadConstraints:
- topologyKey: kubernetes.io/hostname
  maxSkew: 1
  whenUnsatisfiable: ScheduleAnyway
  labelSelector:
    matchLabels: {{ include "espalier.selector" . }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "espalier.container" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "espalier.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
{{- end }}

{{- define "espalier.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "espalier.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "espalier.selector" . }}
{{- end }}

{{/* Binds a ClusterRole to a part's ServiceAccount. Takes (list $ PART CLUSTERROLE). */}}
{{- define "espalier.grant" -}}
{{- $account := include "espalier.name" (initial .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ printf "%s:%s" $account (trimPrefix (print (first .).Release.Name ":") (last .)) | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ last . | quote }}}
subjects:
- {kind: ServiceAccount, name: {{ $account }}, namespace: {{ (first .).Release.Namespace | quote }}}
{{- end }}

{{/* Reads one of the manifests that `espalier up` applies too. Takes (list $ FILE). */}}
{{- define "espalier.manifest" -}}
{{ (first .).Files.Get (print "manifests/" (last .)) | required "this copy of the chart lacks its manifests; use a release's archive or a git checkout" }}
{{- end }}
