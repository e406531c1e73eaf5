package binding

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/object"
)

// QuotaFacts is everything that DecideQuota reads.
type QuotaFacts struct {
	Quota object.Meta
	// Listers are the bindings that list the Quota. They matter only once it is terminating.
	Listers []object.Ref
}

// DecideQuota keeps a Quota for as long as a binding lists it.
func DecideQuota(f QuotaFacts) Decision {
	q := f.Quota
	var d Decision
	switch {
	case !q.Exists(), q.Terminating && !q.Protected:
		d = object.Because[Change](object.Gone, "The Quota is gone.")
	case !q.Terminating:
		d = object.Because[Change](Holding, "The Quota is protected.")
		if !q.Protected {
			d.Changes = []Change{Protect{Kind: object.Quota, Object: q}}
		}
	case len(f.Listers) > 0:
		message := fmt.Sprintf("Cannot delete Quota, because these bindings list it: %v", f.Listers)
		d = object.Because[Change](ResourceReferenced, message)
		d.Verdict.Blockers = f.Listers
		d.Events = []object.Event{object.Normal(object.Quota, q, ResourceReferenced, d.Verdict.Message)}
	default:
		d = object.Because[Change](Released, "No binding lists the Quota.")
		d.Changes, d.Confirm = []Change{Release{Kind: object.Quota, Object: q}}, true
	}
	return d
}
