package shoot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	statusOK = 200
	// A webhook that may take longer than these holds up the cluster's own work.
	criticalWebhookTimeout = 15 * time.Second
	leaseWebhookTimeout    = 3 * time.Second

	shortCAValidity = 365 * day
)

// The reasons that more than one check gives, or that other rules read.
const (
	checkError          object.Reason = "ConditionCheckError"
	etcdMissing         object.Reason = "EtcdMissing"
	etcdUnhealthy       object.Reason = "EtcdUnhealthy"
	problematicWebhooks object.Reason = "ProblematicWebhooks"
)

// Findings are what care could learn about a cluster.
type Findings struct {
	// Plane is valid unless PlaneErr is set, and Webhooks unless WebhooksErr is.
	Plane       ControlPlane
	PlaneErr    error
	Probe       Probe
	Webhooks    []Webhook
	WebhooksErr error
	// Extensions is valid unless ExtensionsErr is set.
	Extensions    ExtensionFindings
	ExtensionsErr error
	Nodes         NodeFindings
}

// Probe is the result of asking an API server for /healthz. The zero value
// means that there was none to ask.
type Probe struct {
	// StatusCode is that of the answer, if there was one.
	StatusCode int
	// Err is why there was no answer.
	Err error
}

// Answered reports whether the API server is there to be asked more.
func (p Probe) Answered() bool { return p.Err == nil && p.StatusCode != 0 }

// Webhook is an admission webhook that a Shoot's user has registered.
type Webhook struct {
	Name        string
	FailsClosed bool
	Timeout     time.Duration
	// OnCritical is true if it sees objects that the cluster needs to start, and
	// OnLeases if those include the Leases in kube-system.
	OnCritical, OnLeases bool
}

func (w Webhook) problematic() bool {
	blocksStart := w.OnCritical && (w.FailsClosed || w.Timeout > criticalWebhookTimeout)
	delaysLeases := w.OnLeases && w.Timeout > leaseWebhookTimeout
	return blocksStart || delaysLeases
}

// conditions returns the results of the checks. ObservabilityComponentsHealthy is among them only while an extension
// reports trouble. The same holds for EveryNodeReady, unless the nodes are Espalier's own.
func (f Findings) conditions(s Shoot, policy CarePolicy, now time.Time) []object.Condition {
	if f.PlaneErr != nil {
		return allWithStatus(careConditions, object.Unknown, checkError, f.PlaneErr.Error())
	}
	if f.ExtensionsErr != nil {
		unknown := allWithStatus(careConditions[1:], object.Unknown, checkError, f.ExtensionsErr.Error())
		return append([]object.Condition{f.Probe.condition()}, unknown...)
	}
	reported := func(t object.ConditionType) object.Condition {
		return f.Extensions.reported(t, policy.HeartbeatThreshold, now)
	}
	tunnel := f.Nodes.brokenTunnel()
	if reported(EveryNodeReady).Status == object.False { // The provider knows why a kubelet does not answer.
		tunnel = object.Condition{}
	}
	system := cmp.Or(reported(SystemComponentsHealthy), tunnel, f.Extensions.systemComponents(now))
	if !f.Probe.Answered() {
		system = SystemComponentsHealthy.Is(object.Unknown, checkError, "The API server does not answer.")
	}
	conditions := []object.Condition{
		f.Probe.condition(),
		cmp.Or(reported(ControlPlaneHealthy), f.Plane.condition()),
		system,
		reported(ObservabilityComponentsHealthy),
	}
	if s.HasWorkers() {
		// The provider's report comes first, because it knows why a node does not run.
		conditions = append(conditions, cmp.Or(reported(EveryNodeReady), f.Nodes.everyNodeReady(s)))
	}
	return slices.DeleteFunc(conditions, func(c object.Condition) bool { return c.Type == "" })
}

// fault finds a problem that is reported at once, even during an operation, within a threshold or in hibernation.
// The owner of a hibernated Shoot thus learns of lost data while there are still backups.
func (f Findings) fault(s Shoot) (c object.Condition, found bool) {
	switch {
	case f.PlaneErr != nil:
		return ControlPlaneHealthy.Is(object.Unknown, checkError, f.PlaneErr.Error()), true
	case (s.Terminating || s.isMoving()) && !f.Plane.Exists:
		return c, false
	case f.Plane.HalfRestored && s.WantsData() && s.Status.Operation.State == Processing:
		return c, false
	case f.Plane.Damage != "":
		return ControlPlaneHealthy.Is(object.False, dataMissingOrDamaged, f.Plane.Damage), true
	case !f.Plane.Exists && s.hadControlPlane():
		missing := fmt.Sprintf("Control plane %s is missing on Seed %q; restore it from a backup, or delete the Shoot.",
			s.Status.TechnicalID, s.Seed)
		return ControlPlaneHealthy.Is(object.False, etcdMissing, missing), true
	case f.Plane.isCrashLooping():
		c = f.Plane.condition()
		c.Reason = crashLooping
		return c, true
	}
	return c, false
}

// HasLostData reports whether the last health check has found keys or data missing.
func (s Shoot) HasLostData() bool {
	c := object.Find(s.Health.Conditions, ControlPlaneHealthy)
	return c.Status != object.True && (c.Reason == etcdMissing || c.Reason == dataMissingOrDamaged)
}

// The reasons for which ControlPlaneHealthy is False even while an operation is under way.
const (
	dataMissingOrDamaged object.Reason = "DataMissingOrDamaged"
	crashLooping         object.Reason = "CrashLooping"
)

// isFault is true for a failed condition that the progress of an operation will not cure.
func isFault(c object.Condition) bool {
	faults := []object.Reason{dataMissingOrDamaged, crashLooping, object.KeepsFailing}
	return c.Status == object.False && slices.Contains(faults, c.Reason)
}

// isCrashLooping reports whether a component keeps exiting. While one that the others need is not ready, only that
// one counts.
func (p ControlPlane) isCrashLooping() bool {
	for _, component := range p.Parts() {
		if p.Components[component].Ready {
			continue
		}
		failing := p.Running && p.Starting(component).Failing
		if failing || component == Etcd || component == Tunnel || component == APIServer {
			return failing
		}
	}
	return false
}

func (p Probe) condition() object.Condition {
	c := object.Condition{Type: APIServerAvailable, Status: object.False}
	switch {
	case p.Err != nil:
		c.Reason, c.Message = "HealthzRequestFailed", fmt.Sprintf("The API server did not answer /healthz: %v", p.Err)
	case p.StatusCode == 0:
		c.Reason, c.Message = "APIServerDown", "The Shoot has no running API server."
	case p.StatusCode != statusOK:
		c.Reason = "HealthzRequestError"
		c.Message = fmt.Sprintf("The API server answered /healthz with status %d.", p.StatusCode)
	default:
		c.Status, c.Reason, c.Message = object.True, "HealthzRequestSucceeded", "The API server is healthy."
	}
	return c
}

func (p ControlPlane) condition() object.Condition {
	c := object.Condition{Type: ControlPlaneHealthy, Status: object.False}
	if !p.Running {
		c.Reason, c.Message = etcdMissing, "The Shoot has no running control plane."
		if p.Exists { // Its data are there, so it must not pass for one that has lost them.
			c.Reason = etcdUnhealthy
		}
		return c
	}
	for _, component := range p.Parts() {
		if health := p.Components[component]; !health.Ready {
			c.Reason = "DeploymentUnhealthy"
			c.Message = fmt.Sprintf("%s is not ready: %s", component, cmp.Or(health.Problem, "it is starting"))
			if component == Etcd {
				c.Reason = etcdUnhealthy
			}
			return c
		}
	}
	if degradation := p.Degradation(); degradation != "" {
		c.Reason, c.Message = "ReplicaMissing", degradation
		return c
	}
	c.Status, c.Reason, c.Message = object.True, "ControlPlaneRunning", "Every component of the control plane is ready."
	return c
}

func (f Findings) constraints(s Shoot, now time.Time) []object.Condition {
	constraints := f.webhookConstraints()
	expires := f.Plane.Expiry.CAs
	if !expires.IsZero() && expires.Sub(now) < shortCAValidity {
		constraints = append(constraints, object.Condition{
			Type:    CACertificateValiditiesAcceptable,
			Status:  object.False,
			Reason:  "ExpiringCACertificates",
			Message: "The cluster's certificate authorities expire on " + expires.UTC().Format(time.DateOnly) + ".",
		})
	}
	if failure := f.Plane.EtcdMaintenanceFailure; failure != "" {
		message := object.Excerpt("Looking after etcd has failed: " + failure)
		constraints = append(constraints, etcdMaintained.Is(object.False, "MaintenanceFailed", message))
	}
	for _, c := range []object.Condition{s.Availability.constraint(f.Plane), s.Confirmation.constraint()} {
		if c.Type != "" {
			constraints = append(constraints, c)
		}
	}
	return constraints
}

func (f Findings) webhookConstraints() []object.Condition {
	if err := cmp.Or(f.PlaneErr, f.WebhooksErr); err != nil {
		return allWithStatus(webhookConstraintTypes, object.Unknown, checkError, err.Error())
	}
	if !f.Probe.Answered() {
		return allWithStatus(webhookConstraintTypes, object.False, "ConstraintNotChecked", "The API server is not running.")
	}
	for _, w := range f.Webhooks {
		if !w.problematic() {
			continue
		}
		message := fmt.Sprintf("Webhook %q could keep the cluster from starting: on objects that it needs, "+
			"a webhook must fail open within %v, and on Leases in kube-system within %v.",
			w.Name, criticalWebhookTimeout, leaseWebhookTimeout)
		constraints := allWithStatus(webhookConstraintTypes, object.False, problematicWebhooks, message)
		for i := range constraints {
			constraints[i].Code = string(ProblematicWebhook)
		}
		return constraints
	}
	const message = "No webhook can keep the cluster from starting."
	return allWithStatus(webhookConstraintTypes, object.True, "NoProblematicWebhooks", message)
}
