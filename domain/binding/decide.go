package binding

import (
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of a binding's verdicts and events.
const (
	Holding            object.Reason = "Holding"
	TargetMissing      object.Reason = "TargetMissing"
	ResourceReferenced object.Reason = "ResourceReferenced"
	Released           object.Reason = "Released"
	DeleteError        object.Reason = "DeleteError"
)

// Decide says what a binding needs next.
func Decide(f Facts) Decision {
	switch b := f.Binding; {
	case !b.Exists():
		return object.Because[Change](object.Gone, "The binding is gone.")
	case !b.Terminating:
		return hold(f)
	case len(b.Shoots) > 0:
		return awaitShoots(f)
	default:
		return letGo(f)
	}
}

// Failure reports that the changes of a decision could not be made.
func Failure(b Binding, cause error) Decision {
	if !b.Terminating {
		return Decision{}
	}
	d := object.Because[Change](DeleteError, cause.Error())
	d.Events = []object.Event{object.Warning(b.Kind, b.Meta, DeleteError, cause.Error())}
	return d
}

// hold protects the binding before it marks anything, so that no mark can
// outlive the binding that would take it off.
func hold(f Facts) Decision {
	b := f.Binding
	d := object.Because[Change](Holding, fmt.Sprintf("%s %s is protected.", b.Credentials.Kind, b.Credentials.Key))
	if !b.Protected {
		d.Changes = []Change{Protect{Kind: b.Kind, Object: b.Meta}}
	}
	d.Changes = append(d.Changes, markTargets(f)...)
	var missing []object.Ref
	for _, t := range f.Targets {
		if !t.Exists() {
			missing = append(missing, t.Ref())
		}
	}
	if len(missing) > 0 {
		d.Verdict = object.Verdict{Reason: TargetMissing, Blockers: missing,
			Message: fmt.Sprintf("%s %s does not exist.", missing[0].Kind, missing[0].Key)}
	}
	return d
}

func markTargets(f Facts) []Change {
	var changes []Change
	for _, t := range f.Targets {
		changes = append(changes, mark(t, t.heldBy(f.Binding))...)
	}
	return changes
}

func awaitShoots(f Facts) Decision {
	b := f.Binding
	message := fmt.Sprintf("Cannot delete %s, because the following Shoots are still referencing it: %v",
		b.Kind, slices.SortedFunc(slices.Values(b.Shoots), object.Key.Compare))
	d := object.Because[Change](ResourceReferenced, message)
	d.Verdict.Blockers = object.Refs(object.Shoot, b.Shoots)
	d.Events = []object.Event{object.Warning(b.Kind, b.Meta, ResourceReferenced, message)}
	if b.Protected {
		d.Changes = markTargets(f)
	}
	// If the binding has in truth gone already, nobody would take these marks off.
	d.Confirm = len(d.Changes) > 0
	return d
}

func letGo(f Facts) Decision {
	b := f.Binding
	d := object.Because[Change](Released, "No Shoot uses the binding.")
	holders := slices.DeleteFunc(slices.Clone(f.Others), func(o Binding) bool { return !o.Holds() })
	// The marks pass to the other holders. One that is too new to be protected
	// could vanish without taking them off.
	bequeaths := slices.ContainsFunc(f.Targets, func(t Target) bool { return t.Terminating })
	for _, h := range holders {
		if (h.Kind == b.Kind || bequeaths) && !h.Protected && !h.Terminating {
			d.Changes = append(d.Changes, Protect{Kind: h.Kind, Object: h.Meta})
		}
	}
	for _, t := range f.Targets {
		remaining := slices.DeleteFunc(slices.Clone(holders), func(h Binding) bool { return !h.refersTo(t.Ref()) })
		d.Changes = append(d.Changes, mark(t, t.leftTo(remaining, b.Kind))...)
	}
	if b.Protected {
		d.Changes = append(d.Changes, Release{Kind: b.Kind, Object: b.Meta})
	}
	d.Confirm = len(d.Changes) > 0
	return d
}
