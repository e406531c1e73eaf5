package object

import (
	"slices"
	"time"
)

// ConditionType names a condition. Each type has one controller that owns it.
type ConditionType string

// ConditionStatus is the state of a condition.
type ConditionStatus string

// The states of a condition.
const (
	True        ConditionStatus = "True"
	False       ConditionStatus = "False"
	Unknown     ConditionStatus = "Unknown"
	Progressing ConditionStatus = "Progressing"
)

// Condition is one entry of status.conditions. The zero value is an absent one.
type Condition struct {
	Type    ConditionType
	Status  ConditionStatus
	Reason  Reason
	Message string
	// Code is the error code that goes with the message, if any.
	Code string
	// Transitioned is when Status last changed.
	Transitioned time.Time
	// Updated is when Reason, Message or Code last changed.
	Updated time.Time
}

// Become returns next with its timestamps set as the successor of c, and
// whether it differs from c.
func (c Condition) Become(next Condition, now time.Time) (Condition, bool) {
	next.Transitioned, next.Updated = c.Transitioned, c.Updated
	transitioned := next.Status != c.Status
	updated := next.Reason != c.Reason || next.Message != c.Message || next.Code != c.Code
	if transitioned {
		next.Transitioned = now
	}
	if updated {
		next.Updated = now
	}
	return next, transitioned || updated
}

// Find returns the condition of a type, or an absent one.
func Find(conditions []Condition, t ConditionType) Condition {
	if i := slices.IndexFunc(conditions, func(c Condition) bool { return c.Type == t }); i >= 0 {
		return conditions[i]
	}
	return Condition{}
}
