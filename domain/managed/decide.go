package managed

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of a ManagedResource's verdicts and conditions.
const (
	// Syncing: the objects are to be applied and pruned.
	Syncing          object.Reason = "Syncing"
	Accepted         object.Reason = "Accepted"
	Released         object.Reason = "Released"
	Asleep           object.Reason = "Asleep"
	ApplySucceeded   object.Reason = "ApplySucceeded"
	ApplyProgressing object.Reason = "ApplyProgressing"
	ApplyFailed      object.Reason = "ApplyFailed"
	DecodingFailed   object.Reason = "DecodingFailed"
	DeletionPending  object.Reason = "DeletionPending"
	DeletionFailed   object.Reason = "DeletionFailed"
)

// Reach says whether the target cluster can be worked on.
type Reach int

// The states of a target.
const (
	// Unreachable targets are hibernated or starting, and will be back.
	Unreachable Reach = iota
	Reachable
	// Lost targets are gone, or are being given up by force.
	Lost
	// Foreign targets are no Shoots of this Seed.
	Foreign
)

// Facts is everything that Decide reads.
type Facts struct {
	Resource Resource
	// Shoot is the one whose namespace it is in, if any.
	Shoot object.Key
	Reach Reach
	// Manifests and their Checksum are valid unless Unreadable is set. One that is being deleted has none.
	Manifests  []Manifest
	Checksum   string
	Unreadable error
}

// Decide says what a ManagedResource needs next.
func Decide(f Facts, now time.Time) Decision {
	r := f.Resource
	ours := r.Class == ForShoot || r.Class == ForSeed
	switch {
	case !r.Exists(), r.Terminating && !r.Protected:
		return object.Because[Change](object.Gone, "The ManagedResource is gone.")
	case f.Reach == Foreign, !ours && !r.Protected:
		return object.Because[Change](object.NotOurs, "The ManagedResource is somebody else's.")
	case !ours, r.Terminating && (r.KeepObjects || f.Reach == Lost || len(r.Status.Inventory) == 0):
		d := object.Because[Change](Released, "There is nothing left to delete.")
		d.Changes, d.Confirm = []Change{Release{Resource: r}}, true
		return d
	case f.Reach == Lost:
		return object.Because[Change](object.Gone, "The Shoot is gone or going.")
	case r.Ignored && !r.Terminating:
		return ignore(r, now)
	case f.Reach == Unreachable:
		return object.Because[Change](Asleep, "The Shoot's API server is not running.")
	case !r.Protected:
		d := object.Because[Change](Accepted, "The ManagedResource gets its finalizer.")
		d.Changes, d.Again = []Change{Protect{Resource: r}}, object.AtOnce
		return d
	case f.Unreadable != nil:
		return report(r, r.Status, now, Applied.Is(object.False, DecodingFailed, object.Excerpt(f.Unreadable.Error())))
	}
	if d, extended := extendInventory(f, now); extended {
		return d
	}
	d := object.Because[Change](Syncing, "The objects are to be brought in line.")
	d.Confirm = len(f.Unwanted()) > 0
	return d
}

func ignore(r Resource, now time.Time) Decision {
	const reason, message = "ManagedResourceIgnored", "The ManagedResource is annotated to be ignored."
	return report(r, r.Status, now,
		Applied.Is(object.True, reason, message),
		Healthy.Is(object.True, reason, message),
		Progressing.Is(object.False, reason, message),
	)
}

// extendInventory lists objects in the status before they are created, so that no crash can orphan one.
func extendInventory(f Facts, now time.Time) (Decision, bool) {
	status := f.Resource.Status
	status.Inventory = slices.Clone(status.Inventory)
	for _, m := range f.Wanted() {
		if !slices.ContainsFunc(status.Inventory, m.ID.Is) {
			status.Inventory = append(status.Inventory, m.ID)
		}
	}
	if len(status.Inventory) == len(f.Resource.Status.Inventory) {
		return Decision{}, false
	}
	const message = "The objects are being applied."
	d := report(f.Resource, status, now,
		Applied.Is(object.Progressing, ApplyProgressing, message),
		Healthy.Is(object.Unknown, "ChecksPending", message),
		Progressing.Is(object.Unknown, "ChecksPending", message),
	)
	d.Again = object.AtOnce
	return d, true
}

// Wanted returns the manifests to apply, each after those that it may need.
func (f Facts) Wanted() []Manifest {
	// Lower stages are applied first. Every other kind has stage 0.
	stage := map[string]int{
		"Namespace":                      -3,
		"CustomResourceDefinition":       -3,
		"PriorityClass":                  -2,
		"ServiceAccount":                 -2,
		"Secret":                         -1,
		"ConfigMap":                      -1,
		"ValidatingWebhookConfiguration": 1,
		"MutatingWebhookConfiguration":   1,
		"APIService":                     1,
	}
	wanted := slices.DeleteFunc(slices.Clone(f.Manifests), func(m Manifest) bool { return m.Released })
	slices.SortStableFunc(wanted, func(a, b Manifest) int { return cmp.Compare(stage[a.ID.Kind], stage[b.ID.Kind]) })
	return wanted
}

// Unwanted returns the objects of the inventory that have no manifest any more, the last applied first.
func (f Facts) Unwanted() []ID {
	unwanted := slices.DeleteFunc(slices.Clone(f.Resource.Status.Inventory), func(id ID) bool {
		return slices.ContainsFunc(f.Manifests, func(m Manifest) bool { return m.ID.Is(id) })
	})
	slices.Reverse(unwanted)
	return unwanted
}

// report writes the status, with the conditions, if it has changed. The first condition is the verdict.
func report(r Resource, status Status, now time.Time, conditions ...object.Condition) Decision {
	d := object.Because[Change](conditions[0].Reason, conditions[0].Message)
	status.ObservedGeneration = r.Generation
	for _, c := range conditions {
		status.Conditions = object.With(status.Conditions, c, now)
	}
	old := r.Status
	if status.ObservedGeneration != old.ObservedGeneration || status.Checksum != old.Checksum ||
		!slices.Equal(status.Inventory, old.Inventory) || !slices.Equal(status.Conditions, old.Conditions) {
		d.Changes = []Change{SetStatus{Resource: r, Status: status}}
	}
	return d
}

func describe(id ID, problem string) string { return fmt.Sprintf("%s: %s", id, problem) }
