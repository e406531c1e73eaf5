package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/espalier-project/espalier/ports"
)

// A scrape must end even if a cache never fills.
const surveyTimeout = 5 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("espalier_"+name, help, labels, nil)
}

var (
	shoots = describe("shoots",
		"Shoots, by their last operation and their health.", "seed", "operation", "state", "health")
	shootInfo = describe("shoot_info",
		"1 for each Shoot, with its last operation and its health. It is there only with --shoot-metrics.",
		"shoot_namespace", "shoot", "seed", "operation", "state", "health")
	projects = describe("projects",
		"Projects, by phase and by whether they are in_use, stale, or announced for deletion.", "phase", "use")
	seeds = describe("seeds",
		"Seeds, by their condition GardenletReady.", "ready")
	nextDeletion = describe("stale_project_next_deletion_timestamp_seconds",
		"The earliest date that a stale Project has announced.")
	deletions = describe("blocked_deletions",
		"Objects whose deletion a finalizer holds up.", "kind")
	oldestBlock = describe("blocked_deletion_oldest_age_seconds",
		"How long ago the oldest of them was deleted; 0 if there is none.", "kind")
	expiry = describe("certificate_expiry_timestamp_seconds",
		"The earliest end among a Seed's Shoots, of a ca or of a running server's certificate.", "seed", "certificate")
	surveyed = describe("survey_success",
		"1 if this scrape could count the objects. A replica that stands by does not.")
)

func collectSurvey(out chan<- prometheus.Metric, take func(context.Context) (ports.Survey, error)) {
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	s, err := take(ctx)
	if err != nil {
		gauge(out, surveyed, 0)
		return
	}
	gauge(out, surveyed, 1)
	for by, count := range s.Shoots {
		gauge(out, shoots, float64(count), string(by.Seed), string(by.Operation), string(by.State), string(by.Health))
	}
	for key, by := range s.EachShoot {
		gauge(out, shootInfo, 1,
			key.Namespace, key.Name, string(by.Seed), string(by.Operation), string(by.State), string(by.Health))
	}
	collectProjects(out, s)
	for ready, count := range s.Seeds {
		gauge(out, seeds, float64(count), string(ready))
	}
	for kind, held := range s.Deletions {
		gauge(out, deletions, float64(held.Count), string(kind))
		gauge(out, oldestBlock, held.Oldest.Seconds(), string(kind))
	}
	for on, first := range s.Expiries {
		timestamp(out, expiry, first.CAs, string(on), "ca")
		timestamp(out, expiry, first.Server, string(on), "server")
	}
}

func collectProjects(out chan<- prometheus.Metric, s ports.Survey) {
	counts := map[[2]string]int{}
	for by, count := range s.Projects {
		use := "in_use"
		if by.Announced {
			use = "announced"
		} else if by.Stale {
			use = "stale"
		}
		counts[[2]string{string(by.Phase), use}] += count
	}
	for labels, count := range counts {
		gauge(out, projects, float64(count), labels[:]...)
	}
	timestamp(out, nextDeletion, s.NextDeletion)
}

func gauge(out chan<- prometheus.Metric, of *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(of, prometheus.GaugeValue, value, labels...)
}

func timestamp(out chan<- prometheus.Metric, of *prometheus.Desc, t time.Time, labels ...string) {
	if !t.IsZero() {
		gauge(out, of, float64(t.Unix()), labels...)
	}
}
