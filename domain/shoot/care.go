package shoot

import (
	"cmp"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// The conditions and constraints that care owns.
const (
	APIServerAvailable             object.ConditionType = "APIServerAvailable"
	ControlPlaneHealthy            object.ConditionType = "ControlPlaneHealthy"
	SystemComponentsHealthy        object.ConditionType = "SystemComponentsHealthy"
	EveryNodeReady                 object.ConditionType = "EveryNodeReady"
	ObservabilityComponentsHealthy object.ConditionType = "ObservabilityComponentsHealthy"

	HibernationPossible               object.ConditionType = "HibernationPossible"
	MaintenancePreconditionsSatisfied object.ConditionType = "MaintenancePreconditionsSatisfied"
	CACertificateValiditiesAcceptable object.ConditionType = "CACertificateValiditiesAcceptable"

	// etcdMaintained is False while etcd cannot be defragmented, and absent otherwise.
	etcdMaintained object.ConditionType = "EtcdMaintained"
)

var (
	careConditions         = []object.ConditionType{APIServerAvailable, ControlPlaneHealthy, SystemComponentsHealthy}
	webhookConstraintTypes = []object.ConditionType{HibernationPossible, MaintenancePreconditionsSatisfied}

	// optionalConditions are absent unless a check has a result for them.
	optionalConditions = []object.ConditionType{EveryNodeReady, ObservabilityComponentsHealthy}
)

// Checked is the reason of care's verdict.
const Checked object.Reason = "Checked"

// Thresholds say for how long a failing check of each condition counts as Progressing.
type Thresholds map[object.ConditionType]time.Duration

// CarePolicy is the operator's configuration of the health checks.
type CarePolicy struct {
	Thresholds Thresholds
	// HeartbeatThreshold is how old an extension's heartbeat may be for its reports to count. Zero means any age.
	HeartbeatThreshold time.Duration
}

// Care turns what was found into the Shoot's conditions, constraints and status label.
func Care(s Shoot, found Findings, policy CarePolicy, now time.Time) Decision {
	conditions, constraints := found.conditions(s, policy, now), found.constraints(s, now)
	if s.Hibernation.Enabled || s.Status.Hibernated {
		const hibernated = "Shoot cluster has been hibernated."
		conditions = allWithStatus(careConditions, object.True, "ConditionNotChecked", hibernated)
		constraints = allWithStatus(webhookConstraintTypes, object.True, "ConstraintNotChecked", hibernated)
	}
	for i, c := range conditions {
		if c.Status == object.False && s.withinThreshold(c, policy.Thresholds[c.Type], now) {
			conditions[i].Status = object.Progressing
		}
	}
	if fault, faulty := found.fault(s); faulty {
		i := slices.IndexFunc(conditions, func(c object.Condition) bool { return c.Type == fault.Type })
		conditions[i] = fault
	}
	kept := slices.DeleteFunc(slices.Clone(s.Health.Conditions), func(c object.Condition) bool {
		return slices.Contains(optionalConditions, c.Type) && object.Find(conditions, c.Type).Type == ""
	})
	health := Health{
		Conditions:  s.mergeResults(kept, conditions, now),
		Constraints: s.mergeResults(s.Health.Constraints, constraints, now),
	}
	for _, absentIfWell := range []object.ConditionType{etcdMaintained, highAvailabilityInEffect, settingsInEffect} {
		if found.PlaneErr == nil && object.Find(constraints, absentIfWell).Type == "" {
			health = health.without(absentIfWell)
		}
	}
	if expires := found.Plane.Expiry.CAs; found.PlaneErr == nil && expires.Sub(now) >= shortCAValidity {
		health = health.without(CACertificateValiditiesAcceptable)
	}
	d := s.withHealth(health)
	d.Events = s.warnOfFailedChecks(health)
	return d
}

// warnOfFailedChecks returns an event for each condition that has turned False, or is so for a new reason.
func (s Shoot) warnOfFailedChecks(health Health) []object.Event {
	var events []object.Event
	for _, c := range health.Conditions {
		was := object.Find(s.Health.Conditions, c.Type)
		if c.Status == object.False && (was.Status != object.False || was.Reason != c.Reason) {
			events = append(events, object.Warning(object.Shoot, s.Meta, c.Reason, c.Message))
		}
	}
	return events
}

func (s Shoot) withHealth(health Health) Decision {
	d := object.Because[Change](Checked, "The Shoot's health is up to date.")
	sameConditions := slices.Equal(health.Conditions, s.Health.Conditions)
	if !sameConditions || !slices.Equal(health.Constraints, s.Health.Constraints) {
		d.Changes = []Change{SetHealth{Shoot: s, Health: health}}
	}
	s.Health = health
	d.Changes = append(d.Changes, Relabel(s).Changes...)
	return d
}

// allWithStatus returns a condition of each type, all with the same status, reason and message.
func allWithStatus(
	types []object.ConditionType,
	status object.ConditionStatus,
	reason object.Reason,
	message string,
) []object.Condition {
	var all []object.Condition
	for _, t := range types {
		all = append(all, t.Is(status, reason, message))
	}
	return all
}

// withinThreshold is true if a failed check is still to be shown as Progressing.
func (s Shoot) withinThreshold(failed object.Condition, threshold time.Duration, now time.Time) bool {
	was, op := object.Find(s.Health.Conditions, failed.Type), s.Status.Operation
	justSucceeded := op.State == Succeeded && now.Sub(op.Updated) <= threshold
	switch {
	case threshold <= 0:
		return false
	case was.Status == object.Progressing:
		return justSucceeded || now.Sub(was.Transitioned) <= threshold
	case was.Status == object.False:
		return justSucceeded || was.Reason != failed.Reason
	}
	// A condition that only extensions report is absent while all is well.
	wasWell := was.Status == "" && !slices.Contains(careConditions, failed.Type)
	return was.Status == object.True || wasWell
}

// mergeResults puts the checks' results among the stored conditions, and keeps those of other controllers.
// While an operation is under way, a failed check counts as Progressing, unless it is a fault.
func (s Shoot) mergeResults(stored, results []object.Condition, now time.Time) []object.Condition {
	underWay := s.nextType() != Reconcile || s.Status.Operation.State == Processing && len(s.Status.Errors) == 0
	for _, result := range results {
		if result.Status == object.False && underWay && !isFault(result) {
			result.Status = object.Progressing
		}
		stored = object.With(stored, result, now)
	}
	return stored
}

// awaitingCheck returns the health after an operation. Earlier results are outdated by then, so every condition
// that is not False becomes Progressing until the next health check.
func (h Health) awaitingCheck(now time.Time) Health {
	reset := func(stored []object.Condition, types []object.ConditionType) []object.Condition {
		for _, t := range types {
			c := object.Find(stored, t)
			if c.Status == object.False {
				continue
			}
			c.Type, c.Status, c.Reason = t, object.Progressing, cmp.Or(c.Reason, "ConditionInitialized")
			c.Message = "An operation has just finished; the next health check will tell."
			stored = object.With(stored, c, now)
		}
		return stored
	}
	return Health{
		Conditions:  reset(h.Conditions, careConditions),
		Constraints: reset(h.Constraints, webhookConstraintTypes),
	}
}
