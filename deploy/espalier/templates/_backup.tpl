{{/* The URL of the store for backups, or "". Values that an earlier release has stored lack the key backup. */}}
{{- define "espalier.store" -}}
{{- with .Values.backup }}
{{- if and .url .volumeClaim }}
{{- fail "backup.url and backup.volumeClaim each name a store; give only one" }}
{{- else if ne (empty (or .url .volumeClaim)) (empty .secret) }}
{{- fail "backup.secret and a store, which is backup.url or backup.volumeClaim, go together; give both or neither" }}
{{- else if and .restoreTo (not .restore) }}
{{- fail "backup.restoreTo needs backup.restore" }}
{{- else if and .restore (not .secret) }}
{{- fail "backup.restore needs a store, in backup.url or backup.volumeClaim" }}
{{- else if and .restore (or (not $.Values.apiServer.enabled) $.Values.apiServer.etcd.servers) }}
{{- fail "backup.restore fills only the chart's own etcd" }}
{{- else if and .restore (ne (include "espalier.etcdMembers" $) "1") }}
{{- fail "backup.restore needs apiServer.etcd.members=1; after the restore, switch it off and raise the members" }}
{{- end }}
{{- if .volumeClaim }}file:///srv/store{{ else }}{{ .url }}{{ end }}
{{- end }}
{{- end }}

{{/* The flags that name the store, as JSON. */}}
{{- define "espalier.storeFlags" -}}
{{ list (print "--backup=" (include "espalier.store" .)) "--backup-key=/srv/backup/key" | toJson }}
{{- end }}

{{/* The same, with the retention. */}}
{{- define "espalier.backupFlags" -}}
{{- $flags := include "espalier.storeFlags" . | fromJsonArray }}
{{- range $name, $duration := .Values.backup.retention }}
{{- $flags = append $flags (printf "--backup-retention=%s=%s" $name $duration) }}
{{- end }}
{{- toJson $flags }}
{{- end }}

{{- define "espalier.storeEnv" -}}
env:
{{- range $variable, $key := dict "AWS_ACCESS_KEY_ID" "accessKeyID" "AWS_SECRET_ACCESS_KEY" "secretAccessKey" }}
- {name: {{ $variable }}, valueFrom: {secretKeyRef: {name: {{ quote $.Values.backup.secret }}, key: {{ $key }}, optional: true}}}
{{- end }}
{{- end }}

{{- define "espalier.storeMounts" -}}
- {name: backup, mountPath: /srv/backup, readOnly: true}
{{- if .Values.backup.volumeClaim }}
- {name: store, mountPath: /srv/store}
{{- end }}
{{- end }}

{{- define "espalier.storeVolumes" -}}
- {name: backup, secret: {secretName: {{ quote .Values.backup.secret }}, items: [{key: key, path: key}]}}
{{- with .Values.backup.volumeClaim }}
- {name: store, persistentVolumeClaim: {claimName: {{ quote . }}}}
{{- end }}
{{- end }}
