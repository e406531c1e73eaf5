Shoot:
  spec: The cluster that you want. A field without effect gives a warning if it differs from its default.
  status: What Espalier has last done with the cluster, and how healthy the cluster is.

ShootSpec:
  accessRestrictions:
    about: Restrictions, such as eu-access-only, that the Shoot's region and its Seed must offer.
    warning: the API checks the region, and a Seed that you name, but the scheduler does not consider these
  cloudProfile: The profile from which the Shoot chooses its region, versions and machines.
  cloudProfileName: The older way to name a CloudProfile. The API keeps it in step with cloudProfile.
  controlPlane: How many replicas the control plane has.
  credentialsBindingName: The CredentialsBinding, in the Shoot's namespace, whose credentials the provider's extension
    gets. It cannot go away while the Shoot names it.
  dns: The DNS name of the API server. It needs a Seed that has spec.dns.
  exposureClassName:
    about: The ExposureClass whose Seed selector and tolerations a new Shoot gets.
    warning: the class guides scheduling, but Espalier exposes every API server in the same way
  extensions: Optional extensions to switch on, configure or switch off. Each enabled one gets an Extension object.
  hibernation: Stops the control plane, now or on a schedule. The cluster keeps its data, address and CAs.
  kubernetes: The version of Kubernetes, and the settings of its components.
  maintenance: When Espalier may update the cluster's versions, and which updates it makes unasked.
  networking: The cluster's address ranges, and the extension that provides the network of its pods.
  provider: The provider that builds the cluster's infrastructure and machines.
  purpose: One of evaluation, testing, development, production and infrastructure. Only testing changes anything,
    for it lets the scheduler choose a Seed in any region.
  region: One of the profile's regions. The scheduler looks for a Seed in it, and the provider builds there.
  resources: Secrets, ConfigMaps and WorkloadIdentities of the Shoot's namespace that extensions need. Espalier copies
    each to the Seed, with the prefix ref- before its name.
  schedulerName: With any name but default-scheduler, Espalier leaves the choice of a Seed to somebody else.
  secretBindingName: The SecretBinding, in the Shoot's namespace, whose Secret the provider's extension gets. It
    cannot go away while the Shoot names it.
  seedName: The Seed that hosts the control plane. The scheduler fills it in. To set it yourself, you need the right
    to update shoots/binding. Changing it through that subresource moves the Shoot.
  seedSelector: Narrows the Seeds among which the scheduler chooses.
  tolerations: The taints of Seeds that do not keep the Shoot away. Each must be on the Project's whitelist.

AccessRestrictionWithOptions:
  name: The name under which the region and the Seed list the restriction.

ControlPlane:
  highAvailability: Runs three etcd members, and two of each other component, where control planes are pods. You can
    add it to a running Shoot, but not remove it.

HighAvailability:
  failureTolerance: What the control plane survives the loss of.

FailureTolerance:
  type: With node, the replicas run on different nodes of the Seed. With zone, they run in different zones.

DNS:
  domain: The API server is named api.<domain>. The default is <shoot>.<project> under the Seed's first default
    domain. Any other domain needs a primary provider.
  providers: The DNS services that can make records in the domain. Espalier uses only the primary one.

DNSProvider:
  credentialsRef: The Secret or WorkloadIdentity, in the Shoot's namespace, with which the extension makes the record.
  primary: Marks the provider that makes the API server's record. A single provider is primary unless this is false.
  secretName: The older way to name the Secret of credentialsRef.
  type: The type of the DNSRecord, which chooses its extension. With unmanaged, you make the record yourself.
  zones: Chooses the hosted zone for the record.

DNSIncludeExclude:
  include: With exactly one item, that is the DNSRecord's zone. Otherwise the extension finds the zone itself.

Hibernation:
  enabled: Whether the cluster is to sleep. Schedules change this field.
  schedules: The times at which the cluster goes to sleep and wakes up.

HibernationSchedule:
  start: When to hibernate, as a cron expression such as "0 20 * * 1-5".
  end: When to wake up, as a cron expression such as "0 8 * * 1-5".
  location: The time zone of both expressions, such as Europe/Berlin. The default is UTC.

Kubernetes:
  kubeAPIServer: The settings of kube-apiserver. A change restarts it.
  kubeControllerManager: The settings of kube-controller-manager. A change restarts it.
  kubelet: The settings of the kubelet for each pool that has none of its own. The Worker object passes them to the
    provider's extension. Provider local uses only maxPods and featureGates.
  version: One of the profile's versions. If you give none, or only a minor such as 1.37, you get the newest that
    matches. It can rise by one minor at a time, and never falls.

KubeAPIServerConfig:
  admissionPlugins: Admission plugins to switch on, configure or switch off. Only those on an allow-list are accepted.
  auditConfig: Switches the cluster's audit log on, which `espalier logs -c audit` shows.
  featureGates: Switches feature gates of kube-apiserver on or off, by their names.
  runtimeConfig: Switches built-in APIs on or off, with keys such as api/beta or autoscaling/v1.
  serviceAccountConfig: The issuer and the lifetime of the cluster's ServiceAccount tokens.
  structuredAuthentication: Lets users log in to the cluster with tokens of an identity provider.

AuditConfig:
  auditPolicy: Which requests are recorded.

AuditPolicy:
  configMapRef: A ConfigMap in the Shoot's namespace, whose key "policy" has Kubernetes' audit Policy. Each
    reconciliation reads it again.

ServiceAccountConfig:
  acceptedIssuers: Earlier issuers whose tokens stay valid. The cluster's default issuer always is.
  extendTokenExpiration: Whether the token that a pod gets by default is valid for up to a year. The default is true.
  issuer: The issuer of new tokens. By default, each Shoot has one of its own.
  maxTokenExpiration: The longest lifetime that a request for a token gets, from 30 to 90 days. The default is no limit.

StructuredAuthentication:
  configMapName: A ConfigMap in the Shoot's namespace, whose key "config.yaml" has Kubernetes'
    AuthenticationConfiguration. Each reconciliation reads it again.

AdmissionPlugin:
  config: The plugin's own configuration object. Only EventRateLimit, PodNodeSelector, PodSecurity,
    PodTolerationRestriction and ResourceQuota take one.
  disabled: Switches the plugin off instead of on.
  name: The name by which kube-apiserver knows the plugin, such as AlwaysPullImages.

KubeControllerManagerConfig:
  featureGates: Switches feature gates of kube-controller-manager on or off, by their names.

Maintenance:
  autoUpdate: The updates that maintenance makes although no version has expired.
  confineSpecUpdateRollout: Makes your own edits of the spec wait for the time window, except for hibernation.
  timeWindow: The part of each day in which maintenance runs. The default is a random hour.

MaintenanceAutoUpdate:
  kubernetesVersion: Moves the control plane, and each pool with a version of its own, to the newest patch version.
  machineImageVersion: Moves each pool to the newest version of its image that the image's updateStrategy allows.
    An expired version is updated even without it.

MaintenanceTimeWindow:
  begin: The time of day at which the window opens, with its offset from UTC. 220000+0100 is 22:00 in UTC+1.
  end: The time of day at which the window closes, written like begin.

Networking:
  ipFamilies: The IP versions that the Network object asks for. The control plane and its Services always use IPv4,
    so IPv6 gives a warning.
  nodes: The range of the machines' addresses. The scheduler chooses no Seed whose networks overlap it. If it is
    absent, Espalier fills in what the Infrastructure reports.
  pods: The range of the pods' addresses, for the Network object. The default comes from the Seed.
  providerConfig: Passed unchanged to the network's extension, in the Network object.
  services: The IPv4 range of the Services' addresses, of size /29 or larger. The default comes from the Seed, or
    else is 10.96.0.0/16.
  type: The type of the Network object, which chooses its extension, such as calico.

Provider:
  controlPlaneConfig: Passed unchanged to the provider's extension, in the ControlPlane object.
  infrastructureConfig: Passed unchanged to the provider's extension, in the Infrastructure object.
  type: The provider, such as aws. It chooses the extension for the Infrastructure, ControlPlane and Worker objects,
    and the Seeds that fit.
  workers: The pools of machines. Without any, the Shoot is a control plane alone. Only provider local makes nodes of
    them, so any other gives a warning.
  workersSettings: The settings that all pools share.

ShootStatus:
  advertisedAddresses: The URLs of the API server, and the issuer of its ServiceAccount tokens.
  clusterIdentity: A name for the cluster that is unique across gardens.
  conditions: The results of the health checks.
  constraints: Findings that limit what can be done with the cluster, such as a webhook that prevents hibernation.
  gardener: The process that has last worked on the Shoot.
  hibernated: Whether the cluster is asleep.
  lastErrors: The errors of the steps that have failed in the last operation.
  lastHibernationTriggerTime: When a hibernation schedule was last applied.
  lastMaintenance: What the last maintenance has changed, or why it has failed.
  lastOperation: The operation that is running, or else the last one.
  networking: The address ranges that the cluster really has.
  observedGeneration: The generation of the spec that the last operation has started from.
  retryCycleStartTime: Since when the operation has been tried. It becomes Failed once retries have gone on too long.
  seedName: The Seed that has taken the Shoot on.
  technicalID: The name of the Shoot's namespace on its Seed.
  uid: The identifier that the Shoot got at its first operation.

ShootAdvertisedAddress:
  name: One of external, internal and service-account-issuer.
  url: The address itself.

LastMaintenance:
  description: The updates that maintenance has made or tried.
  failureReason: Why the updates were not made.
  state: Succeeded or Failed.
  triggeredTime: When maintenance ran.

NetworkingStatus:
  egressCIDRs: The ranges from which the cluster's outgoing traffic comes, as the Infrastructure reports them.
  nodes: The ranges that the machines use.
  pods: The ranges that the pods use.
  services: The ranges that the Services use.
