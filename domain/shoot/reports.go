package shoot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
)

// Simulated is the constraint of a Shoot that has parts which are only simulated.
const Simulated object.ConditionType = "Simulated"

// A ManagedResource that has been rolling out for this long is stuck.
const rolloutTimeout = time.Hour

// ExtensionFindings are what a Shoot's extensions say about it.
type ExtensionFindings struct {
	Catalog extension.Catalog
	Objects []ExtensionObject
	// Heartbeats has the time of each reporting extension's last heartbeat, by its namespace.
	Heartbeats map[string]time.Time
	Managed    []managed.Resource
}

// HeartbeatNamespace returns where the extension of an object keeps its Lease, or "" if it is not installed.
func (f ExtensionFindings) HeartbeatNamespace(o ExtensionObject) string {
	if i := f.Catalog.InstallationOf(f.Catalog.Server(o.Resource)); i.Exists() {
		return i.Namespace()
	}
	return ""
}

// reported returns the first report of a type that is outdated or not True, or an absent condition.
func (f ExtensionFindings) reported(t object.ConditionType, threshold time.Duration, now time.Time) object.Condition {
	for _, o := range f.Objects {
		report, about := object.Find(o.Reports, t), fmt.Sprintf("%s %s", o.Kind, o.Key)
		namespace, reason := f.HeartbeatNamespace(o), object.Reason(o.Kind)
		builtIn := f.Catalog.Simulates(o.Resource) || f.Catalog.Provides(o.Resource)
		var c object.Condition
		switch {
		case report.Status == "":
			continue
		case threshold > 0 && !builtIn && now.Sub(f.Heartbeats[namespace]) > threshold:
			message := fmt.Sprintf("The report of %s may be outdated: its extension has not renewed "+
				"Lease gardener-extension-heartbeat in namespace %q within %v.", about, namespace, threshold)
			return t.Is(object.Unknown, reason+"OutdatedHealthCheckReport", message)
		case report.Status == object.True:
			continue
		case report.Status == object.Progressing:
			c = t.Is(object.Progressing, reason+report.Reason, object.Excerpt(report.Message))
		default:
			message := fmt.Sprintf("%s reports: %s", about, object.Excerpt(report.Message))
			c = t.Is(object.False, reason+"UnhealthyReport", message)
		}
		c.Code = report.Code
		return c
	}
	return object.Condition{}
}

func (f ExtensionFindings) systemComponents(now time.Time) object.Condition {
	for _, r := range f.Managed {
		if r.Class != managed.ForShoot {
			continue
		}
		for _, t := range []object.ConditionType{managed.Applied, managed.Healthy} {
			if why := r.Lacks(t); why.Reason != "" {
				return SystemComponentsHealthy.Is(object.False, why.Reason, why.Message)
			}
		}
		c := object.Find(r.Status.Conditions, managed.Progressing)
		if c.Status == object.True && now.Sub(c.Transitioned) > rolloutTimeout {
			return SystemComponentsHealthy.Is(object.False, "ProgressingRolloutStuck", r.Lacks(managed.Progressing).Message)
		}
	}
	const message = "Every ManagedResource of the cluster is applied and healthy."
	return SystemComponentsHealthy.Is(object.True, "SystemComponentsRunning", message)
}

// healthWithSimulated returns the Shoot's health with the constraint that says what is simulated, if anything is.
func (f Facts) healthWithSimulated(now time.Time) Health {
	h := f.Shoot.Health
	simulated := f.needs(f.Simulates)
	if len(simulated) == 0 {
		return h.without(Simulated)
	}
	const format = "The control plane is real. These are simulated, and nothing runs for them: %v."
	constraint := Simulated.Is(object.True, "ExtensionsSimulated", fmt.Sprintf(format, simulated))
	h.Constraints = object.With(h.Constraints, constraint, now)
	return h
}

// ExtensionUpdated is the reason of the event on a Shoot whose operating system's extension has changed.
const ExtensionUpdated object.Reason = "ExtensionUpdated"

// UsesSystemOf reports whether any pool runs an operating system that the extension serves.
func (s Shoot) UsesSystemOf(r extension.Registration) bool {
	return slices.ContainsFunc(s.Pools, func(p Pool) bool {
		return slices.ContainsFunc(r.Resources, func(served extension.Resource) bool {
			return served.Kind == extension.OperatingSystemConfig && strings.EqualFold(served.Type, p.OperatingSystem)
		})
	})
}
