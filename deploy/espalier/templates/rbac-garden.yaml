{{- /* The rights that controllers have in the garden, whether they run in this cluster or in another. */}}
{{- if not .Values.gardenKubeconfigSecret }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "{{ .Release.Name }}:garden"
rules:
- {apiGroups: [core.gardener.cloud], resources: [backupbuckets, backupentries, cloudprofiles, namespacedcloudprofiles, shoots], verbs: [get, list, watch]}
# For managing Projects, with their namespaces, ResourceQuotas and RBAC objects.
- {apiGroups: [core.gardener.cloud], resources: [projects], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [resourcequotas], verbs: [get, list, watch, create, patch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings, rolebindings], verbs: [get, list, watch, create, patch, delete]}
# The controllers give members rights that they do not have themselves.
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind, escalate]}
- {apiGroups: [espalier.dev], resources: [finalizers, projectnamespaces], verbs: [release]}
# For setting finalizers and labels on objects that are in use.
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, patch]}
- apiGroups: [core.gardener.cloud]
  resources: [controllerdeployments, controllerregistrations, internalsecrets, quotas, secretbindings, seeds]
  verbs: [get, list, watch, patch]
- {apiGroups: [security.gardener.cloud], resources: [credentialsbindings, workloadidentities], verbs: [get, list, watch, patch]}
# For keeping what Shoots name. A Shoot is patched only to remove a finalizer that Gardener has left on it.
- {apiGroups: [""], resources: [configmaps], verbs: [patch]}
- {apiGroups: [core.gardener.cloud], resources: [exposureclasses], verbs: [get, list, watch, patch]}
- {apiGroups: [core.gardener.cloud], resources: [cloudprofiles, namespacedcloudprofiles, namespacedcloudprofiles/status, shoots], verbs: [patch]}
{{- if .Values.enforceQuotas }}
# For deleting the Shoots that have outlived their Quota's lifetime.
- {apiGroups: [core.gardener.cloud], resources: [shoots], verbs: [patch, delete]}
{{- end }}
# For rollouts, which upgrade only the Shoots that their authors may change.
- {apiGroups: [espalier.dev], resources: [rollouts], verbs: [get, list, watch]}
- {apiGroups: [espalier.dev], resources: [rollouts/status], verbs: [patch]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
# For planning the installation of extensions, scheduling Shoots, and monitoring the heartbeats of Seeds.
- {apiGroups: [core.gardener.cloud], resources: [controllerinstallations], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
- {apiGroups: [core.gardener.cloud], resources: [projects/status, seeds/status, shoots/status, shoots/binding], verbs: [patch]}
- {apiGroups: [core.gardener.cloud], resources: [projects/finalizers, seeds/finalizers], verbs: [update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
# A lasting failure is reported in a labelled Event if it cannot be written to the object's status.
- {apiGroups: [""], resources: [events], verbs: [list, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "{{ .Release.Name }}:seed"
rules:
- apiGroups: [core.gardener.cloud]
  resources: [cloudprofiles, controllerdeployments, controllerregistrations, namespacedcloudprofiles, projects, secretbindings]
  verbs: [get, list, watch]
- {apiGroups: [security.gardener.cloud], resources: [credentialsbindings, workloadidentities], verbs: [get]}
- {apiGroups: [core.gardener.cloud], resources: [shoots, controllerinstallations], verbs: [get, list, watch, patch]}
- {apiGroups: [core.gardener.cloud], resources: [shoots/status, seeds/status, controllerinstallations/status], verbs: [patch]}
- {apiGroups: [core.gardener.cloud], resources: [shoots/finalizers], verbs: [update]}
- {apiGroups: [espalier.dev], resources: [finalizers], verbs: [release]}
# For the controllers' own Seed, and for the Seeds that they make from Shoots.
- {apiGroups: [core.gardener.cloud], resources: [seeds], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch]}
- {apiGroups: [""], resources: [namespaces], verbs: [create]}
# For reading the credentials and resources of Shoots, and for publishing their CAs.
- {apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [core.gardener.cloud], resources: [internalsecrets], verbs: [get, create, patch, delete]}
# For saying what can be restored, and for taking the state of extensions from one Seed to the next.
- {apiGroups: [espalier.dev], resources: [shootbackups], verbs: [get, create, update, delete]}
- {apiGroups: [core.gardener.cloud], resources: [shootstates], verbs: [get, create, patch, delete]}
# For giving extensions access to the garden.
- {apiGroups: [""], resources: [serviceaccounts], verbs: [create, delete]}
- {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
# A lasting failure is reported in a labelled Event if it cannot be written to the object's status.
- {apiGroups: [""], resources: [events], verbs: [list, create, patch]}

{{- range $part := list "garden" "seed" }}
{{- if (get $.Values $part).enabled }}
---
{{ include "espalier.grant" (list $ $part (printf "%s:%s" $.Release.Name $part)) }}
{{- end }}
{{- end }}

{{- range .Values.remoteAccounts }}
{{- $part := print "remote-" .name }}
---
{{ include "espalier.account" (list $ $part) }}
---
{{ include "espalier.grant" (list $ $part (printf "%s:%s" $.Release.Name .role)) }}
{{- end }}
{{- else if .Values.remoteAccounts }}
{{- fail "remoteAccounts belong in the garden's cluster, but gardenKubeconfigSecret says that this is another" }}
{{- end }}
