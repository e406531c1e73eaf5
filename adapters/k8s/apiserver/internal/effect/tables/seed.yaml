Seed:
  spec: Which Shoots the Seed can host, and what they get from it.
  status: What the process that serves the Seed has last reported.

SeedSpec:
  accessRestrictions:
    about: The restrictions that the Seed meets.
    warning: the API checks a Shoot that names this Seed, but the scheduler does not consider these
  backup: Where the control planes of the Seed's Shoots are backed up.
  dns: The domains under which the API servers of the Seed's Shoots get their names.
  extensions:
    about: Extensions to install on the Seed, or not to install although their registration asks for it.
    warning: these are installed, but Espalier creates no Extension object for a Seed, so a providerConfig has no effect
  ingress:
    about: The domain under which the Seed's extensions may publish endpoints.
    warning: extensions' charts get the domain, but Espalier runs no ingress controller and makes no DNS record for it
  networks: The Seed's own address ranges, and the default ranges of its Shoots.
  provider: Where the Seed runs. The scheduler compares it with each Shoot.
  settings: Switches for the Seed.
  taints: A Shoot is placed here only if it tolerates all of these.
  volume: The Seed's disks, for the charts of extensions.

Backup:
  credentialsRef: The Secret with the backups' key under "key" and, for a bucket, accessKeyID and secretAccessKey.
  provider: Any name. Without a url in providerConfig, the extension for BackupBuckets of this type is installed.
  providerConfig: It has the url of the store, and may have a retention with continuous, daily, weekly and deleted.

SeedDNS:
  defaults: The domains under which Shoots get a name without a DNS provider of their own. A new Shoot gets the first.
  internal: The domain under which each Shoot gets its internal address.
  provider: A DNS service whose extension is installed even while no Shoot needs it.

SeedDNSProvider:
  type: The type of DNSRecord that the extension serves.

SeedDNSProviderConfig:
  credentialsRef: The Secret or WorkloadIdentity with which the extension makes the records.
  domain: The domain. A Shoot's name is <shoot>.<project> under it.
  type: The type of the DNSRecords, which chooses their extension. With unmanaged, Espalier makes none.
  zone: The hosted zone for the records. Without it, the extension finds the zone itself.

Ingress:
  domain: Charts get it as gardener.seed.ingressDomain.

SeedNetworks:
  blockCIDRs:
    about: Ranges that control planes are not meant to reach.
    warning: extensions' charts get these ranges, but Espalier blocks no traffic
  ipFamilies: The IP versions of the Seed's networks. Control planes always use IPv4, so IPv6 gives a warning.
  nodes: The range of the Seed's machines. The scheduler places no Shoot here whose ranges overlap it.
  pods: The range of the Seed's pods. The scheduler places no Shoot here whose ranges overlap it.
  services: The range of the Seed's Services. The scheduler places no Shoot here whose ranges overlap it.
  shootDefaults: The ranges that a Shoot without its own gets when it is placed here.

ShootNetworks:
  pods: The default for spec.networking.pods of a Shoot with workers.
  services: The default for spec.networking.services of a Shoot.

SeedProvider:
  providerConfig: For the provider's extension, which reads it in its chart's values or in a Cluster object.
  region: The scheduler places only Shoots of this region here, unless they are for testing or of another provider.
  type: The provider, such as aws. Its extension is installed, and the scheduler places its Shoots here.
  zones: The Seed's zones. A Shoot that asks to tolerate the failure of a zone needs three.

SeedSettings:
  scheduling: How the scheduler treats the Seed.

SeedSettingScheduling:
  visible: If false, the scheduler skips the Seed. A Shoot can still name it.

SeedTaint:
  key: The key that a Shoot's toleration must have.
  value: The value that a Shoot's toleration must have.

SeedVolume:
  providers: Charts get the list as gardener.seed.volumeProviders, and the first name as gardener.seed.volumeProvider.

SeedVolumeProvider:
  name: The name of a provisioner of volumes.
  purpose: What its volumes are meant for.

SeedStatus:
  allocatable: Under the key shoots, how many Shoots the scheduler places here.
  capacity: Under the key shoots, how many Shoots the Seed could host, including those in reserve.
  clusterIdentity: The cluster that the Seed is. Espalier serves no other cluster under the Seed's name.
  conditions: GardenletReady says whether a process serves the Seed, and ExtensionsReady whether its extensions work.
  gardener: The process that serves the Seed.
  kubernetesVersion: The version of the Seed's own cluster.
  observedGeneration: The generation of the spec at the last report.
