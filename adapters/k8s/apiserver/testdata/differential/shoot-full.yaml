# Nearly every field that a Shoot with workers can have.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata:
  name: full
  namespace: garden-dev
  labels: {team: blue}
  annotations: {example.com/note: hello}
spec:
  cloudProfile: {kind: CloudProfile, name: sky}
  credentialsBindingName: sky
  region: north
  purpose: production
  seedName: north
  seedSelector:
    matchLabels: {tier: gold}
    matchExpressions: [{key: network, operator: In, values: [private]}]
    providerTypes: [sky]
  schedulerName: default-scheduler
  tolerations: [{key: dedicated, value: dev}]
  exposureClassName: private
  accessRestrictions: [{name: eu-only, options: {support.example.com/access: "true"}}]
  controlPlane: {highAvailability: {failureTolerance: {type: zone}}}
  dns:
    domain: full.example.org
    providers:
    - {type: sky-dns, primary: true, credentialsRef: {apiVersion: v1, kind: Secret, name: sky}}
  extensions: [{type: certificates, disabled: false, providerConfig: {issuer: own}}]
  resources:
  - {name: extra, resourceRef: {apiVersion: v1, kind: Secret, name: extra}}
  - {name: webhook, resourceRef: {apiVersion: v1, kind: Secret, name: webhook}}
  - {name: policy, resourceRef: {apiVersion: v1, kind: ConfigMap, name: audit}}
  hibernation:
    enabled: false
    schedules: [{start: "0 20 * * *", end: "0 6 * * *", location: Europe/Berlin}]
  maintenance:
    autoUpdate: {kubernetesVersion: true, machineImageVersion: true}
    timeWindow: {begin: "220000+0100", end: "230000+0100"}
    confineSpecUpdateRollout: false
    autoRotation:
      credentials:
        observability: {rotationPeriod: 168h0m0s}
        sshKeypair: {rotationPeriod: 168h0m0s}
        etcdEncryptionKey: {rotationPeriod: 168h0m0s}
  monitoring: {alerting: {emailReceivers: [team@example.com]}}
  networking:
    type: calico
    ipFamilies: [IPv4]
    nodes: 10.250.0.0/16
    pods: 100.96.0.0/11
    services: 100.64.0.0/13
    providerConfig: {overlay: true}
  systemComponents:
    coreDNS: {autoscaling: {mode: horizontal}, rewriting: {commonSuffixes: [.example.com]}}
    nodeLocalDNS:
      {enabled: true, forceTCPToClusterDNS: true, forceTCPToUpstreamDNS: true, disableForwardToUpstreamDNS: true}
  kubernetes:
    version: 1.36.2
    etcd:
      main: {autoscaling: {minAllowed: {cpu: 500m, memory: 1Gi}}}
      events: {autoscaling: {minAllowed: {memory: 1Gi}}}
    kubeAPIServer:
      featureGates: {APIResponseCompression: true}
      admissionPlugins:
      - {name: PodNodeSelector, disabled: false}
      - {name: ValidatingAdmissionWebhook, kubeconfigSecretName: webhook}
      apiAudiences: [kubernetes]
      auditConfig: {auditPolicy: {configMapRef: {name: audit}}}
      runtimeConfig: {batch/v1: true}
      serviceAccountConfig:
        issuer: https://issuer.example.com
        acceptedIssuers: ["https://old.example.com"]
        extendTokenExpiration: true
        maxTokenExpiration: 1000h0m0s
      watchCacheSizes: {resources: [{apiGroup: apps, resource: deployments, size: 100}]}
      requests: {maxNonMutatingInflight: 400, maxMutatingInflight: 200}
      eventTTL: 1h0m0s
      logging: {verbosity: 2, httpAccessVerbosity: 1}
      defaultNotReadyTolerationSeconds: 300
      defaultUnreachableTolerationSeconds: 300
      encryptionConfig: {resources: [configmaps, statefulsets.apps], provider: {type: aescbc}}
      structuredAuthentication: {configMapName: access}
      structuredAuthorization: {configMapName: access, kubeconfigs: [{authorizerName: own, secretName: webhook}]}
      autoscaling: {minAllowed: {cpu: "1", memory: 1Gi}}
      tlsMinVersion: VersionTLS13
    kubeControllerManager:
      featureGates: {APIResponseCompression: true}
      nodeCIDRMaskSize: 24
      nodeMonitorGracePeriod: 40s
      horizontalPodAutoscaler:
        cpuInitializationPeriod: 5m0s
        downscaleStabilization: 5m0s
        initialReadinessDelay: 30s
        syncPeriod: 30s
        tolerance: 0.1
    kubeScheduler: {featureGates: {APIResponseCompression: true}, profile: bin-packing}
    kubeProxy: {featureGates: {APIResponseCompression: true}, mode: IPTables, enabled: true}
    kubelet:
      featureGates: {APIResponseCompression: true, NodeSwap: true}
      cpuCFSQuota: true
      cpuManagerPolicy: none
      evictionHard:
        {memoryAvailable: 100Mi, imageFSAvailable: 5%, imageFSInodesFree: 5%, nodeFSAvailable: 5%, nodeFSInodesFree: 5%}
      evictionSoft:
        {memoryAvailable: 200Mi, imageFSAvailable: 9%, imageFSInodesFree: 9%, nodeFSAvailable: 9%, nodeFSInodesFree: 9%}
      evictionSoftGracePeriod:
        {memoryAvailable: 30s, imageFSAvailable: 30s, imageFSInodesFree: 30s, nodeFSAvailable: 30s, nodeFSInodesFree: 30s}
      evictionMinimumReclaim:
        {memoryAvailable: 1Mi, imageFSAvailable: 1Mi, imageFSInodesFree: 1Mi, nodeFSAvailable: 1Mi, nodeFSInodesFree: 1Mi}
      evictionMaxPodGracePeriod: 90
      evictionPressureTransitionPeriod: 4m0s
      maxPods: 110
      podPidsLimit: 1000
      failSwapOn: false
      memorySwap: {swapBehavior: LimitedSwap}
      kubeReserved: {cpu: 80m, memory: 1Gi, ephemeralStorage: 1Gi, pid: 20k}
      imageGCHighThresholdPercent: 50
      imageGCLowThresholdPercent: 40
      imageMinimumGCAge: 2m0s
      imageMaximumGCAge: 24h0m0s
      serializeImagePulls: false
      maxParallelImagePulls: 3
      registryPullQPS: 5
      registryBurst: 10
      seccompDefault: true
      containerLogMaxSize: 100Mi
      containerLogMaxFiles: 5
      protectKernelDefaults: true
      singleProcessOOMKill: true
      imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages
      preloadedImagesVerificationAllowlist: [registry.example.com/base]
    clusterAutoscaler:
      scaleDownDelayAfterAdd: 1h0m0s
      scaleDownDelayAfterDelete: 1s
      scaleDownDelayAfterFailure: 3m0s
      scaleDownUnneededTime: 30m0s
      scaleDownUtilizationThreshold: 0.5
      scanInterval: 10s
      expander: least-waste
      maxNodeProvisionTime: 20m0s
      maxGracefulTerminationSeconds: 600
      startupTaints: [example.com/starting]
      statusTaints: [example.com/busy]
      newPodScaleUpDelay: 1s
      ignoreDaemonsetsUtilization: false
      verbosity: 2
      maxScaleDownParallelism: 10
      maxDrainParallelism: 1
      initialNodeGroupBackoffDuration: 5m0s
      maxNodeGroupBackoffDuration: 30m0s
      nodeGroupBackoffResetTimeout: 3h0m0s
      emitPerNodeGroupMetrics: true
      maxBinpackingTime: 5m0s
      autoscaling: {minAllowed: {memory: 1Gi}}
    verticalPodAutoscaler:
      enabled: true
      evictAfterOOMThreshold: 10m0s
      evictionRateBurst: 1
      evictionRateLimit: 0.5
      evictionTolerance: 0.5
      recommendationMarginFraction: 0.15
      updaterInterval: 1m0s
      recommenderInterval: 1m0s
      targetCPUPercentile: 0.9
      recommendationLowerBoundCPUPercentile: 0.5
      recommendationUpperBoundCPUPercentile: 0.95
      targetMemoryPercentile: 0.9
      recommendationLowerBoundMemoryPercentile: 0.5
      recommendationUpperBoundMemoryPercentile: 0.95
      cpuHistogramDecayHalfLife: 24h0m0s
      memoryHistogramDecayHalfLife: 24h0m0s
      memoryAggregationInterval: 24h0m0s
      memoryAggregationIntervalCount: 8
      maxAllowed: {cpu: "8", memory: 32Gi}
      recommenderUpdateWorkerCount: 10
  provider:
    type: sky
    controlPlaneConfig: {balancer: true}
    infrastructureConfig: {shared: true}
    workersSettings: {sshAccess: {enabled: true}, sysctls: {fs.file-max: "1000000"}}
    workers:
    - name: main
      minimum: 2
      maximum: 6
      maxSurge: 1
      maxUnavailable: 25%
      zones: [north-a, north-b]
      machine: {type: small, architecture: amd64, image: {name: tux, version: 2.0.0}}
      cri: {name: containerd, containerRuntimes: [{type: gvisor}]}
      volume: {name: root, type: fast, size: 50Gi, encrypted: true}
      dataVolumes: [{name: kubelet, type: slow, size: 100Gi, encrypted: true}]
      kubeletDataVolumeName: kubelet
      labels: {role: web}
      annotations: {example.com/note: hello}
      taints: [{key: role, value: web, effect: NoSchedule}]
      caBundle: "-----BEGIN CERTIFICATE-----\nMIIBMDCB46ADAgECAhQ/lVBOrqKcdD9LqmH8ksse4WxmTjAFBgMrZXAwDTELMAkG\nA1UEAwwCY2EwIBcNMjYxMjI3MTM0ODIxWhgPMjEyNjEyMDMxMzQ4MjFaMA0xCzAJ\nBgNVBAMMAmNhMCowBQYDK2VwAyEA9QT5RYUMXmgSyN33yWXAjrKRtT0nwGxKCMHj\n8oksRSGjUzBRMB0GA1UdDgQWBBT3SiT1/OoSC7X9pDs4/HwLYchPqjAfBgNVHSME\nGDAWgBT3SiT1/OoSC7X9pDs4/HwLYchPqjAPBgNVHRMBAf8EBTADAQH/MAUGAytl\ncANBAAganExaxJtdx3uBzUOo7GtDoNdOnxi5e2+861/hgqLugGf+UoVSSH/brpn7\nWt8MRqVx4Q2BilBa/+tpSzdWHQ4=\n-----END CERTIFICATE-----\n"
      providerConfig: {spot: true}
      systemComponents: {allow: true}
      sysctls: {net.ipv4.tcp_syncookies: "1"}
      priority: 10
      updateStrategy: AutoRollingUpdate
      kubernetes: {version: 1.35.2, kubelet: {maxPods: 64, kubeReserved: {cpu: 100m, memory: 1Gi}}}
      machineControllerManager:
        machineDrainTimeout: 2h0m0s
        machineHealthTimeout: 10m0s
        machineCreationTimeout: 20m0s
        maxEvictRetries: 10
        nodeConditions: [KernelDeadlock]
        machinePreserveTimeout: 72h0m0s
        autoPreserveFailedMachineMax: 1
      clusterAutoscaler:
        scaleDownUtilizationThreshold: 0.5
        scaleDownGpuUtilizationThreshold: 0.5
        scaleDownUnneededTime: 30m0s
        scaleDownUnreadyTime: 20m0s
        maxNodeProvisionTime: 20m0s
    - {name: arm, minimum: 0, maximum: 1, zones: [north-a], machine: {type: arm, architecture: arm64}}
