package installation

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of verdicts on an object that others refer to. Held keeps its finalizer, and Freed does not.
const (
	Held  object.Reason = "Held"
	Freed object.Reason = "Freed"
)

// Hold is an object with the holders that keep it from being deleted. A Seed or a ControllerRegistration is held by
// its installations, and a ControllerDeployment by the registrations that refer to it.
type Hold struct {
	Kind    object.Kind
	Of      object.Meta
	Holders []object.Ref
}

// DecideHold keeps an object for as long as others refer to it.
func DecideHold(h Hold) Decision {
	if len(h.Holders) > 0 {
		d := object.Because[Change](Held, fmt.Sprintf("The %s is referred to by %v.", h.Kind, h.Holders))
		d.Verdict.Blockers = h.Holders
		if h.Of.Exists() && !h.Of.Protected && !h.Of.Terminating {
			d.Changes = []Change{Protect{Kind: h.Kind, Of: h.Of}}
		}
		return d
	}
	d := object.Because[Change](Freed, fmt.Sprintf("Nothing refers to the %s.", h.Kind))
	if h.Of.Terminating && h.Of.Protected {
		d.Changes, d.Confirm = []Change{Free{Kind: h.Kind, Of: h.Of}}, true
	}
	return d
}
