ControllerRegistration:
  spec: What the extension serves, and how it gets onto Seeds.

ControllerRegistrationSpec:
  deployment: How and where Espalier installs the extension. Without it, you run the extension yourself.
  resources: The kinds and types of object that the extension serves. A Seed that needs one gets the extension.

ControllerResource:
  autoEnable: With shoot, each Shoot gets this Extension unless it disables it. With seed, the extension is installed
    on each Seed, but gets no object for it.
  kind: A kind of extension object, such as Infrastructure or Extension.
  lifecycle: Where in a Shoot's operation this Extension has its turn.
  primary: Whether the extension is the one that answers these objects, which is the default. Each kind and type has
    only one such extension.
  reconcileTimeout: How long a Shoot waits for this Extension. The default is three minutes.
  type: The spec.type of the objects, such as aws.
  workerlessSupported: Whether this Extension works for Shoots without workers.

ControllerResourceLifecycle:
  delete: BeforeKubeAPIServer, which is the default, or AfterKubeAPIServer.
  reconcile: BeforeKubeAPIServer, AfterWorker or the default, AfterKubeAPIServer.

ControllerRegistrationDeployment:
  deploymentRefs: The one ControllerDeployment with the extension's chart.
  policy: OnDemand, the default, installs the extension where it is needed. Always installs it on every Seed, and
    AlwaysExceptNoShoots on every Seed with a Shoot.
  seedSelector: Limits the extension to Seeds with these labels. Only an extension without primary resources may have it.

DeploymentRef:
  name: The name of the ControllerDeployment.
