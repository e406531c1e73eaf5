// Package metrics implements ports.Metrics with Prometheus.
package metrics

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// New registers the controllers' metrics and returns the port that feeds them.
func New(registry prometheus.Registerer) (ports.Metrics, error) {
	labels := []string{"controller"}
	counter := func(name, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "espalier_controller_" + name, Help: help}, labels)
	}
	m := &metrics{
		loads:   map[string]func() (ports.Load, error){},
		running: describe("controller_running_workers", "Workers that are in a pass.", labels...),
		queued:  describe("controller_queue_depth", "Keys that are due and wait for a worker.", labels...),
		oldest: describe("controller_oldest_reconcile_age_seconds",
			"Age of the oldest pass in flight; 0 if there is none.", labels...),
		errors:         counter("reconcile_errors_total", "Passes that failed, not counting lost races."),
		scrapeFailures: counter("scrape_failures_total", "Scrapes that could not read the controller's load."),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "espalier_controller_reconcile_duration_seconds",
			Help:    "Time that a pass took.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}, labels),
		attempts: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "espalier_shoot_operation_duration_seconds",
			Help:    "Time that one attempt at an operation took, by the state in which it ended.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 13),
		}, []string{"operation", "state"}),
		gardener: newGardenerNames(),
	}
	for _, operation := range []shoot.OperationType{shoot.Create, shoot.Reconcile, shoot.Delete} {
		for _, state := range []shoot.State{shoot.Succeeded, shoot.Error, shoot.Failed} {
			m.attempts.WithLabelValues(string(operation), string(state))
		}
	}
	if err := registry.Register(m); err != nil {
		return nil, fmt.Errorf("registering metrics: %w", err)
	}
	return m, nil
}

type metrics struct {
	running, queued, oldest *prometheus.Desc
	errors, scrapeFailures  *prometheus.CounterVec
	durations, attempts     *prometheus.HistogramVec
	gardener                []gardenerNames

	mu     sync.Mutex
	loads  map[string]func() (ports.Load, error)
	survey func(context.Context) (ports.Survey, error)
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

func (m *metrics) Finish(operation shoot.OperationType, state shoot.State, took time.Duration) {
	m.attempts.WithLabelValues(string(operation), string(state)).Observe(took.Seconds())
}

func (m *metrics) Survey(take func(context.Context) (ports.Survey, error)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.survey = take
}

func (m *metrics) vectors() []prometheus.Collector {
	return []prometheus.Collector{m.errors, m.scrapeFailures, m.durations, m.attempts}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	gauges := []*prometheus.Desc{
		m.running, m.queued, m.oldest,
		shoots, shootInfo, projects, seeds, nextDeletion, deletions, oldestBlock, expiry, surveyed,
	}
	for _, desc := range gauges {
		out <- desc
	}
	for _, vector := range m.vectors() {
		vector.Describe(out)
	}
	for _, names := range m.gardener {
		out <- names.workers
		names.failures.Describe(out)
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	readers, survey := maps.Clone(m.loads), m.survey
	m.mu.Unlock()
	loads := map[string]*ports.Load{}
	for controller, read := range readers {
		load, err := read()
		if err != nil {
			loads[controller] = nil
			m.scrapeFailures.WithLabelValues(controller).Inc()
			continue
		}
		loads[controller] = &load
		gauge(out, m.running, float64(load.Running), controller)
		gauge(out, m.queued, float64(load.Queued), controller)
		gauge(out, m.oldest, load.Oldest.Seconds(), controller)
	}
	for _, names := range m.gardener {
		names.collect(out, loads)
	}
	if survey != nil {
		collectSurvey(out, survey)
	}
	for _, vector := range m.vectors() {
		vector.Collect(out)
	}
}
