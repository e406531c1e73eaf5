{{- if and .Values.apiServer.enabled (not .Values.apiServer.etcd.servers) }}
{{- include "espalier.keys" $ }}
{{- $etcd := .Values.apiServer.etcd }}
{{- $part := list $ "etcd" }}
{{- $name := include "espalier.name" $part }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "espalier.metadata" $part | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # With the default policy, OrderedReady, a pod that never becomes ready would never be replaced.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ include "espalier.selector" $part }}
  template:
    metadata:
      labels: {{ include "espalier.selector" $part }}
      annotations:
        espalier.dev/digest: {{ toJson .keys.etcd | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      {{- include "espalier.pod" $part | nindent 6 }}
      containers:
      - name: etcd
        image: {{ $etcd.image | quote }}
        {{- include "espalier.container" $ | nindent 8 }}
        command: [/usr/local/bin/etcd]
        args:
        - --data-dir=/srv/data
        - --listen-client-urls=https://0.0.0.0:2379
        - --advertise-client-urls=https://{{ $name }}.{{ .Release.Namespace }}.svc:2379
        - --listen-metrics-urls=http://0.0.0.0:2381
        - --cert-file=/srv/tls/tls.crt
        - --key-file=/srv/tls/tls.key
        - --trusted-ca-file=/srv/tls/ca.crt
        - --client-cert-auth=true
        - --enable-grpc-gateway=false
        # A single member has no peers, but etcd insists on listening for them.
        - --listen-peer-urls=http://127.0.0.1:0
        - --log-level=warn
        ports:
        - {name: client, containerPort: 2379}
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
        - {name: data, mountPath: /srv/data}
      volumes:
      - {name: tls, secret: {secretName: {{ $name }}}}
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
    ports:
    - {port: client, protocol: TCP}
{{- end }}
