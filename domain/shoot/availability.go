package shoot

import (
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

// FailureTolerance is what a highly available control plane survives the loss of. It is empty for any other.
type FailureTolerance string

// The types of failure that a Shoot can ask to tolerate.
const (
	NodeFailure FailureTolerance = "node"
	ZoneFailure FailureTolerance = "zone"
)

// ConfirmAvailability is the annotation behind Availability.Confirmed.
const ConfirmAvailability = "confirmation.espalier.dev/high-availability"

// highAvailabilityInEffect is the constraint that is False while a Shoot asks for high availability in vain, and
// absent otherwise.
const highAvailabilityInEffect object.ConditionType = "HighAvailabilityInEffect"

// A Seed needs this many zones for a control plane to survive the loss of one.
const zonesForQuorum = 3

// Availability is what a Shoot asks of its control plane's replicas.
//
// The first release stored the request and ignored it. Acting on such an old request would triple a Shoot's cost
// unasked, and could not be undone. So a request counts only once it is confirmed.
type Availability struct {
	Tolerance FailureTolerance
	Confirmed bool
}

// IsConfirmedAfter reports whether the request counts once it is written over the stored one. A new request confirms
// itself, and a confirmation cannot be taken back.
func (a Availability) IsConfirmedAfter(stored Availability) bool {
	return a.Tolerance != "" && (a.Confirmed || stored.Confirmed || stored.Tolerance == "")
}

// Unconfirmed says why the request has no effect and how to give it one. It is empty if nothing is to be confirmed.
func (a Availability) Unconfirmed() string {
	if a.Tolerance == "" || a.Confirmed {
		return ""
	}
	return "spec.controlPlane.highAvailability was stored when it had no effect, and stays off until you annotate " +
		"the Shoot with " + ConfirmAvailability + "=true"
}

func (a Availability) inEffect() FailureTolerance {
	if !a.Confirmed {
		return ""
	}
	return a.Tolerance
}

// constraint returns highAvailabilityInEffect, or an absent condition.
func (a Availability) constraint(plane ControlPlane) object.Condition {
	switch {
	case a.Tolerance == "" || !plane.Exists:
	case !plane.CanReplicate:
		const why = "The Seed runs control planes as processes on one machine, so there is one of each component."
		return highAvailabilityInEffect.Is(object.False, "NotSupported", why)
	case !a.Confirmed:
		return highAvailabilityInEffect.Is(object.False, "NotConfirmed", a.Unconfirmed()+".")
	}
	return object.Condition{}
}

// zoneObjection lets a Seed pass that lists no zones, because nothing is known of them.
func (a Availability) zoneObjection(zones []string) string {
	if a.inEffect() != ZoneFailure || len(zones) == 0 || len(zones) >= zonesForQuorum {
		return ""
	}
	return fmt.Sprintf("it has %d of the %d zones that the Shoot's failure tolerance needs", len(zones), zonesForQuorum)
}

// replicaSteps keep an operation from succeeding before the control plane tolerates what the Shoot asks.
func (a Availability) replicaSteps() []Step {
	if a.inEffect() == "" {
		return nil
	}
	return []Step{{Name: AwaitReplicas, Title: "Waiting for the control plane's replicas", Needs: after(GrantAccess)}}
}

// Degradation names the first component that lacks a replica, and says why. It is empty if none does.
func (p ControlPlane) Degradation() string {
	parts := p.Parts()
	i := slices.IndexFunc(parts, func(c Component) bool { return p.Components[c].Degraded != "" })
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("%s lacks a replica: %s", parts[i], p.Components[parts[i]].Degraded)
}
