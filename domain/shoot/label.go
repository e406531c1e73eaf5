package shoot

import (
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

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

// Summary returns the status label that the Shoot should have.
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
