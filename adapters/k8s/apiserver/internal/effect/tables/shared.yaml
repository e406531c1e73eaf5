# The types that several kinds have.
AccessRestriction:
  name: The name by which a Shoot's spec.accessRestrictions asks for it.

CRI:
  containerRuntimes: Further runtimes, such as gvisor. An image lists those that it supports. A pool gets a
    ContainerRuntime object for each that it lists.
  name: The container runtime, which is containerd.

ContainerRuntime:
  providerConfig: In a pool, it is passed unchanged to the runtime's extension. In a profile, it has no effect.
  type: The name of the runtime, which chooses its extension.

CloudProfileReference:
  kind: CloudProfile or, in a Shoot, also NamespacedCloudProfile. A Shoot's default is CloudProfile.
  name: The name of the profile. A NamespacedCloudProfile must be in the Shoot's namespace.

Extension:
  disabled: Switches off an extension that its registration enables for all.
  providerConfig: In a Shoot, it is passed unchanged to the extension. In a Seed, it has no effect.
  type: The type under which a ControllerRegistration lists the extension.

NamedResourceReference:
  name: The name by which an extension's configuration or a chart's values refer to the object.
  resourceRef: The object, by its apiVersion, kind and name.

SeedSelector:
  matchExpressions: Requirements that a Seed's labels must all meet.
  matchLabels: Labels that a Seed must all have.
  providerTypes: The providers of the Seeds that will do, or "*" for any. Without it, a Seed must have the Shoot's own.

Toleration:
  key: The key of a Seed's taint.
  value: The value that the taint must have. On a whitelist, a toleration without one permits every value.

Condition:
  codes: Classes of the problem, for programs to act on.
  lastTransitionTime: When the status last changed.
  lastUpdateTime: When the reason or the message last changed.
  message: The finding, for people to read.
  reason: The finding, as one word for programs.
  status: One of True, False, Unknown and Progressing.
  type: What the condition is about.

Gardener:
  id: Identifies the process.
  name: The name of the process's host.
  version: The version that the process reports.

LastError:
  codes: Classes of the error. They decide whether the operation is tried again.
  description: What went wrong.
  lastUpdateTime: When the error was recorded.
  taskID: The step that has failed.

LastOperation:
  description: What the operation is doing or waiting for, or how it has ended.
  lastUpdateTime: When the operation last reported.
  progress: The percentage of the steps that are done.
  state: Such as Processing or Succeeded. After Error the operation is tried again, and after Failed it is not.
  type: One of Create, Reconcile and Delete.
