# Espalier has no ManagedSeeds. But gardenctl asks whether a Seed is one, and can cope only with the answer "not found",
# not with an unknown kind. So the kind is served, and no object of it can be created.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: managedseeds.seedmanagement.gardener.cloud
spec:
  group: seedmanagement.gardener.cloud
  names: {kind: ManagedSeed, plural: managedseeds}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    selectableFields:
    - jsonPath: .spec.shoot.name
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations:
        - rule: "false"
          message: Espalier has no ManagedSeeds; annotate the Shoot with shoot.gardener.cloud/use-as-seed=true instead
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              shoot:
                type: object
                properties:
                  name: {type: string}
