package fake

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Metrics implements ports.Metrics. The zero value is ready for use.
type Metrics struct {
	mu       sync.Mutex
	loads    map[string]func() (ports.Load, error)
	readings map[string]Reading
	attempts []Attempt
}

// Attempt is an attempt at a Shoot's operation that has ended.
type Attempt struct {
	Operation shoot.OperationType
	State     shoot.State
	Took      time.Duration
}

// Finish implements ports.Metrics.
func (m *Metrics) Finish(operation shoot.OperationType, state shoot.State, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.attempts = append(m.attempts, Attempt{operation, state, took})
}

// Attempts returns the attempts that have ended so far.
func (m *Metrics) Attempts() []Attempt {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.attempts)
}

// Survey implements ports.Metrics. Nothing scrapes a fake, so none is taken.
func (*Metrics) Survey(func(context.Context) (ports.Survey, error)) {}

// Reading is what a scrape shows of one controller.
type Reading struct {
	ports.Load
	Passes, Failures, ScrapeFailures int
	Took                             time.Duration
}

// Track implements ports.Metrics.
func (m *Metrics) Track(controller string, load func() (ports.Load, error)) {
	m.update(controller, func(*Reading) { m.loads[controller] = load })
}

// Observe implements ports.Metrics.
func (m *Metrics) Observe(controller string, took time.Duration, failed bool) {
	m.update(controller, func(r *Reading) {
		r.Passes, r.Took = r.Passes+1, r.Took+took
		if failed {
			r.Failures++
		}
	})
}

// Scrape reads a tracked controller.
func (m *Metrics) Scrape(controller string) Reading {
	return m.update(controller, func(r *Reading) {
		var err error
		r.Load, err = m.loads[controller]()
		if err != nil {
			r.ScrapeFailures++
		}
	})
}

func (m *Metrics) update(controller string, change func(*Reading)) Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readings == nil {
		m.loads, m.readings = map[string]func() (ports.Load, error){}, map[string]Reading{}
	}
	reading := m.readings[controller]
	change(&reading)
	m.readings[controller] = reading
	return reading
}
