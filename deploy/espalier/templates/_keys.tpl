{{/*
Sets .keys to the data of the Secrets that the chart generates, by part. It runs only once, so that all templates
see the same keys. A Secret that already exists in the cluster keeps its data.
*/}}
{{- define "espalier.keys" -}}
{{- if not .keys }}
{{- $api := .Values.apiServer }}
{{- $keys := dict }}
{{- range $part := list "encryption" "apiserver" "etcd" "etcd-client" "etcd-peer" }}
{{- $_ := set $keys $part (lookup "v1" "Secret" $.Release.Namespace (include "espalier.name" (list $ $part))).data }}
{{- end }}

{{- if $api.encryptionSecret }}
{{- $_ := unset $keys "encryption" }}
{{- else if not $keys.encryption }}
{{- range until 3 }}
{{- if lookup "v1" "PersistentVolumeClaim" $.Release.Namespace (printf "data-%s-etcd-%d" $.Release.Name .) }}
{{- fail (printf "the garden's data is there, but not its key; restore Secret %s/%s-encryption from a backup" $.Release.Namespace $.Release.Name) }}
{{- end }}
{{- end }}
{{- $_ := set $keys "encryption" (dict "encryption.yaml" (include "espalier.encryption" . | b64enc)) }}
{{- end }}

{{- if $api.tlsSecret }}
{{- $_ := unset $keys "apiserver" }}
{{- else if not $keys.apiserver }}
{{- $_ := set $keys "apiserver" (include "espalier.certificate" (list $ "apiserver" (genCA "espalier" 3650)) | fromJson) }}
{{- end }}

{{- if $api.etcd.servers }}
{{- $keys = omit $keys "etcd" "etcd-client" "etcd-peer" }}
{{- else if not (and $keys.etcd (get $keys "etcd-client")) }}
{{- $ca := genCA "espalier-etcd" 3650 }}
{{- range $part := list "etcd" "etcd-client" }}
{{- $_ := set $keys $part (include "espalier.certificate" (list $ $part $ca) | fromJson) }}
{{- end }}
{{- end }}
{{- if not (or $api.etcd.servers (get $keys "etcd-peer")) }}
{{- $_ := set $keys "etcd-peer" (include "espalier.peerCertificates" . | fromJson) }}
{{- end }}
{{- $_ := set . "keys" $keys }}
{{- end }}
{{- end }}

{{/* Issues a part's certificate. Takes (list $ PART CA). The CA's private key is not stored anywhere. */}}
{{- define "espalier.certificate" -}}
{{- $name := include "espalier.name" (initial .) }}
{{- $issued := genSignedCert $name (list "127.0.0.1") (list (printf "%s.%s.svc" $name (first .).Release.Namespace)) 3650 (last .) }}
{{- dict "ca.crt" (b64enc (last .).Cert) "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key) | toJson }}
{{- end }}

{{/* etcd compares a caller's address with the hosts in its certificate, so the one for calling peers has none. */}}
{{- define "espalier.peerCertificates" -}}
{{- $ca := genCA "espalier-etcd-peer" 3650 }}
{{- $hosts := list }}
{{- range until 3 }}
{{- $hosts = append $hosts (include "espalier.etcdHost" (list $ .)) }}
{{- end }}
{{- $server := genSignedCert "etcd-peer" nil $hosts 3650 $ca }}
{{- $client := genSignedCert "etcd-peer" nil nil 3650 $ca }}
{{- dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $server.Cert) "tls.key" (b64enc $server.Key) "client.crt" (b64enc $client.Cert) "client.key" (b64enc $client.Key) | toJson }}
{{- end }}

{{- define "espalier.encryption" -}}
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources:
  - internalsecrets.core.gardener.cloud
  - controllerdeployments.core.gardener.cloud
  - shootstates.core.gardener.cloud
  providers:
  - secretbox:
      keys:
      - name: key1
        secret: {{ randBytes 32 }}
{{ end }}
