{{- if .Values.apiServer.enabled }}
{{ include "espalier.manifest" (list $ "roles.yaml") }}
---
{{ include "espalier.manifest" (list $ "policies.yaml") }}
{{- end }}

{{- /* The following objects stay after an uninstall, because Shoots' pods, extension objects, ShootBackups and Rollouts need them. */}}
{{- $kept := list }}
{{- if .Values.seed.enabled }}
{{- range $file := list "zz_generated.crds.yaml" "seed.yaml" }}
{{- range splitList "\n---\n" (include "espalier.manifest" (list $ $file)) }}
{{- $kept = append $kept (fromYaml .) }}
{{- end }}
{{- end }}
{{- end }}
{{- if .Values.apiServer.enabled }}
{{- range $file := list "backups.yaml" "rollouts.yaml" }}
{{- range splitList "\n---\n" (include "espalier.manifest" (list $ $file)) }}
{{- $kept = append $kept (fromYaml .) }}
{{- end }}
{{- end }}
{{- $identity := lookup "v1" "ConfigMap" "kube-system" "cluster-identity" | dig "data" "cluster-identity" "" }}
{{- $identity = $identity | default (lookup "v1" "Namespace" "" "kube-system" | dig "metadata" "uid" .Release.Name) }}
{{- $kept = append $kept (dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" (dict "namespace" "kube-system" "name" "cluster-identity") "data" (dict "cluster-identity" $identity)) }}
{{- if not .Values.seed.enabled }}
{{- $kept = append $kept (dict "apiVersion" "v1" "kind" "Namespace" "metadata" (dict "name" "garden")) }}
{{- end }}
{{- end }}

{{- range compact $kept }}
{{- /* An object that someone else has created is left out, because Helm would refuse to take it over. */}}
{{- $stored := lookup .apiVersion .kind (.metadata.namespace | default "") .metadata.name }}
{{- $ours := or (not $stored) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored) $.Release.Name) }}
{{- if and $ours (not (and (eq .kind "Namespace") (eq .metadata.name $.Release.Namespace))) }}
---
{{ merge . (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
