package rotation

import (
	"errors"
	"time"
)

// GardenPlan is one phase of the rotation of a garden's own credentials. A garden has no status to keep the phase in,
// so each plan repeats the earlier stages, in case they were interrupted.
type GardenPlan struct {
	// Before and After are taken while the garden is stopped. Between them, it runs and stores its Secrets again.
	Before []Change
	After  Change
}

// ForGarden plans the start or the completion. last is the ID of the garden's newest CAs, and open says whether
// older ones are still accepted.
func ForGarden(last ID, open, complete bool, now time.Time) (GardenPlan, error) {
	id := last
	switch {
	case !open && complete:
		return GardenPlan{}, errors.New("no rotation of the garden is under way; start one first")
	case !open:
		id = max(ID(now.Unix()), last+1)
	}
	all := func(stage Stage) Change {
		return Change{Stage: stage, CAs: id, ServiceAccountKey: id, EncryptionKey: id}
	}
	plan := GardenPlan{Before: []Change{all(Trust), all(Use)}, After: Change{Stage: Retire, EncryptionKey: id}}
	if complete {
		plan.After = all(Retire)
	}
	return plan, nil
}
