# The controller upgrades only Shoots that a Rollout's author may change, so nobody may name another author. Anyone who
# may edit a Rollout can stop it. The policy comes first, so that it is in force when the kind is served.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rollout-authors.espalier.dev
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [espalier.dev], apiVersions: ["*"], resources: [rollouts], operations: [CREATE, UPDATE]}
  variables:
  - name: isAuthor
    expression: >-
      object.spec.author.user == request.userInfo.username &&
      object.spec.author.?groups.orValue([]).all(g, g in request.userInfo.groups)
  - name: onlyStops
    expression: >-
      oldObject != null &&
      object.spec.author == oldObject.spec.author &&
      object.spec.maxUnavailable == oldObject.spec.maxUnavailable &&
      duration(object.spec.soak) == duration(oldObject.spec.soak) &&
      object.spec.?resumes.orValue(0) == oldObject.spec.?resumes.orValue(0) &&
      object.spec.?ignored.orValue([]) == oldObject.spec.?ignored.orValue([]) &&
      (object.spec.?paused.orValue(false) || !oldObject.spec.?paused.orValue(false))
  - name: isAdmin
    expression: "['users', 'groups'].all(r, authorizer.group('').resource(r).check('impersonate').allowed())"
  validations:
  - expression: variables.isAuthor || variables.onlyStops || variables.isAdmin
    reason: Forbidden
    messageExpression: >-
      'spec.author: the user must be ' + request.userInfo.username + ', and the groups must be your own'
  - expression: >-
      !object.spec.allNamespaces || variables.onlyStops ||
      authorizer.group('core.gardener.cloud').resource('shoots').check('list').allowed()
    reason: Forbidden
    message: "spec.allNamespaces: this needs the right to list the Shoots of all namespaces"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rollout-authors.espalier.dev
spec: {policyName: rollout-authors.espalier.dev, validationActions: [Deny]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.espalier.dev
spec:
  group: espalier.dev
  scope: Namespaced
  names: {kind: Rollout, listKind: RolloutList, singular: rollout, plural: rollouts}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Selector, type: string, jsonPath: .spec.selector}
    - {name: Version, type: string, jsonPath: .spec.version}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Upgraded, type: integer, jsonPath: .status.upgraded}
    - {name: Selected, type: integer, jsonPath: .status.selected}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message, priority: 1}
    schema:
      openAPIV3Schema:
        description: A Rollout upgrades Shoots in waves, a canary first. It halts when one that was healthy breaks.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [selector, version, author]
            x-kubernetes-validations:
            - rule: self.selector == oldSelf.selector && self.allNamespaces == oldSelf.allNamespaces && self.version == oldSelf.version
              message: selector, allNamespaces and version cannot change; create another Rollout
            - rule: self.?aborted.orValue(false) || !oldSelf.?aborted.orValue(false)
              message: an abort cannot be taken back; create another Rollout
            properties:
              selector:
                type: string
                maxLength: 4096
                description: A label selector, such as env=dev. An empty one selects every Shoot.
              allNamespaces:
                type: boolean
                default: false
                description: Select Shoots in all namespaces, and not only in the Rollout's own.
              version:
                type: string
                maxLength: 32
                pattern: ^[0-9]{1,4}\.[0-9]{1,4}(\.[0-9]{1,4})?$
                description: A minor of Kubernetes, such as "1.36", or a whole version.
              maxUnavailable:
                type: integer
                format: int32
                minimum: 1
                default: 1
                description: How many Shoots each wave after the canary has.
              soak:
                type: string
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms)){1,4}$
                default: 0s
                description: How long the upgraded Shoots are watched after each wave, such as 30m.
              paused: {type: boolean, description: Start no further wave.}
              aborted: {type: boolean, description: End the Rollout for good.}
              resumes: {type: integer, format: int32, description: Raise this to go on after a halt.}
              ignored:
                type: array
                maxItems: 1000
                items: {type: string, maxLength: 130, pattern: "^[^/]+/[^/]+$"}
                description: Shoots, as NAMESPACE/NAME, that are not upgraded and halt nothing.
              author:
                type: object
                required: [user]
                description: Whoever writes the Rollout. It upgrades only Shoots that this user may patch.
                properties:
                  user: {type: string, minLength: 1}
                  groups: {type: array, items: {type: string}, description: Those of the user's groups that are to count.}
          status:
            type: object
            properties:
              phase: {type: string, description: "Progressing, Paused, Halted, Completed or Aborted."}
              message: {type: string}
              observedGeneration: {type: integer, format: int64}
              version: {type: string, description: The whole version that the canary got. All others get the same.}
              wave: {type: integer, description: The number of the last wave that has begun.}
              soakBegan: {type: string, format: date-time, description: When the last of that wave's Shoots had finished.}
              canaryPassed: {type: boolean}
              haltedBy: {type: string, description: The Shoot that has halted the Rollout since the last wave began.}
              resumes: {type: integer, description: spec.resumes as it was at the last halt.}
              forbidden: {type: array, items: {type: string}, description: Selected Shoots that the author may not change.}
              upgraded: {type: integer, description: How many of the selected Shoots have the version.}
              selected: {type: integer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: espalier.dev:rollouts-writer
  labels: {rbac.gardener.cloud/aggregate-to-project-member: "true"}
rules:
- {apiGroups: [espalier.dev], resources: [rollouts], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: espalier.dev:rollouts-reader
  labels: {rbac.gardener.cloud/aggregate-to-project-viewer: "true"}
rules:
- {apiGroups: [espalier.dev], resources: [rollouts], verbs: [get, list, watch]}
