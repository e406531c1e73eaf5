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
	b := f.Binding
	switch {
	case !b.Exists():
		return object.Because[Change](object.Gone, "The binding is gone.")
	case !b.Terminating:
		return protect(f)
	case len(b.Shoots) > 0:
		return awaitShoots(f)
	default:
		return release(f)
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

// protect gives the binding its finalizer before it marks anything, so that no mark can
// outlive the binding that would take it off.
func protect(f Facts) Decision {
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
		d.Verdict = object.Verdict{
			Reason:   TargetMissing,
			Blockers: missing,
			Message:  fmt.Sprintf("%s %s does not exist.", missing[0].Kind, missing[0].Key),
		}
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
	// The cache may still show a binding that is gone, and nobody would take such a binding's marks off again.
	d.Confirm = len(d.Changes) > 0
	return d
}

// release takes the binding's marks off its targets, as far as no other binding needs them, and then its finalizer.
func release(f Facts) Decision {
	b := f.Binding
	d := object.Because[Change](Released, "No Shoot uses the binding.")
	holders := slices.DeleteFunc(slices.Clone(f.Others), func(o Binding) bool { return !o.Holds() })
	// The marks pass to the other holders. A holder that has no finalizer yet gets it first, because it could
	// otherwise be deleted without taking them off. On a terminating target, they also pass to the other kind.
	passToBothKinds := slices.ContainsFunc(f.Targets, func(t Target) bool { return t.Terminating })
	for _, h := range holders {
		if (h.Kind == b.Kind || passToBothKinds) && !h.Protected && !h.Terminating {
			d.Changes = append(d.Changes, Protect{Kind: h.Kind, Object: h.Meta})
		}
	}
	for _, t := range f.Targets {
		remaining := slices.DeleteFunc(slices.Clone(holders), func(h Binding) bool { return !h.refersTo(t.Ref()) })
		d.Changes = append(d.Changes, mark(t, t.afterRelease(remaining, b.Kind))...)
	}
	if b.Protected {
		d.Changes = append(d.Changes, Release{Kind: b.Kind, Object: b.Meta})
	}
	d.Confirm = len(d.Changes) > 0
	return d
}
