# With the defaults, the chart turns a plain cluster into a garden that is also its own Seed.
# docs/kubernetes.md and docs/takeover.md describe the other ways to install it.

image:
  # Required: the repository to which you have pushed Espalier's image.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
nodeSelector: {}
tolerations: []
# The priority class of the chart's pods. The default is a class of the chart's own, above those of Shoots' pods.
priorityClassName: ""

# If the garden is another cluster, the name of a Secret that has the garden's kubeconfig under the key "kubeconfig".
gardenKubeconfigSecret: ""
# ServiceAccounts for controllers that run in other clusters and use this cluster as their garden.
# Each entry has a name and a role, which is "garden" or "seed".
remoteAccounts: []

# Holds Shoots to the limits of their Quotas, and deletes those that outlive a Quota's clusterLifetimeDays.
# Read docs/quotas.md before you switch it on.
enforceQuotas: false

# Adds the metric espalier_shoot_info, which has a series for each Shoot.
shootMetrics: false

# The garden's API, along with the static roles and the admission policies.
apiServer:
  enabled: true
  replicas: 2
  # The port on which its pods listen. Some clusters' firewalls let kube-apiserver reach only certain ones.
  port: 8443
  resources:
    requests: {cpu: 100m, memory: 200Mi}
  # The names of your own Secrets, to use instead of those that the chart generates. You need them with tools that
  # only render charts, such as Argo CD, because those would generate new keys each time.
  encryptionSecret: ""  # It has the key encryption.yaml.
  tlsSecret: ""         # It has the keys tls.crt and tls.key, issued for RELEASE-apiserver.NAMESPACE.svc
  caBundle: ""          # The CA that has signed that certificate, in PEM format.
  etcd:
    # The URLs of your own etcd. If there are none, the chart runs one.
    servers: []
    # The Secret with the client certificate for your own etcd. It has the keys ca.crt, tls.crt and tls.key.
    tlsSecret: ""
    # The members of the chart's etcd: 1 or 3. Three need as many nodes. You can go from 1 to 3, but not back.
    members: 1
    image: registry.k8s.io/etcd:3.7.0-0
    storageClass: ""
    volumeSize: 10Gi
    resources:
      requests: {cpu: 50m, memory: 200Mi}

# The garden's controllers and the scheduler.
garden:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 100Mi}
  # The controllers to run, in the notation of --controllers.
  controllers: ["*", scheduler, rollout]
  # The keys of a ControllerManagerConfiguration. docs/configuration.md lists them.
  config:
    gardenClientConnection: {qps: -1}

# The controllers that make this cluster a Seed, along with the Seed's CRDs and priority classes.
seed:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 150Mi}
  controllers: ["*"]
  # The keys of a GardenletConfiguration. If the Seed does not exist, it is created from seedConfig.
  config:
    gardenClientConnection: {qps: -1}
    seedConfig:
      metadata: {name: local}
      spec:
        provider: {type: local, region: local}
  # Allows the Seed's controllers to install extensions. The charts of extensions bring roles of their own,
  # so this makes the controllers as powerful as a cluster admin.
  installExtensions: false
  controlPlanes:
    # The type of each Shoot's API server Service: ClusterIP, LoadBalancer or NodePort. NodePort needs nodeAddress.
    serviceType: ClusterIP
    serviceAnnotations: {}
    servicePort: 443
    nodeAddress: ""
    storageClass: ""
    volumeSize: 10Gi
    # Images to use instead of those from registry.k8s.io. docs/kubernetes.md shows the format.
    images: []
    # Secrets in the release's namespace with which those images are pulled. Each Shoot's namespace gets a copy.
    imagePullSecrets: []

# Continuous backups of the garden, and of the Shoots of a Seed that names no store. docs/backups.md describes them.
backup:
  # s3://BUCKET/PREFIX[?endpoint=https://HOST&region=NAME]. Without this or volumeClaim, there are no backups.
  url: ""
  # A claim to use instead of a bucket. Several pods mount it, so it usually needs the mode ReadWriteMany.
  volumeClaim: ""
  # The Secret with the key that encrypts them, under "key". For a bucket it also has accessKeyID and secretAccessKey.
  secret: ""
  # How long they are kept. The defaults are {continuous: 24h, daily: 168h, weekly: 744h, deleted: 72h}.
  retention: {}
  # Fills the garden's etcd from the store, if that etcd has no data.
  restore: false
  # The moment to restore, such as 2026-06-01T12:00:00Z. The default is the latest.
  restoreTo: ""
  resources:
    requests: {cpu: 20m, memory: 100Mi}

serviceMonitor:
  enabled: false
  labels: {}
