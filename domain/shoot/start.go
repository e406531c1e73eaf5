package shoot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// After this many failed starts of a component in a row, the status reports the failure, and the control plane
// goes back to the last settings that served.
const (
	failuresToReport = 2
	failuresToGoBack = 3
)

// AwaitComponent is the outcome of the step that waits for a component. If new settings keep
// the component from starting, it notes that in the attempt, and SpecToDeploy then goes back.
func (f Facts) AwaitComponent(plane ControlPlane, component Component, now time.Time) Outcome {
	health := plane.Components[component]
	upgrading := component != Etcd && plane.KubernetesVersion != f.Shoot.KubernetesVersion
	if health.Ready && !upgrading || !plane.Has(component) {
		return Outcome{}
	}
	waiting := plane.Starting(component)
	if upgrading {
		waiting.WaitingFor = cmp.Or(health.Problem, "the upgrade passes through "+plane.KubernetesVersion)
		return waiting
	}
	if component == Etcd || component == Tunnel || f.Attempt.FailedStart != "" || !f.hasUntriedSettings(plane) {
		return waiting
	}
	waiting.Until = f.Attempt.lastProgress().Add(stepTimeout)
	if plane.Failures[component] < failuresToGoBack && now.Before(waiting.Until) {
		return waiting
	}
	attempt := f.Attempt
	attempt.FailedStart = fmt.Sprintf("%s does not start with the new settings: %s", component, waiting.WaitingFor)
	return Outcome{Write: SaveAttempt{Shoot: f.Shoot.Meta, Attempt: attempt}}
}

// Starting is the outcome of a step that waits for a component which is not ready.
func (p ControlPlane) Starting(component Component) Outcome {
	return Outcome{
		WaitingFor: cmp.Or(p.Components[component].Problem, "it is starting"),
		Failing:    p.Failures[component] >= failuresToReport,
	}
}

// CheckStop keeps a damaged control plane running for as long as it serves:
// its processes may have the last copy of what is lost, and users can still fetch their data.
func (p ControlPlane) CheckStop() error {
	if p.Damage != "" && p.Components[APIServer].Ready {
		return fmt.Errorf("it keeps running, because it could not start again: %s", p.Damage)
	}
	return nil
}

// hasUntriedSettings is true if the Shoot's settings have never served, earlier ones have, and
// neither etcd nor lost data can be what keeps the control plane from starting.
func (f Facts) hasUntriedSettings(plane ControlPlane) bool {
	if plane.LastServed == nil || plane.Damage != "" || !plane.Components[Etcd].Ready {
		return false
	}
	return !plane.LastServed.sameAs(f.Shoot.Settings)
}

// sameAs leaves out the service range, which cannot change in a cluster that has served.
func (s Settings) sameAs(other Settings) bool {
	return maps.Equal(s.APIServerGates, other.APIServerGates) &&
		maps.Equal(s.ControllerManagerGates, other.ControllerManagerGates) &&
		maps.Equal(s.RuntimeConfig, other.RuntimeConfig) &&
		slices.Equal(s.AdmissionPlugins, other.AdmissionPlugins) &&
		s.Authentication == other.Authentication &&
		s.AuditPolicy == other.AuditPolicy &&
		s.ServiceAccounts.sameAs(other.ServiceAccounts)
}

func (a ServiceAccounts) sameAs(other ServiceAccounts) bool {
	return a.Issuer == other.Issuer && slices.Equal(a.AcceptedIssuers, other.AcceptedIssuers) &&
		a.NoExtension == other.NoExtension && a.MaxExpiration == other.MaxExpiration
}

// SpecToDeploy returns the running control plane that an operation asks for. Once the Shoot's settings
// have failed to start or are missing, it has those that last served, and failure is what the operation is to end
// with. The version never goes back, because the newer one may have rewritten the data.
func (f Facts) SpecToDeploy(plane ControlPlane) (spec ControlPlaneSpec, failure error) {
	spec = f.ControlPlaneSpec(false)
	if f.MissingSetting != "" && !f.Shoot.Terminating {
		failure = Misconfigured("%s", f.MissingSetting)
		spec.Hibernated = plane.LastServed == nil // A new cluster must not run without its audit log.
	}
	if plane.LastServed == nil {
		return spec, failure
	}
	switch {
	case f.Shoot.Terminating: // A deletion needs an API server, and has no use for new settings or an upgrade.
		spec.Settings, spec.KubernetesVersion = *plane.LastServed, plane.KubernetesVersion
	case failure != nil:
		spec.Settings = *plane.LastServed
	case f.Attempt.FailedStart != "":
		spec.Settings = *plane.LastServed
		failure = Misconfigured("%s. The control plane went back to the last settings that served", f.Attempt.FailedStart)
	}
	return spec, failure
}
