apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shootbackups.espalier.dev
spec:
  group: espalier.dev
  scope: Namespaced
  names: {kind: ShootBackup, listKind: ShootBackupList, singular: shootbackup, plural: shootbackups}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Shoot, type: string, jsonPath: .spec.shoot}
    - {name: UID, type: string, jsonPath: .spec.uid}
    - {name: Seed, type: string, jsonPath: .status.seed}
    - {name: Deleted, type: string, jsonPath: .status.deleted}
    - {name: Expires, type: string, jsonPath: .status.expires}
    schema:
      openAPIV3Schema:
        description: A ShootBackup says what can be restored of one Shoot. Its Seed writes it, and it outlives the Shoot.
          Deleting it removes no backup.
        type: object
        properties:
          spec:
            type: object
            properties:
              shoot: {type: string, description: The name of the Shoot.}
              uid: {type: string, description: Its UID.}
          status:
            type: object
            properties:
              seed: {type: string, description: The Seed whose store has the newest backup.}
              epoch: {type: integer, description: It rises with each restore and each move.}
              holder: {type: string, description: The restore or the move that has made the data which are backed up.}
              revision: {type: integer, description: A revision of etcd that the backup is known to have reached.}
              handedOver: {type: boolean, description: The cluster has stopped for a move with all its writes stored.}
              spans:
                type: array
                description: The times of which every moment can be restored. The last one grows while the Shoot runs.
                items:
                  type: object
                  properties:
                    from: {type: string, format: date-time}
                    to: {type: string, format: date-time}
              made:
                type: object
                description: The last copy of the data that a restore or a move has made. The store may not have it yet.
                properties:
                  epoch: {type: integer}
                  holder: {type: string}
              earlier:
                type: array
                description: What is left in the stores of Seeds that the Shoot has moved away from.
                items:
                  type: object
                  properties:
                    seed: {type: string}
                    epoch: {type: integer}
                    spans:
                      type: array
                      items:
                        type: object
                        properties:
                          from: {type: string, format: date-time}
                          to: {type: string, format: date-time}
              manifest: {type: string, description: The JSON of a Shoot that is no longer in the garden.}
              deleted: {type: string, format: date-time, description: When the Shoot's deletion began.}
              expires: {type: string, format: date-time, description: When the deleted Shoot's backups are removed.}
              answer:
                type: object
                description: The result of the last request in the Shoot's annotation espalier.dev/backup.
                properties:
                  id: {type: string}
                  message: {type: string}
                  failed: {type: boolean}
              arrival:
                type: object
                description: What the Seed to which the Shoot is to move says about that.
                properties:
                  seed: {type: string}
                  generation: {type: integer}
                  obstacle: {type: string}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: espalier.dev:shootbackups-reader
  labels:
    rbac.gardener.cloud/aggregate-to-project-member: "true"
    rbac.gardener.cloud/aggregate-to-project-viewer: "true"
rules:
- apiGroups: [espalier.dev]
  resources: [shootbackups]
  verbs: [get, list, watch]
