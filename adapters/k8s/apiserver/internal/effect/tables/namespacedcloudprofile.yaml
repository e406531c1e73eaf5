NamespacedCloudProfile:
  spec: What the Project's Shoots get beyond the parent's offers.
  status: The profile that results.

NamespacedCloudProfileSpec:
  kubernetes: Other dates for versions that the parent offers. Changing it needs the verb modify-spec-kubernetes.
  limits: Limits in place of the parent's.
  machineImages: Further images and versions, and other dates for the parent's. Changing it needs the verb
    modify-spec-machineimages.
  machineTypes: Further machines that pools may order.
  parent: The CloudProfile to add to. It must exist, and cannot change.
  volumeTypes: Further disks that pools may order.

NamespacedCloudProfileStatus:
  cloudProfileSpec: The parent's spec with this profile's additions.
  observedGeneration: The generation of the spec that cloudProfileSpec was made from.
