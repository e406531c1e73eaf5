CloudProfile:
  spec: What Shoots of this provider may choose from.

CloudProfileSpec:
  controlPlane: What Shoots may ask of their control planes.
  kubernetes: The versions of Kubernetes on offer.
  limits: How large a Shoot may become.
  machineCapabilities: The properties, such as the architecture, in which a machine type and an image must agree.
  machineImages: The operating systems that pools may run.
  machineTypes: The machines that pools may order.
  providerConfig: For the provider's extension, which reads it in each Shoot's Cluster object.
  regions: The regions that Shoots may choose, with their zones.
  seedSelector: Narrows the Seeds among which the scheduler chooses for the profile's Shoots.
  type: The provider, which each of the profile's Shoots must have too.
  volumeTypes: The disks that pools may order.

CloudProfileControlPlane:
  allowZonePinning: Whether the API accepts a Shoot with spec.controlPlane.zones. Espalier pins no control plane.

KubernetesSettings:
  versions: The versions that Shoots and pools may choose, and that maintenance moves them to. One that a Shoot uses
    cannot be removed.

ExpirableVersion:
  classification: The version's stage, such as preview, supported or deprecated. A preview is never chosen for you.
  expirationDate: From then on, nobody can choose the version, and maintenance moves Shoots off it.
  lifecycle: The stages that the version goes through, in place of classification and expirationDate.
  version: A whole version, such as 1.37.2.

LifecycleStage:
  classification: One of unavailable, preview, supported, deprecated and expired.
  startTime: When the stage begins. Without it, the stage has always begun.

MachineImage:
  name: The name by which pools choose the image. It is also the type of their OperatingSystemConfigs.
  updateStrategy: How far maintenance moves a pool unasked. With patch it stays within its minor version, with minor
    within its major version, and with major, the default, it gets the newest.
  versions: The versions that pools may choose, and that maintenance moves them to. One that a pool uses cannot be
    removed.

MachineImageVersion:
  architectures: The architectures that the version runs on. The default is amd64.
  capabilityFlavors: The builds of the version, each with the values that it supports of the machineCapabilities. One
    of them must fit a pool's machine type.
  classification: The version's stage, such as preview, supported or deprecated. A preview is never chosen for you.
  cri: The container runtimes that pools may ask of the version.
  expirationDate: From then on, nobody can choose the version, and maintenance moves pools off it.
  inPlaceUpdates: Whether pools that are updated in place may use the version.
  kubeletVersionConstraint: The Kubernetes versions of the pools that may use the version, such as ">= 1.35".
  lifecycle: The stages that the version goes through, in place of classification and expirationDate.
  version: A whole version, such as 1877.4.0.

InPlaceUpdates:
  minVersionForUpdate: The oldest version from which a machine can be updated to this one in place.
  supported: Must be true for a pool that is updated in place to use the version.

MachineType:
  architecture: amd64, which is the default, or arm64. A pool's image must run on it.
  capabilities: The values that the machine supports of the machineCapabilities. It supports all values of one that
    is left out.
  cpu: The number of cores. Quotas count it, and the Worker object passes it on.
  gpu: The number of graphics processors. Quotas count it, and the Worker object passes it on.
  memory: The size of the memory. Quotas count it, and the Worker object passes it on.
  name: The name by which pools choose the machine type.
  storage: The root disk that comes with the machine.
  usable: If false, no further pool can choose the machine type.

MachineTypeStorage:
  class: standard or premium, which says under which metric Quotas count the disk.
  minSize: The smallest root disk that a pool may order.
  size: The disk's capacity, which Quotas count for a pool that orders no volume.
  type: The name by which a pool's volume can choose this disk.

Region:
  accessRestrictions: The restrictions that Shoots in the region may ask for.
  name: The name by which Shoots choose the region.
  zones: The zones that pools may choose.

AvailabilityZone:
  name: The name by which pools choose the zone.
  unavailableMachineTypes: The machine types that a pool in this zone cannot choose.
  unavailableVolumeTypes: The volume types that a pool in this zone cannot choose.

VolumeType:
  class: standard or premium, which says under which metric Quotas count the disk.
  minSize: The smallest disk of this type that a pool may order.
  name: The name by which pools choose the volume type.
  usable: If false, no further pool can choose the volume type.

Limits:
  maxNodesTotal: The most nodes of one Shoot. The API holds the sizes of its pools against it.

CapabilityDefinition:
  name: The name of the capability, such as architecture.
  values: The values that machine types and images may list for it.
