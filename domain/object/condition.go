package object

import (
	"slices"
	"strings"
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
	// Code has the error codes that go with the message, separated by commas.
	Code string
	// Transitioned is when Status last changed.
	Transitioned time.Time
	// Updated is when Reason, Message or Code last changed.
	Updated time.Time
}

// Is returns a condition of the type, without timestamps.
func (t ConditionType) Is(status ConditionStatus, reason Reason, message string) Condition {
	return Condition{Type: t, Status: status, Reason: reason, Message: message}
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
	return First(conditions, func(c Condition) bool { return c.Type == t })
}

// With returns a copy of the conditions in which next replaces the one of its type, or is added.
func With(conditions []Condition, next Condition, now time.Time) []Condition {
	conditions = slices.Clone(conditions)
	next, _ = Find(conditions, next.Type).Become(next, now)
	if i := slices.IndexFunc(conditions, func(c Condition) bool { return c.Type == next.Type }); i >= 0 {
		conditions[i] = next
		return conditions
	}
	return append(conditions, next)
}

// Excerpt shortens somebody else's text to what a status has room for.
func Excerpt(text string) string {
	const room = 2000
	if len(text) <= room {
		return text
	}
	return strings.ToValidUTF8(text[:room], "") + "…"
}
