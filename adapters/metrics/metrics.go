// Package metrics implements ports.Metrics with Prometheus.
package metrics

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/espalier-project/espalier/ports"
)

// New registers the controllers' metrics and returns the port that feeds them.
func New(registry prometheus.Registerer) (ports.Metrics, error) {
	labels := []string{"controller"}
	gauge := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc("espalier_controller_"+name, help, labels, nil)
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "espalier_controller_" + name, Help: help}, labels)
	}
	m := &metrics{
		loads:          map[string]func() (ports.Load, error){},
		running:        gauge("running_workers", "Workers that are in a pass."),
		queued:         gauge("queue_depth", "Keys that are due and wait for a worker."),
		oldest:         gauge("oldest_reconcile_age_seconds", "Age of the oldest pass in flight; 0 if there is none."),
		errors:         counter("reconcile_errors_total", "Passes that failed, not counting lost races."),
		scrapeFailures: counter("scrape_failures_total", "Scrapes that could not read the controller's load."),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "espalier_controller_reconcile_duration_seconds", Help: "Time that a pass took.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}, labels),
	}
	if err := registry.Register(m); err != nil {
		return nil, fmt.Errorf("registering metrics: %w", err)
	}
	return m, nil
}

type metrics struct {
	running, queued, oldest *prometheus.Desc
	errors, scrapeFailures  *prometheus.CounterVec
	durations               *prometheus.HistogramVec

	mu    sync.Mutex
	loads map[string]func() (ports.Load, error)
}

func (m *metrics) Track(controller string, load func() (ports.Load, error)) {
	// A series that starts at zero lets rate() see the first increase.
	m.errors.WithLabelValues(controller)
	m.scrapeFailures.WithLabelValues(controller)
	m.durations.WithLabelValues(controller)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.loads[controller] = load
}

func (m *metrics) Observe(controller string, took time.Duration, failed bool) {
	m.durations.WithLabelValues(controller).Observe(took.Seconds())
	if failed {
		m.errors.WithLabelValues(controller).Inc()
	}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	out <- m.running
	out <- m.queued
	out <- m.oldest
	m.errors.Describe(out)
	m.scrapeFailures.Describe(out)
	m.durations.Describe(out)
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	loads := maps.Clone(m.loads)
	m.mu.Unlock()
	for controller, read := range loads {
		load, err := read()
		if err != nil {
			m.scrapeFailures.WithLabelValues(controller).Inc()
			continue
		}
		out <- prometheus.MustNewConstMetric(m.running, prometheus.GaugeValue, float64(load.Running), controller)
		out <- prometheus.MustNewConstMetric(m.queued, prometheus.GaugeValue, float64(load.Queued), controller)
		out <- prometheus.MustNewConstMetric(m.oldest, prometheus.GaugeValue, load.Oldest.Seconds(), controller)
	}
	m.errors.Collect(out)
	m.scrapeFailures.Collect(out)
	m.durations.Collect(out)
}
