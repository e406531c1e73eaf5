# Each alert is checked twice: it must be silent at first, and must fire later.
rule_files: [alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'espalier_survey_success', values: 1x9 0x30}
  alert_rule_test:
  - {alertname: EspalierDown, eval_time: 15m}
  - alertname: EspalierDown
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: "No Espalier process is at work."
        description: "Check its pods or process, and who holds its Lease."
- interval: 1m
  input_series:
  - {series: 'espalier_seeds{ready="True"}', values: 3x40}
  - {series: 'espalier_seeds{ready="Unknown"}', values: _x10 2x30}
  alert_rule_test:
  - {alertname: EspalierSeedSilent, eval_time: 14m}
  - alertname: EspalierSeedSilent
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: "Seeds without a heartbeat: 2."
        description: "`espalier status` names them."
- interval: 1m
  input_series:
  - {series: 'espalier_shoots{seed="local",state="Error"}', values: 5x40}
  - {series: 'espalier_shoots{seed="local",state="Failed"}', values: 2x40}
  alert_rule_test:
  - {alertname: EspalierShootsFailed, eval_time: 14m}
  - alertname: EspalierShootsFailed
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: warning, seed: local}
      exp_annotations:
        summary: "Shoots on Seed local that wait for a person: 2."
        description: "`espalier explain shoot/NAME` says what helps."
- interval: 1m
  input_series:
  - {series: 'espalier_shoots{seed="local",state="Failed",health="unhealthy"}', values: 5x40}
  - {series: 'espalier_shoots{seed="local",state="Succeeded",health="healthy"}', values: 9x40}
  - {series: 'espalier_shoots{seed="local",state="Succeeded",health="unhealthy"}', values: 2x40}
  alert_rule_test:
  - {alertname: EspalierShootsUnhealthy, eval_time: 29m}
  - alertname: EspalierShootsUnhealthy
    eval_time: 31m
    exp_alerts:
    - exp_labels: {severity: warning, seed: local}
      exp_annotations:
        summary: "Unhealthy Shoots on Seed local: 2."
        description: "`espalier status` names them."
- interval: 1m
  input_series:
  - {series: 'espalier_shoots{state="Pending"}', values: 2x40}
  alert_rule_test:
  - {alertname: EspalierShootsPending, eval_time: 29m}
  - alertname: EspalierShootsPending
    eval_time: 31m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: "Shoots that cannot start: 2."
        description: "No Seed fits them or has room. `espalier status` says which."
- interval: 1m
  input_series:
  - {series: 'espalier_blocked_deletion_oldest_age_seconds{kind="Project"}', values: 21000+60x40}
  - {series: 'espalier_blocked_deletion_oldest_age_seconds{kind="Shoot"}', values: 0x40}
  alert_rule_test:
  - {alertname: EspalierDeletionBlocked, eval_time: 9m}
  - alertname: EspalierDeletionBlocked
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: warning, kind: Project}
      exp_annotations:
        summary: "The deletion of a Project has been blocked for more than six hours."
        description: "`espalier explain` shows the chain of blockers."
- interval: 1m
  input_series:
  - {series: 'espalier_stale_project_next_deletion_timestamp_seconds', values: 605400x40}
  alert_rule_test:
  - {alertname: EspalierProjectAboutToBeDeleted, eval_time: 9m}
  - alertname: EspalierProjectAboutToBeDeleted
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: "An unused Project will be deleted within a week."
        description: "`espalier plan --at 7d` names it."
- interval: 1m
  input_series:
  - {series: 'espalier_certificate_expiry_timestamp_seconds{seed="local",certificate="server"}', values: 2592600x40}
  alert_rule_test:
  - {alertname: EspalierCertificateNotRenewed, eval_time: 24m}
  - alertname: EspalierCertificateNotRenewed
    eval_time: 27m
    exp_alerts:
    - exp_labels: {severity: critical, seed: local}
      exp_annotations:
        summary: "A Shoot's API server on Seed local has a certificate that ends within 30 days."
        description: "It should have been renewed 73 days before its end. Espalier's log says why it was not."
- interval: 1m
  input_series:
  - {series: 'espalier_certificate_expiry_timestamp_seconds{seed="local",certificate="server"}', values: 9000000x40}
  - {series: 'espalier_certificate_expiry_timestamp_seconds{seed="local",certificate="ca"}', values: 31536600x40}
  alert_rule_test:
  - {alertname: EspalierCAExpiring, eval_time: 9m}
  - alertname: EspalierCAExpiring
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: warning, seed: local}
      exp_annotations:
        summary: "A Shoot on Seed local has CAs that end within a year."
        description: "Rotate them, as docs/rotation.md describes."
- interval: 1m
  input_series:
  - {series: 'espalier_controller_reconcile_errors_total{controller="project"}', values: 0+9x40}
  - {series: 'espalier_controller_reconcile_duration_seconds_count{controller="project"}', values: 0+10x40}
  - {series: 'espalier_controller_reconcile_errors_total{controller="shoot"}', values: 0+1x40}
  - {series: 'espalier_controller_reconcile_duration_seconds_count{controller="shoot"}', values: 0+10x40}
  alert_rule_test:
  - {alertname: EspalierControllerFailing, eval_time: 14m}
  - alertname: EspalierControllerFailing
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, controller: project}
      exp_annotations:
        summary: "Most passes of controller project fail."
        description: "Espalier's log has the errors."
- interval: 1m
  input_series:
  - {series: 'espalier_controller_queue_depth{controller="shoot"}', values: 0x4 500x35}
  alert_rule_test:
  - {alertname: EspalierControllerBehind, eval_time: 15m}
  - alertname: EspalierControllerBehind
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: warning, controller: shoot}
      exp_annotations:
        summary: "Controller shoot has had a backlog for 15 minutes."
        description: "Raise its concurrentSyncs, or the client's qps."
- interval: 1m
  input_series:
  - {series: 'espalier_shoot_backup_age_seconds{seed="local"}', values: 3x4 5+60x20}
  - {series: 'espalier_shoot_backup_age_seconds{seed="far"}', values: 3x25}
  - {series: 'espalier_garden_backup_age_seconds', values: 3x4 5+60x20}
  alert_rule_test:
  - {alertname: EspalierShootBackupsOld, eval_time: 9m}
  - {alertname: EspalierGardenBackupOld, eval_time: 9m}
  - alertname: EspalierShootBackupsOld
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: critical, seed: local}
      exp_annotations:
        summary: "A running Shoot on Seed local has not been backed up for five minutes."
        description: "`espalier backup list` names it, and its condition BackupReady says why."
  - alertname: EspalierGardenBackupOld
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: "The garden has not been backed up for five minutes."
        description: "The log of `espalier up`, or of the chart's backup pod, says why."
