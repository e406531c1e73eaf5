package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/espalier-project/espalier/ports"
)

// gardenerNames are the metrics by which dashboards know one of Gardener's programs.
type gardenerNames struct {
	workers  *prometheus.Desc
	failures *prometheus.CounterVec
	// groups lists our controllers by the name of the Gardener controller whose work they do.
	groups map[string][]string
}

func newGardenerNames() []gardenerNames {
	names := func(workers, failures string, groups map[string][]string) gardenerNames {
		const (
			workersHelp  = "Workers that are in a pass, under Gardener's name."
			failuresHelp = "Scrapes that could not read them, under Gardener's name."
		)
		return gardenerNames{
			workers:  prometheus.NewDesc(workers, workersHelp, []string{"controller"}, nil),
			failures: prometheus.NewCounterVec(prometheus.CounterOpts{Name: failures, Help: failuresHelp}, []string{"kind"}),
			groups:   groups,
		}
	}
	return []gardenerNames{
		names("gardenlet_worker_amount", "gardenlet_scrape_failure_total", map[string][]string{
			"shoot": {
				"shoot", "shoot-care", "shoot-seeds", "shooted-seed-registration", "shoot-controllerinstallation",
			},
			"seed": {"seed"},
			"controllerinstallation": {
				"controllerinstallation", "controllerinstallation-care", "controllerinstallation-required",
			},
		}),
		names("garden_cm_worker_amount", "garden_scrape_failure_total", map[string][]string{
			"shoot":         {"shoot-hibernation", "shoot-maintenance"},
			"seed":          {"seed-lifecycle"},
			"project":       {"project", "project-stale", "project-activity", "project-resourcequota"},
			"secretbinding": {"secretbinding"},
			"quota":         {"quota"},
			"controllerregistration": {
				"controllerregistration", "controllerregistration-finalizer", "controllerregistration-seed-finalizer",
			},
		}),
	}
}

// collect takes the load of each tracked controller. A nil load is one that could not be read.
func (g gardenerNames) collect(out chan<- prometheus.Metric, loads map[string]*ports.Load) {
	for name, group := range g.groups {
		var tracked, failed bool
		var running int
		for _, controller := range group {
			load, found := loads[controller]
			if !found {
				continue
			}
			tracked = true
			if load == nil {
				failed = true
			} else {
				running += load.Running
			}
		}
		if !tracked {
			continue
		}
		failures := g.failures.WithLabelValues(name + "-controller") // The series exists before the first failure.
		if failed {
			failures.Inc()
		} else {
			gauge(out, g.workers, float64(running), name)
		}
	}
	g.failures.Collect(out)
}
