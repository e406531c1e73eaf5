# What the garden of `espalier up` records, unless --audit-policy replaces it. The first rule that matches counts.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
# Of the garden's own work, only what it does to users' objects by itself: maintenance, schedules and deletions.
- level: Metadata
  users: [espalier]
  verbs: [update, patch, delete]
  resources: [{group: core.gardener.cloud, resources: [shoots]}]
- level: Metadata
  users: [espalier]
  verbs: [delete]
  resources: [{group: core.gardener.cloud, resources: [projects]}]
- level: None
  users: [espalier, "system:apiserver", "system:kube-aggregator", "system:kube-controller-manager"]
- level: None
  userGroups: ["system:serviceaccounts:kube-system"]
# Extensions write these every few seconds.
- level: None
  userGroups: ["system:serviceaccounts"]
  resources: [{group: coordination.k8s.io}, {group: events.k8s.io}, {group: "", resources: [events]}]
- level: None
  nonResourceURLs: [/api, /api/*, /apis, /apis/*, /openapi/*, /version, /healthz*, /livez*, /readyz*]
# These kinds hold no secret, so the log has what was written.
- level: Request
  userGroups: ["system:authenticated"]
  verbs: [create, update, patch]
  resources:
  - {group: core.gardener.cloud, resources: [projects, shoots, shoots/*, secretbindings, quotas]}
  - {group: security.gardener.cloud, resources: [credentialsbindings]}
  - {group: rbac.authorization.k8s.io}
# Requests without valid credentials are left out, or anyone could push the other entries out of the rotated files.
- level: Metadata
  userGroups: ["system:authenticated"]
