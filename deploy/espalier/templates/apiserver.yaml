{{- if .Values.apiServer.enabled }}
{{- include "espalier.keys" $ }}
{{- $api := .Values.apiServer }}
{{- $part := list $ "apiserver" }}
{{- $name := include "espalier.name" $part }}
{{- if .Values.gardenKubeconfigSecret }}
{{- fail "gardenKubeconfigSecret says that the garden is another cluster; set apiServer.enabled to false" }}
{{- else if ne (empty $api.etcd.servers) (empty $api.etcd.tlsSecret) }}
{{- fail "apiServer.etcd.servers and apiServer.etcd.tlsSecret go together; give both or neither" }}
{{- else if ne (empty $api.tlsSecret) (empty $api.caBundle) }}
{{- fail "apiServer.tlsSecret and apiServer.caBundle go together; give both or neither" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  replicas: {{ $api.replicas }}
  selector:
    matchLabels: {{ include "espalier.selector" $part }}
  template:
    metadata:
      labels: {{ include "espalier.selector" $part }}
      annotations:
        espalier.dev/digest: {{ omit .keys "etcd" "etcd-peer" | toJson | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "espalier.pod" $part | nindent 6 }}
      containers:
      - name: apiserver
        {{- include "espalier.image" $ | nindent 8 }}
        {{- include "espalier.container" $ | nindent 8 }}
        args:
        - apiserver
        - --address=0.0.0.0:{{ $api.port | default 8443 }}
        - --shutdown-delay-duration=3s
        - --tls-cert-file=/srv/tls/tls.crt
        - --tls-private-key-file=/srv/tls/tls.key
        - --encryption-provider-config=/srv/encryption/encryption.yaml
        - {{ print "--etcd-servers=" (join "," $api.etcd.servers | default (printf "https://%s-etcd.%s.svc:2379" .Release.Name .Release.Namespace)) | quote }}
        - --etcd-cafile=/srv/etcd/ca.crt
        - --etcd-certfile=/srv/etcd/tls.crt
        - --etcd-keyfile=/srv/etcd/tls.key
        {{- if not $api.etcd.servers }}
        - --maintain-etcd
        {{- end }}
        {{- if .Values.enforceQuotas }}
        - --enforce-quotas
        {{- end }}
        ports:
        - {name: https, containerPort: {{ $api.port | default 8443 }}}
        startupProbe:
          {httpGet: {scheme: HTTPS, port: https, path: /readyz}, periodSeconds: 1, failureThreshold: 300, timeoutSeconds: 10}
        readinessProbe:
          {httpGet: {scheme: HTTPS, port: https, path: /readyz}, periodSeconds: 5, timeoutSeconds: 10}
        livenessProbe:
          {httpGet: {scheme: HTTPS, port: https, path: "/livez?exclude=etcd"}, failureThreshold: 6, timeoutSeconds: 10}
        resources: {{ toJson $api.resources }}
        volumeMounts:
        - {name: tls, mountPath: /srv/tls, readOnly: true}
        - {name: encryption, mountPath: /srv/encryption, readOnly: true}
        - {name: etcd, mountPath: /srv/etcd, readOnly: true}
      volumes:
      - {name: tls, secret: {secretName: {{ $api.tlsSecret | default $name | quote }}}}
      - {name: encryption, secret: {secretName: {{ $api.encryptionSecret | default (print .Release.Name "-encryption") | quote }}}}
      - {name: etcd, secret: {secretName: {{ $api.etcd.tlsSecret | default (print .Release.Name "-etcd-client") | quote }}}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  selector: {{ include "espalier.selector" $part }}
  ports:
  - {name: https, port: 443, targetPort: https}
{{- range $i, $api := list "v1.core" "v1beta1.core" "v1alpha1.security" }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $api }}.gardener.cloud
spec:
  version: {{ splitList "." $api | first }}
  group: {{ splitList "." $api | last }}.gardener.cloud
  groupPriorityMinimum: 10000
  versionPriority: {{ sub 20 $i }}
  service: {name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}, port: 443}
  caBundle: {{ b64enc $.Values.apiServer.caBundle | default (dig "apiserver" "ca.crt" "" $.keys) }}
{{- end }}
---
{{ include "espalier.account" $part }}
---
{{ include "espalier.budget" $part }}
{{- end }}
