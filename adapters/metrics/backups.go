package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/espalier-project/espalier/domain/seed"
)

// BackupAges collects how far backups are behind. Each function returns the time up to which a backup has all writes.
// Leave a function nil if the process does not take those backups.
type BackupAges struct {
	// Shoots returns, for each Seed, the earliest such time among its running Shoots.
	Shoots func() map[seed.Name]time.Time
	Garden func() time.Time
}

var (
	shootBackupAge = describe("shoot_backup_age_seconds",
		"Longest time since the backup of one of the Seed's running Shoots last had all its writes.", "seed")
	gardenBackupAge = describe("garden_backup_age_seconds", "Time since the garden's backup last had all its writes.")
)

// Describe implements prometheus.Collector.
func (b BackupAges) Describe(out chan<- *prometheus.Desc) {
	out <- shootBackupAge
	out <- gardenBackupAge
}

// Collect implements prometheus.Collector.
func (b BackupAges) Collect(out chan<- prometheus.Metric) {
	age := func(of *prometheus.Desc, complete time.Time, labels ...string) {
		out <- prometheus.MustNewConstMetric(of, prometheus.GaugeValue, time.Since(complete).Seconds(), labels...)
	}
	if b.Shoots != nil {
		for name, complete := range b.Shoots() {
			age(shootBackupAge, complete, string(name))
		}
	}
	if b.Garden != nil {
		age(gardenBackupAge, b.Garden())
	}
}
