{{- /* The backup of the garden: its etcd, and what its Projects keep in this cluster. */}}
{{- if and (include "espalier.store" .) .Values.apiServer.enabled (not .Values.apiServer.etcd.servers) }}
{{- $part := list $ "backup" }}
{{- $name := include "espalier.name" $part }}
{{- $args := concat (list "etcd-backup") (include "espalier.backupFlags" $ | fromJsonArray) }}
{{- $args = append $args (print "--namespace=" .Release.Namespace) }}
{{- $args = append $args (print "--encryption-secret=" (.Values.apiServer.encryptionSecret | default (print .Release.Name "-encryption"))) }}
{{- $args = append $args (printf "--etcd-server=https://%s-etcd.%s.svc:2379" .Release.Name .Release.Namespace) }}
{{- $args = concat $args (list "--etcd-cafile=/srv/etcd/ca.crt" "--etcd-certfile=/srv/etcd/tls.crt" "--etcd-keyfile=/srv/etcd/tls.key") }}
{{- $args = append $args "--metrics-address=0.0.0.0:8080" }}
{{- $args = append $args "--backup-work-dir=/tmp" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  # Only one may write at a time. The next goes on from the last write that the store has.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{ include "espalier.selector" $part }}
  template:
    metadata:
      labels: {{ include "espalier.selector" $part }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "espalier.pod" $part | nindent 6 }}
      containers:
      - name: backup
        {{- include "espalier.image" $ | nindent 8 }}
        {{- include "espalier.container" $ | nindent 8 }}
        {{- include "espalier.storeEnv" $ | nindent 8 }}
        args: {{ toJson $args | replace "$" "$$" }}
        ports:
        - {name: metrics, containerPort: 8080}
        readinessProbe:
          {httpGet: {port: metrics, path: /readyz}, periodSeconds: 2, timeoutSeconds: 5}
        resources: {{ toJson (.Values.backup.resources | default dict) }}
        volumeMounts:
        - {name: etcd, mountPath: /srv/etcd, readOnly: true}
        - {name: tmp, mountPath: /tmp}
        {{- include "espalier.storeMounts" $ | nindent 8 }}
      volumes:
      - {name: etcd, secret: {secretName: {{ .Release.Name }}-etcd-client}}
      - {name: tmp, emptyDir: {}}
      {{- include "espalier.storeVolumes" $ | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  # The age of the backup matters most while the pod is not ready.
  publishNotReadyAddresses: true
  selector: {{ include "espalier.selector" $part }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
{{ include "espalier.account" $part }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "{{ .Release.Name }}:backup"
rules:
- {apiGroups: [""], resources: [namespaces, secrets, configmaps, serviceaccounts, resourcequotas], verbs: [list, watch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [list, watch]}
---
{{ include "espalier.grant" (list $ "backup" (print .Release.Name ":backup")) }}
{{- end }}
