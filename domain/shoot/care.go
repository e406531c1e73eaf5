package shoot

import (
	"cmp"
	"fmt"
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
)

var (
	careConditions      = []object.ConditionType{APIServerAvailable, ControlPlaneHealthy, SystemComponentsHealthy}
	standingConstraints = []object.ConditionType{HibernationPossible, MaintenancePreconditionsSatisfied}
)

// Checked is the reason of care's verdict.
const Checked object.Reason = "Checked"

// Thresholds say for how long a failing check of each condition counts as Progressing.
type Thresholds map[object.ConditionType]time.Duration

// CarePolicy is the operator's say in care.
type CarePolicy struct {
	Thresholds Thresholds
	// HeartbeatThreshold is how old an extension's heartbeat may be for its reports to count. Zero means any age.
	HeartbeatThreshold time.Duration
}

// Care turns what was found into the Shoot's conditions, constraints and status label.
func Care(s Shoot, found Findings, policy CarePolicy, now time.Time) Decision {
	conditions, constraints := found.conditions(s, policy, now), found.constraints(now)
	if s.Hibernation.Enabled || s.Status.Hibernated {
		const asleep = "Shoot cluster has been hibernated."
		conditions = uniform(careConditions, object.True, "ConditionNotChecked", asleep)
		constraints = uniform(standingConstraints, object.True, "ConstraintNotChecked", asleep)
	}
	for i, c := range conditions {
		if c.Status == object.False && s.withinThreshold(c, policy.Thresholds[c.Type], now) {
			conditions[i].Status = object.Progressing
		}
	}
	if fault, faulty := found.fault(s); faulty {
		conditions[slices.IndexFunc(conditions, func(c object.Condition) bool { return c.Type == fault.Type })] = fault
	}
	kept := slices.DeleteFunc(slices.Clone(s.Health.Conditions), func(c object.Condition) bool {
		return (c.Type == EveryNodeReady || c.Type == ObservabilityComponentsHealthy) && object.Find(conditions, c.Type).Type == ""
	})
	health := Health{Conditions: s.settle(kept, conditions, now), Constraints: s.settle(s.Health.Constraints, constraints, now)}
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
	if !slices.Equal(health.Conditions, s.Health.Conditions) || !slices.Equal(health.Constraints, s.Health.Constraints) {
		d.Changes = []Change{SetHealth{Shoot: s, Health: health}}
	}
	s.Health = health
	d.Changes = append(d.Changes, Relabel(s).Changes...)
	return d
}

func uniform(types []object.ConditionType, status object.ConditionStatus, reason object.Reason, message string) []object.Condition {
	var all []object.Condition
	for _, t := range types {
		all = append(all, t.Is(status, reason, message))
	}
	return all
}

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
	return was.Status == object.True || was.Status == "" && !slices.Contains(careConditions, failed.Type) // Those are absent while all is well.
}

// settle puts the results among the stored conditions, which may have foreign ones.
func (s Shoot) settle(stored, results []object.Condition, now time.Time) []object.Condition {
	underWay := s.nextType() != Reconcile || s.Status.Operation.State == Processing && len(s.Status.Errors) == 0
	for _, result := range results {
		if result.Status == object.False && underWay && !isFault(result) {
			result.Status = object.Progressing
		}
		stored = object.With(stored, result, now)
	}
	return stored
}

// inDoubt is the health after an operation: what was true before it says nothing until care has looked again.
func (h Health) inDoubt(now time.Time) Health {
	doubt := func(stored []object.Condition, types []object.ConditionType) []object.Condition {
		for _, t := range types {
			c := object.Find(stored, t)
			if c.Status != object.False {
				c.Type, c.Status, c.Reason, c.Message = t, object.Progressing, cmp.Or(c.Reason, "ConditionInitialized"), "An operation has just finished; the next health check will tell."
				stored = object.With(stored, c, now)
			}
		}
		return stored
	}
	return Health{Conditions: doubt(h.Conditions, careConditions), Constraints: doubt(h.Constraints, standingConstraints)}
}

// Label is the value of a Shoot's label shoot.gardener.cloud/status.
type Label string

// The labels, from best to worst.
const (
	LabelHealthy     Label = "healthy"
	LabelProgressing Label = "progressing"
	LabelUnknown     Label = "unknown"
	LabelUnhealthy   Label = "unhealthy"
)

// Relabel sums the Shoot's status up in one word that can be selected on.
func Relabel(s Shoot) Decision {
	label := s.Summary()
	d := object.Because[Change](Checked, fmt.Sprintf("The Shoot is %s.", label))
	if label != s.Label {
		d.Changes = []Change{SetLabel{Shoot: s.Meta, Label: label}}
	}
	return d
}

// Summary is the label that the Shoot is due.
func (s Shoot) Summary() Label {
	op, failing := s.Status.Operation, len(s.Status.Errors) > 0
	has := func(status object.ConditionStatus) bool {
		return slices.ContainsFunc(s.Health.Conditions, func(c object.Condition) bool { return c.Status == status })
	}
	switch {
	case slices.ContainsFunc(s.Health.Conditions, isFault):
		return LabelUnhealthy
	case op.Type == "":
		return LabelHealthy
	case op.Type == Delete, op.Type == Create && op.State != Succeeded:
		if failing {
			return LabelUnhealthy
		}
		return LabelHealthy
	case op.State == Processing && failing, op.State != Processing && op.State != Succeeded, has(object.False):
		return LabelUnhealthy
	case has(object.Unknown):
		return LabelUnknown
	case has(object.Progressing):
		return LabelProgressing
	}
	return LabelHealthy
}
