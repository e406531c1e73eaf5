ShootState:
  spec: What the Shoot's extensions need on another Seed. The Shoot's Seed writes it.

ShootStateSpec:
  extensions: The state of each extension object that has one.
  resources: The objects that these states refer to, and the Secrets that are labelled persist=true.

ExtensionResourceState:
  kind: The kind of the extension object.
  name: Its name.
  purpose: Its purpose, if its kind has one.
  state: Its status.state.
  resources: Its status.resources.

ResourceData:
  data: The object, which is created in the Shoot's namespace on the next Seed.
  apiVersion: Its API version.
  kind: Its kind.
  name: Its name.
