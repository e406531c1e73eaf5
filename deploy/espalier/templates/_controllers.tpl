{{/* The configuration files of the part "garden" or "seed", as the data of its ConfigMap. */}}
{{- define "espalier.files" -}}
{{- $root := first . }}
{{- $values := get $root.Values (last .) }}
{{- $config := deepCopy $values.config }}
{{- $_ := merge $config (dict "leaderElection" (dict "resourceNamespace" $root.Release.Namespace "resourceName" (include "espalier.name" .))) }}
{{- if eq (last .) "garden" }}
{{- $_ := merge $config (dict "apiVersion" "controllermanager.config.gardener.cloud/v1alpha1" "kind" "ControllerManagerConfiguration") }}
{{- else }}
{{- $_ := merge $config (dict "apiVersion" "gardenlet.config.gardener.cloud/v1alpha1" "kind" "GardenletConfiguration") }}
{{- if $root.Values.gardenKubeconfigSecret }}
{{- $_ := merge $config (dict "seedClientConnection" (dict "kubeconfig" "/srv/config/seed.kubeconfig")) }}
seed.kubeconfig: |
  apiVersion: v1
  kind: Config
  current-context: seed
  contexts: [{name: seed, context: {cluster: seed, user: seed}}]
  clusters: [{name: seed, cluster: {server: "https://kubernetes.default.svc", certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt}}]
  users: [{name: seed, user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}}]
{{- end }}
{{- with $values.controlPlanes.images }}
images.yaml: {{ dict "images" . | toYaml | toJson }}
{{- end }}
{{- end }}
config.yaml: {{ toYaml $config | toJson }}
{{- end }}

{{/* The arguments of `espalier run`. Each "$" is doubled, or Kubernetes would expand $(NAME) as a variable. */}}
{{- define "espalier.arguments" -}}
{{- $root := first . }}
{{- $values := get $root.Values (last .) }}
{{- $args := list "run" "--config=/srv/config/config.yaml" "--metrics-address=0.0.0.0:8080" (print "--controllers=" (join "," $values.controllers)) }}
{{- if $root.Values.gardenKubeconfigSecret }}
{{- $args = append $args "--kubeconfig=/srv/garden/kubeconfig" }}
{{- end }}
{{- if $root.Values.shootMetrics }}
{{- $args = append $args "--shoot-metrics" }}
{{- end }}
{{- if and $root.Values.enforceQuotas (eq (last .) "garden") }}
{{- $args = append $args "--enforce-quotas" }}
{{- end }}
{{- with $values.controlPlanes }}
{{- if ne (eq .serviceType "NodePort") (not (empty .nodeAddress)) }}
{{- fail "seed.controlPlanes.serviceType NodePort and nodeAddress go together; give both or neither" }}
{{- end }}
{{- range $flag, $value := dict "service-type" .serviceType "node-address" .nodeAddress "storage-class" .storageClass "volume-size" .volumeSize "image-vector" (ternary "" "/srv/config/images.yaml" (empty .images)) }}
{{- if $value }}
{{- $args = append $args (printf "--%s=%s" $flag $value) }}
{{- end }}
{{- end }}
{{- if ne (int (.servicePort | default 443)) 443 }}
{{- $args = append $args (printf "--service-port=%d" (int .servicePort)) }}
{{- end }}
{{- range .imagePullSecrets }}
{{- $args = append $args (printf "--image-pull-secret=%s/%s" $root.Release.Namespace .name) }}
{{- end }}
{{- $args = append $args (print "--restore-image=" (include "espalier.imageName" $root)) }}
{{- $args = append $args "--backup-work-dir=/tmp" }}
{{- if include "espalier.store" $root }}
{{- $args = concat $args (include "espalier.backupFlags" $root | fromJsonArray) }}
{{- end }}
{{- range $key, $value := .serviceAnnotations }}
{{- $args = append $args (printf "--service-annotation=%s=%s" $key $value) }}
{{- end }}
{{- end }}
{{- toJson $args | replace "$" "$$" }}
{{- end }}
