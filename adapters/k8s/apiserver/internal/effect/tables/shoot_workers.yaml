# Extensions get these fields in the Worker, OperatingSystemConfig and ContainerRuntime objects.
Worker:
  annotations: Annotations for the pool's nodes.
  cri: The container runtime of the pool's machines. The image must offer it. The default is containerd.
  dataVolumes: Further disks for each machine.
  kubeletDataVolumeName: The one of the dataVolumes that is to hold the kubelet's data.
  kubernetes: A version and kubelet settings for this pool, in place of the Shoot's.
  labels: Labels for the pool's nodes. Espalier adds some of its own, such as the pool's name.
  machine: The type, image and architecture of the pool's machines.
  machineControllerManager: Timeouts and limits for the controller of the machines, which the provider's extension gets.
  maxSurge: How many machines an update may add beyond the pool's size, as a number or a percentage.
  maxUnavailable: How many machines an update may take out of service at once, as a number or a percentage.
  maximum: The largest size of the pool. Quotas count the pool at this size.
  minimum: The smallest size of the pool. Provider local keeps the pool at this size.
  name: Identifies the pool within the Shoot, in at most 15 characters. It becomes part of other objects' names.
  priority: The pool's rank when one of several pools has to grow. The provider's extension gets it.
  providerConfig: Passed unchanged to the provider's extension, with the pool in the Worker object.
  systemComponents: Whether the pool's nodes are labelled as a place for the cluster's own pods.
  taints: Taints for the pool's nodes.
  updateStrategy: AutoRollingUpdate, which replaces machines to update them. The API refuses to switch on updates in
    place.
  volume: The root disk of each machine.
  zones: The zones of the Shoot's region that the pool spreads over. The profile must offer them.

WorkersSettings:
  sshAccess: Whether the machines are to accept SSH connections.

SSHAccess:
  enabled: If true, which is the default, Espalier makes a key pair and gives the provider its public key.

Machine:
  architecture: amd64 or arm64. The default is that of the machine type.
  image: The operating system. The default comes from the profile.
  type: One of the profile's machine types.

ShootMachineImage:
  name: One of the profile's images. It is also the type of the pool's OperatingSystemConfigs.
  providerConfig: Passed unchanged to the image's extension, in the OperatingSystemConfigs.
  version: One of the image's versions. If you give none, or only its beginning, you get the newest that matches.

Volume:
  encrypted: Asks the provider to encrypt the disk.
  name: A name by which the provider can refer to the disk.
  size: The disk's capacity, such as 50Gi.
  type: One of the profile's volume types.

DataVolume:
  encrypted: Asks the provider to encrypt the disk.
  name: Identifies the disk within the pool.
  size: The disk's capacity, such as 100Gi.
  type: One of the profile's volume types.

WorkerKubernetes:
  kubelet: Replaces the Shoot's spec.kubernetes.kubelet as a whole. The Worker object passes it to the provider's
    extension. Provider local uses only maxPods and featureGates.
  version: Keeps the pool on a version of its own, which may not be newer than the control plane's.

WorkerSystemComponents:
  allow: If true, which is the default, the nodes get the label worker.gardener.cloud/system-components.

MachineControllerManagerSettings:
  autoPreserveFailedMachineMax: How many failed machines are kept for inspection at one time.
  disableHealthTimeout: Keeps an unhealthy machine from being replaced. It is for pools that are updated in place.
  inPlaceUpdateTimeout: How long an update in place may take.
  machineCreationTimeout: How long a new machine may take to join the cluster.
  machineDrainTimeout: How long the pods of a machine may take to leave before it is removed.
  machineHealthTimeout: How long a machine may be unhealthy before it is replaced.
  machinePreserveTimeout: How long a machine is kept for inspection.
  maxEvictRetries: How often the eviction of a pod is tried before the pod is deleted.
  nodeConditions: The conditions of a node that make its machine count as unhealthy.

KubeletConfig:
  containerLogMaxFiles: How many log files are kept for each container.
  containerLogMaxSize: The size at which a container's log starts a new file.
  cpuCFSQuota: Whether containers are throttled at their CPU limits.
  cpuManagerPolicy: none, or static to give some pods cores of their own. A change asks for new machines.
  evictionHard: The shortages at which pods are evicted at once. A change asks for new machines.
  evictionMaxPodGracePeriod: The most seconds that a pod gets to stop in a soft eviction.
  evictionMinimumReclaim: How much an eviction frees beyond its threshold.
  evictionPressureTransitionPeriod: How long a node keeps reporting a shortage after it has ended.
  evictionSoft: The shortages at which pods are evicted if they last for evictionSoftGracePeriod.
  evictionSoftGracePeriod: How long each shortage of evictionSoft is tolerated.
  failSwapOn: Whether the kubelet refuses to start on a machine with swap.
  featureGates: Switches feature gates of the kubelet on or off, by their names.
  imageGCHighThresholdPercent: How full the disk may get before unused images are removed.
  imageGCLowThresholdPercent: How full the disk is when the removal of images stops.
  imageMaximumGCAge: How long an unused image stays even on an empty disk. Zero means no limit.
  imageMinimumGCAge: How long an unused image stays even on a full disk.
  imagePullCredentialsVerificationPolicy: When a pod must show credentials for an image that the node has already.
  kubeReserved: What is set aside for the kubelet and the container runtime. A change asks for new machines.
  maxParallelImagePulls: How many images a node pulls at one time.
  maxPods: How many pods fit on a node.
  memorySwap: Whether pods may use swap.
  podPidsLimit: How many processes a pod may have.
  preloadedImagesVerificationAllowlist: The preloaded images that a pod may use without showing credentials.
  protectKernelDefaults: Makes the kubelet fail rather than change the kernel's settings.
  registryBurst: How many pulls may exceed registryPullQPS for a moment.
  registryPullQPS: How many pulls a node may start in a second.
  seccompDefault: Gives the runtime's seccomp profile to each pod that chooses none.
  serializeImagePulls: Makes a node pull one image after the other.
  singleProcessOOMKill: Kills only one process of a container that is out of memory, instead of all.
  streamingConnectionIdleTimeout: How long an idle exec or port-forward stays open.

KubeletConfigEviction:
  imageFSAvailable: The least free space on the disk of the images, as a quantity or a percentage.
  imageFSInodesFree: The fewest free inodes on the disk of the images, as a quantity or a percentage.
  memoryAvailable: The least free memory, as a quantity or a percentage.
  nodeFSAvailable: The least free space on the kubelet's disk, as a quantity or a percentage.
  nodeFSInodesFree: The fewest free inodes on the kubelet's disk, as a quantity or a percentage.

KubeletConfigEvictionMinimumReclaim:
  imageFSAvailable: The space to free on the disk of the images.
  imageFSInodesFree: The inodes to free on the disk of the images.
  memoryAvailable: The memory to free.
  nodeFSAvailable: The space to free on the kubelet's disk.
  nodeFSInodesFree: The inodes to free on the kubelet's disk.

KubeletConfigEvictionSoftGracePeriod:
  imageFSAvailable: How long the disk of the images may be short of space.
  imageFSInodesFree: How long the disk of the images may be short of inodes.
  memoryAvailable: How long the node may be short of memory.
  nodeFSAvailable: How long the kubelet's disk may be short of space.
  nodeFSInodesFree: How long the kubelet's disk may be short of inodes.

KubeletConfigReserved:
  cpu: The processor time that pods cannot request.
  ephemeralStorage: The disk space that pods cannot request.
  memory: The memory that pods cannot request.
  pid: The number of process IDs that pods cannot use.

MemorySwapConfiguration:
  swapBehavior: NoSwap, or LimitedSwap to give pods a share that follows their memory requests.
