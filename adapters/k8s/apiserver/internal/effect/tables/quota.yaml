Quota:
  spec: The limits. They hold only in a garden that runs with --enforce-quotas, and give a warning in any other.

QuotaSpec:
  clusterLifetimeDays: After how many days a Shoot is deleted. It needs --enforce-quotas.
  metrics: The most cpu, gpu, memory, storage.standard, storage.premium and loadbalancer that the Shoots may order
    together. It needs --enforce-quotas.
  scope: With the kind Project, the limits hold for each Project by itself. With Secret or WorkloadIdentity, they hold
    for all Shoots that use the Quota.
