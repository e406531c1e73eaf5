apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
gardenClientConnection: {qps: -1}
controllers:
  project: {minimumLifetimeDays: 0, staleGracePeriodDays: 0}
  seed: {shootMonitorPeriod: 1h}
