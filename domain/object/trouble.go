package object

import (
	"strings"
	"time"
)

// KeepsFailing is the reason of a Trouble's condition and of its event.
const KeepsFailing Reason = "KeepsFailing"

// troublePrefix and a source's name make a condition type, so that no source overwrites another's report.
const troublePrefix = "healthy.espalier.dev/"

// TroubleKey names what one source has to report about one object.
type TroubleKey struct {
	About Ref
	// Source is a controller's name, or another word that is a valid label value.
	Source string
}

// Trouble is the report that something keeps failing for an object. The zero value is an absent one.
type Trouble struct {
	TroubleKey
	// UID is that of the object.
	UID     UID
	Message string
	// Since is when the failures began, and Updated when the report was last written.
	Since, Updated time.Time
	// InEvent is true for a report that an Event carries, because the object's status cannot.
	InEvent bool
}

// Condition returns the report as the object's status carries it.
func (t Trouble) Condition() Condition {
	c := ConditionType(troublePrefix+t.Source).Is(False, KeepsFailing, t.Message)
	c.Transitioned, c.Updated = t.Since, t.Updated
	return c
}

// TroublesIn returns the reports among an object's conditions.
func TroublesIn(kind Kind, of Meta, conditions []Condition) []Trouble {
	var found []Trouble
	for _, c := range conditions {
		source, isReport := strings.CutPrefix(string(c.Type), troublePrefix)
		if !isReport {
			continue
		}
		found = append(found, Trouble{
			TroubleKey: TroubleKey{About: Ref{Kind: kind, Key: of.Key}, Source: source},
			UID:        of.UID,
			Message:    c.Message,
			Since:      c.Transitioned,
			Updated:    c.Updated,
		})
	}
	return found
}
