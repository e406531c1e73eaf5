{{- if and .Values.apiServer.enabled (not .Values.apiServer.etcd.servers) }}
{{- include "espalier.keys" $ }}
{{- $etcd := .Values.apiServer.etcd }}
{{- $part := list $ "etcd" }}
{{- $name := include "espalier.name" $part }}
{{- $members := include "espalier.etcdMembers" $ | int }}
{{- include "espalier.checkEtcdMembers" $ }}
{{- $backup := .Values.backup | default dict }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
data:
  etcd.yaml: {{ include "espalier.etcdConfig" $ | toJson }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  replicas: {{ $members }}
  serviceName: {{ $name }}
  # With the default policy, OrderedReady, a pod that never becomes ready would never be replaced.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ include "espalier.selector" $part }}
  template:
    metadata:
      labels: {{ include "espalier.selector" $part }}
      annotations:
        espalier.dev/digest: {{ list (pick .keys "etcd" "etcd-peer") (include "espalier.etcdConfig" $) | toJson | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      {{- include "espalier.pod" $part | nindent 6 }}
      {{- if eq $members 3 }}
      # Two members on one node would lose the quorum together.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {{ include "espalier.selector" $part }}
      initContainers:
      - name: join
        {{- include "espalier.image" $ | nindent 8 }}
        {{- include "espalier.container" $ | nindent 8 }}
        env:
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        args:
        - etcd-join
        - --name=$(POD)
        {{- range until $members }}
        - --peer={{ $name }}-{{ . }}=https://{{ include "espalier.etcdHost" (list $ .) }}:2380
        {{- end }}
        - --config=/srv/shared/etcd.yaml
        - --output=/srv/config/etcd.yaml
        - --etcd-server=https://{{ $name }}.{{ .Release.Namespace }}.svc:2379
        - --etcd-cafile=/srv/client/ca.crt
        - --etcd-certfile=/srv/client/tls.crt
        - --etcd-keyfile=/srv/client/tls.key
        resources: {{ toJson $etcd.resources }}
        volumeMounts:
        - {name: shared, mountPath: /srv/shared, readOnly: true}
        - {name: config, mountPath: /srv/config}
        - {name: client, mountPath: /srv/client, readOnly: true}
        - {name: peer, mountPath: /srv/peer, readOnly: true}
        - {name: data, mountPath: /srv/data, readOnly: true}
      {{- else if $backup.restore }}
      {{- $args := concat (list "etcd-restore" "--data-dir=/srv/data") (include "espalier.storeFlags" $ | fromJsonArray) }}
      {{- with $backup.restoreTo }}
      {{- $args = append $args (print "--to=" .) }}
      {{- end }}
      initContainers:
      - name: restore
        {{- include "espalier.image" $ | nindent 8 }}
        {{- include "espalier.container" $ | nindent 8 }}
        {{- include "espalier.storeEnv" $ | nindent 8 }}
        args: {{ toJson $args | replace "$" "$$" }}
        resources: {{ toJson $etcd.resources }}
        volumeMounts:
        - {name: data, mountPath: /srv/data}
        {{- include "espalier.storeMounts" $ | nindent 8 }}
      {{- end }}
      containers:
      - name: etcd
        image: {{ $etcd.image | quote }}
        {{- include "espalier.container" $ | nindent 8 }}
        command: [/usr/local/bin/etcd]
        args: [--config-file=/srv/config/etcd.yaml]
        ports:
        - {name: client, containerPort: 2379}
        - {name: peer, containerPort: 2380}
        - {name: probes, containerPort: 2381}
        startupProbe:
          {httpGet: {port: probes, path: /readyz}, periodSeconds: 1, failureThreshold: 600, timeoutSeconds: 10}
        readinessProbe:
          {httpGet: {port: probes, path: /readyz}, periodSeconds: 5, timeoutSeconds: 10}
        livenessProbe:
          {httpGet: {port: probes, path: /livez}, failureThreshold: 6, timeoutSeconds: 10}
        resources: {{ toJson $etcd.resources }}
        volumeMounts:
        - {name: tls, mountPath: /srv/tls, readOnly: true}
        - {name: peer, mountPath: /srv/peer, readOnly: true}
        - {name: config, mountPath: /srv/config, readOnly: true}
        - {name: data, mountPath: /srv/data}
      volumes:
      - {name: tls, secret: {secretName: {{ $name }}}}
      - {name: peer, secret: {secretName: {{ $name }}-peer}}
      {{- if eq $members 3 }}
      - {name: client, secret: {secretName: {{ $name }}-client}}
      - {name: shared, configMap: {name: {{ $name }}}}
      - {name: config, emptyDir: {}}
      {{- else }}
      - {name: config, configMap: {name: {{ $name }}}}
      {{- end }}
      {{- if $backup.restore }}
      {{- include "espalier.storeVolumes" $ | nindent 6 }}
      {{- end }}
  # Neither Helm nor Kubernetes deletes this claim.
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with $etcd.storageClass }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources:
        requests: {storage: {{ $etcd.volumeSize }}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  selector: {{ include "espalier.selector" $part }}
  ports:
  - {name: client, port: 2379, targetPort: client}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "espalier.selector" $part }}
  ingress:
  - from:
    - podSelector:
        matchLabels: {{ include "espalier.selector" (list $ "apiserver") }}
    - podSelector:
        matchLabels: {{ include "espalier.selector" (list $ "backup") }}
    ports:
    - {port: client, protocol: TCP}
  - from:
    - podSelector:
        matchLabels: {{ include "espalier.selector" $part }}
    ports:
    - {port: 2379, protocol: TCP}
    - {port: 2380, protocol: TCP}
{{- if eq $members 3 }}
{{- range until $members }}
---
# Members must find each other in order to become ready. The API server asks a new one whether it runs.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ include "espalier.selector" $part }}
spec:
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: {{ $name }}-{{ . }}}
  ports:
  - {name: client, port: 2379, targetPort: client}
  - {name: peer, port: 2380, targetPort: 2380}
{{- end }}
---
{{ include "espalier.budget" $part }}
{{- end }}
{{- end }}
