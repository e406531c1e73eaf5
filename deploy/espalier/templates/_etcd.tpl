{{/* The number of members of the chart's own etcd. Values that an earlier release has stored lack it. */}}
{{- define "espalier.etcdMembers" -}}
{{ .Values.apiServer.etcd.members | default 1 }}
{{- end }}

{{/* Refuses a change of that number which the running etcd would not survive. */}}
{{- define "espalier.checkEtcdMembers" -}}
{{- $name := include "espalier.name" (list $ "etcd") }}
{{- $three := eq (include "espalier.etcdMembers" .) "3" }}
{{- $running := lookup "apps/v1" "StatefulSet" .Release.Namespace $name }}
{{- range $claim := list (printf "data-%s-1" $name) (printf "data-%s-2" $name) }}
{{- if and (not $three) (lookup "v1" "PersistentVolumeClaim" $.Release.Namespace $claim) }}
{{- fail (printf "the garden's etcd has three members, as claim %s shows, and cannot go back to one; set apiServer.etcd.members to 3. Only if no second member has ever been ready, scale StatefulSet %s to 1 and delete the claims that end in -1 and -2" $claim $name) }}
{{- end }}
{{- end }}
{{- if and $three $running (not (lookup "v1" "Secret" .Release.Namespace (print $name "-peer"))) }}
{{- fail "the garden's etcd does not listen for peers yet; upgrade once with apiServer.etcd.members=1, and then set it to 3" }}
{{- end }}
{{- end }}

{{/* etcd's configuration file. With three members, `espalier etcd-join` adds the settings that differ between them. */}}
{{- define "espalier.etcdConfig" -}}
data-dir: /srv/data
listen-client-urls: https://0.0.0.0:2379
advertise-client-urls: https://{{ include "espalier.name" (list $ "etcd") }}.{{ .Release.Namespace }}.svc:2379
listen-peer-urls: https://0.0.0.0:2380
listen-metrics-urls: http://0.0.0.0:2381
enable-grpc-gateway: false
log-level: warn
max-learners: 2
client-transport-security:
  client-cert-auth: true
  trusted-ca-file: /srv/tls/ca.crt
  cert-file: /srv/tls/tls.crt
  key-file: /srv/tls/tls.key
peer-transport-security:
  client-cert-auth: true
  trusted-ca-file: /srv/peer/ca.crt
  cert-file: /srv/peer/tls.crt
  key-file: /srv/peer/tls.key
  client-cert-file: /srv/peer/client.crt
  client-key-file: /srv/peer/client.key
{{- if eq (include "espalier.etcdMembers" .) "1" }}
{{- $url := printf "https://%s:2380" (include "espalier.etcdHost" (list . 0)) }}
name: {{ .Release.Name }}-etcd-0
initial-advertise-peer-urls: {{ $url }}
initial-cluster: {{ .Release.Name }}-etcd-0={{ $url }}
{{- end }}
{{- end }}

{{/* The address of a member for its peers. Takes (list $ NUMBER). */}}
{{- define "espalier.etcdHost" -}}
{{ (first .).Release.Name }}-etcd-{{ last . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}
