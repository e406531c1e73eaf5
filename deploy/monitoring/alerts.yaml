# Prometheus rules for Espalier. Test them with `promtool test rules alerts_test.yaml`.
groups:
- name: espalier
  rules:
  - alert: EspalierDown
    expr: absent(espalier_survey_success == 1)
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: "No Espalier process is at work."
      description: "Check its pods or process, and who holds its Lease."
  - alert: EspalierSeedSilent
    expr: sum(espalier_seeds{ready!="True"}) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "Seeds without a heartbeat: {{ $value }}."
      description: "`espalier status` names them."
  - alert: EspalierShootsFailed
    expr: sum by (seed) (espalier_shoots{state="Failed"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Shoots on Seed {{ $labels.seed }} that wait for a person: {{ $value }}."
      description: "`espalier explain shoot/NAME` says what helps."
  - alert: EspalierShootsUnhealthy
    expr: sum by (seed) (espalier_shoots{health=~"unhealthy|unknown",state!="Failed"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "Unhealthy Shoots on Seed {{ $labels.seed }}: {{ $value }}."
      description: "`espalier status` names them."
  - alert: EspalierShootsPending
    expr: sum(espalier_shoots{state="Pending"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "Shoots that cannot start: {{ $value }}."
      description: "No Seed fits them or has room. `espalier status` says which."
  - alert: EspalierDeletionBlocked
    expr: max by (kind) (espalier_blocked_deletion_oldest_age_seconds) > 6 * 3600
    labels: {severity: warning}
    annotations:
      summary: "The deletion of a {{ $labels.kind }} has been blocked for more than six hours."
      description: "`espalier explain` shows the chain of blockers."
  - alert: EspalierProjectAboutToBeDeleted
    expr: min(espalier_stale_project_next_deletion_timestamp_seconds) - time() < 7 * 86400
    labels: {severity: warning}
    annotations:
      summary: "An unused Project will be deleted within a week."
      description: "`espalier plan --at 7d` names it."
  - alert: EspalierCertificateNotRenewed
    expr: min by (seed) (espalier_certificate_expiry_timestamp_seconds{certificate="server"}) - time() < 30 * 86400
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: "A Shoot's API server on Seed {{ $labels.seed }} has a certificate that ends within 30 days."
      description: "It should have been renewed 73 days before its end. Espalier's log says why it was not."
  - alert: EspalierCAExpiring
    expr: min by (seed) (espalier_certificate_expiry_timestamp_seconds{certificate="ca"}) - time() < 365 * 86400
    labels: {severity: warning}
    annotations:
      summary: "A Shoot on Seed {{ $labels.seed }} has CAs that end within a year."
      description: "Rotate them, as docs/rotation.md describes."
  - alert: EspalierShootBackupsOld
    expr: max by (seed) (espalier_shoot_backup_age_seconds) > 300
    labels: {severity: critical}
    annotations:
      summary: "A running Shoot on Seed {{ $labels.seed }} has not been backed up for five minutes."
      description: "`espalier backup list` names it, and its condition BackupReady says why."
  - alert: EspalierGardenBackupOld
    expr: max(espalier_garden_backup_age_seconds) > 300
    labels: {severity: critical}
    annotations:
      summary: "The garden has not been backed up for five minutes."
      description: "The log of `espalier up`, or of the chart's backup pod, says why."
  - alert: EspalierControllerFailing
    expr: sum by (controller) (rate(espalier_controller_reconcile_errors_total[10m])) / sum by (controller) (rate(espalier_controller_reconcile_duration_seconds_count[10m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Most passes of controller {{ $labels.controller }} fail."
      description: "Espalier's log has the errors."
  - alert: EspalierControllerBehind
    expr: max by (controller) (min_over_time(espalier_controller_queue_depth[15m])) > 100
    labels: {severity: warning}
    annotations:
      summary: "Controller {{ $labels.controller }} has had a backlog for 15 minutes."
      description: "Raise its concurrentSyncs, or the client's qps."
