package managed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	// syncPeriod is how long drift can go unnoticed.
	syncPeriod = time.Minute
	firstRetry = time.Second
)

// ErrUnserved marks a manifest of a kind that the target does not serve.
var ErrUnserved = errors.New("the cluster does not serve its kind")

// Result is how it went with one object.
type Result struct {
	ID ID
	// Object is as the pass left it; absent for an unwanted one that is gone or spared.
	Object Object
	Err    error
}

func (r Result) skipped() bool {
	return slices.Contains(optionalGroups, r.ID.Group) && errors.Is(r.Err, ErrUnserved)
}

func (r Result) failed() bool { return r.Err != nil && !r.skipped() }

// Pass is the result of applying the wanted objects and deleting the unwanted ones.
type Pass struct{ Applied, Pruned []Result }

// Complete reports whether every wanted object is in place. Until then, what they replace stays.
func (p Pass) Complete() bool { return !slices.ContainsFunc(p.Applied, Result.failed) }

// Spares reports whether an unwanted object is to be left where it is. Deleting a CRD would
// delete its objects, which are not ours; and one object can have two IDs, with a namespace and without.
func (p Pass) Spares(o Object, owner object.Key) bool {
	justApplied := slices.ContainsFunc(p.Applied, func(r Result) bool { return r.Object.UID == o.UID })
	return o.Owner != owner || o.Keep || o.Populated || justApplied
}

// Conclude turns a pass into the status and the time of the next.
func Conclude(f Facts, pass Pass, now time.Time) Decision {
	r, status := f.Resource, Status{Checksum: f.Checksum, Conditions: f.Resource.Status.Conditions}
	for _, m := range f.Wanted() {
		status.Inventory = append(status.Inventory, m.ID)
	}
	for _, id := range slices.Backward(f.Unwanted()) {
		isGone := func(r Result) bool { return r.ID == id && r.Err == nil && !r.Object.Exists() }
		if !slices.ContainsFunc(pass.Pruned, isGone) {
			status.Inventory = append(status.Inventory, id)
		}
	}
	applied, healthy, progressing := pass.applied(), pass.healthy(), pass.progressing()
	d := report(r, status, now, applied, healthy, progressing)
	switch {
	case r.Terminating && len(status.Inventory) == 0:
		d.Again = object.AtOnce
	case applied.Status == object.True && healthy.Status == object.True && progressing.Status == object.False:
		d.Again = syncPeriod
	case len(d.Changes) > 0:
		d.Again = firstRetry
	default: // The longer nothing has changed, the less often it is worth looking.
		byUpdate := func(a, b object.Condition) int { return a.Updated.Compare(b.Updated) }
		latest := slices.MaxFunc(r.Status.Conditions, byUpdate)
		d.Again = min(max(now.Sub(latest.Updated)/2, firstRetry), syncPeriod/2)
	}
	return d
}

func (p Pass) applied() object.Condition {
	if r := object.First(p.Applied, Result.failed); r.Err != nil {
		return Applied.Is(object.False, ApplyFailed, object.Excerpt(describe(r.ID, r.Err.Error())))
	}
	if r := object.First(p.Pruned, Result.failed); r.Err != nil {
		return Applied.Is(object.False, DeletionFailed, object.Excerpt(describe(r.ID, r.Err.Error())))
	}
	if r := object.First(p.Pruned, func(r Result) bool { return r.Object.Exists() }); r.Object.Exists() {
		return Applied.Is(object.Progressing, DeletionPending, describe(r.ID, "it is being deleted."))
	}
	message := "All objects are applied."
	var kinds []string
	for _, r := range p.Applied {
		if r.skipped() && !slices.Contains(kinds, r.ID.Kind) {
			kinds = append(kinds, r.ID.Kind)
			message = fmt.Sprintf("All objects are applied but those of kinds %v, which the cluster does not serve.", kinds)
		}
	}
	return Applied.Is(object.True, ApplySucceeded, message)
}

func (p Pass) healthy() object.Condition {
	r := object.First(p.Applied, func(r Result) bool { return r.failed() || r.Object.Unhealthy != "" })
	if r.ID.Kind != "" {
		why := cmp.Or(r.Object.Unhealthy, "it could not be applied")
		return Healthy.Is(object.False, object.Reason(r.ID.Kind+"Unhealthy"), describe(r.ID, why+"."))
	}
	return Healthy.Is(object.True, "ResourcesHealthy", "All objects are healthy.")
}

func (p Pass) progressing() object.Condition {
	r := object.First(p.Applied, func(r Result) bool { return r.Object.RollingOut != "" })
	if r.ID.Kind != "" {
		return Progressing.Is(object.True, object.Reason(r.ID.Kind+"Progressing"), describe(r.ID, r.Object.RollingOut+"."))
	}
	return Progressing.Is(object.False, "ResourcesRolledOut", "All objects are rolled out.")
}
