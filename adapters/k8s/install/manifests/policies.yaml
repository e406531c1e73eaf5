# Namespaces, Secrets and ConfigMaps belong to kube-apiserver, so they are guarded here and
# not by the garden's API server. The rights in the group espalier.dev stand for
# no real resource; Espalier and cluster admins have them. Their verb is not
# "delete", which the garbage collector has on everything.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: secret-finalizers.espalier.dev
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [secrets, configmaps], operations: [UPDATE]}
  variables:
  - name: removed
    expression: >-
      oldObject.metadata.?finalizers.orValue([]).filter(f,
        f in ['gardener.cloud/secretbinding', 'gardener.cloud/credentialsbinding', 'gardener.cloud/gardener', 'gardener.cloud/reference-protection'] &&
        !(f in object.metadata.?finalizers.orValue([])))
  validations:
  - expression: size(variables.removed) == 0 || authorizer.group('espalier.dev').resource('finalizers').check('release').allowed()
    reason: Forbidden
    message: "metadata.finalizers: only Espalier and cluster admins may remove the finalizer of a binding or of a Shoot's reference"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: secret-finalizers.espalier.dev
spec: {policyName: secret-finalizers.espalier.dev, validationActions: [Deny]}
---
# A Secret for a ServiceAccount's token needs the right to request that token. Without this
# policy, any admin of a Project could get the token of a ServiceAccount that owns the Project.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: token-secrets.espalier.dev
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {gardener.cloud/role: project}}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE]}
  variables:
  - name: account
    expression: object.metadata.?annotations[?'kubernetes.io/service-account.name'].orValue('')
  validations:
  - expression: >-
      object.?type.orValue('') != 'kubernetes.io/service-account-token' ||
      (oldObject != null && oldObject.metadata.?annotations[?'kubernetes.io/service-account.name'].orValue('') == variables.account) ||
      authorizer.group('').resource('serviceaccounts').subresource('token').namespace(request.namespace).name(variables.account).check('create').allowed()
    reason: Forbidden
    message: "type: a Secret for a ServiceAccount's token needs the right to create serviceaccounts/token"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: token-secrets.espalier.dev
spec: {policyName: token-secrets.espalier.dev, validationActions: [Deny]}
---
# Only Espalier deletes a Project's namespace. Because it may run as a cluster admin, the policy
# recognises its request by a resourceVersion precondition, which `kubectl delete` does not send.
# The request also needs the right to release projectnamespaces.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: project-namespaces.espalier.dev
spec:
  matchConstraints:
    objectSelector: {matchLabels: {gardener.cloud/role: project}}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE, DELETE]}
  validations:
  - expression: >-
      request.operation != 'DELETE' || has(oldObject.metadata.deletionTimestamp) ||
      (request.options.?preconditions.?resourceVersion.hasValue() && authorizer.group('espalier.dev').resource('projectnamespaces').check('release').allowed())
    reason: Forbidden
    message: only Espalier deletes a Project's namespace; delete the Project instead
  # Policies take effect a moment after they are stored. A dry run with this name is refused once they do.
  - expression: request.name != 'espalier-policy-probe'
    reason: Forbidden
    message: this name is reserved
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: project-namespaces.espalier.dev
spec: {policyName: project-namespaces.espalier.dev, validationActions: [Deny]}
