# The defaults make a plain cluster a garden and its one Seed. docs/kubernetes.md has the other uses.

image:
  # Required: where you have pushed the image.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
nodeSelector: {}
tolerations: []

# A Secret whose key "kubeconfig" reaches the garden, if that is another cluster.
gardenKubeconfigSecret: ""
# ServiceAccounts for controllers in other clusters whose garden this one is.
# Each has a name, and the role "garden" or "seed".
remoteAccounts: []

# The garden's API, along with the static roles and the admission policies.
apiServer:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 200Mi}
  # Secrets of your own, in place of those that the chart makes. Tools that only
  # render charts need them, because they would make new keys each time.
  encryptionSecret: ""  # encryption.yaml
  tlsSecret: ""         # tls.crt and tls.key, for RELEASE-apiserver.NAMESPACE.svc
  caBundle: ""          # the PEM of the CA that has signed that certificate
  etcd:
    # URLs of an etcd of your own. Without any, the chart runs one with a single member.
    servers: []
    # Its client's Secret: ca.crt, tls.crt and tls.key.
    tlsSecret: ""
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
  # As in --controllers.
  controllers: ["*", scheduler]
  # Keys of a ControllerManagerConfiguration.
  config:
    gardenClientConnection: {qps: -1}

# The controllers that make this cluster a Seed, along with the Seed's CRDs and priority classes.
seed:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 150Mi}
  controllers: ["*"]
  # Keys of a GardenletConfiguration. The Seed is created from seedConfig if it is missing.
  config:
    gardenClientConnection: {qps: -1}
    seedConfig:
      metadata: {name: local}
      spec:
        provider: {type: local, region: local}
  # Lets them install extensions. Their charts bring roles of their own, so this amounts to cluster-admin.
  installExtensions: false
  controlPlanes:
    # ClusterIP, LoadBalancer, or NodePort along with nodeAddress.
    serviceType: ClusterIP
    serviceAnnotations: {}
    nodeAddress: ""
    storageClass: ""
    volumeSize: 10Gi
    # Entries of an image vector.
    images: []

serviceMonitor:
  enabled: false
  labels: {}
