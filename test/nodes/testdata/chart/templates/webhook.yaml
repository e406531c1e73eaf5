{{- $name := printf "web.%s.svc" .Release.Namespace }}
{{- $pair := genSelfSignedCert $name nil (list $name) 1 }}
apiVersion: v1
kind: Secret
metadata: {name: web}
data:
  tls.crt: {{ b64enc $pair.Cert }}
  tls.key: {{ b64enc $pair.Key }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: web}
webhooks:
- name: web.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }}}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [limitranges]}]
  clientConfig:
    service: {namespace: {{ .Release.Namespace }}, name: web, port: 8443, path: /deny}
    caBundle: {{ b64enc $pair.Cert }}
