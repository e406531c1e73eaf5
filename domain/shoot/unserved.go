package shoot

import (
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// A Seed that is applied along with its Shoot has this long to appear, and to get its first heartbeat.
const newSeedGrace = 10 * time.Second

// AwaitSeed writes the status of a new Shoot whose Seed is missing or has no heartbeat, since no Seed's process
// ever would. It adds no finalizer. started is when the garden's controller began to watch.
func AwaitSeed(s Shoot, on seed.Seed, started, now time.Time) Decision {
	// A Seed's process adds the finalizer before anything else, and from then on the status is its own.
	if on.Status.Ready.Status == object.True || s.Protected || s.Status.UID != "" || s.Terminating {
		return object.Because[Change](object.NotOurs, "The Shoot is for its Seed's process to report on.")
	}
	why := fmt.Sprintf("Seed %q is not ready: no process gives it a heartbeat.", s.Seed)
	if !on.Exists() {
		why = seedMissing(s.Seed)
	}
	wait := newSeedGrace - min(now.Sub(s.Created), now.Sub(started))
	if wait > 0 {
		d := object.Because[Change](Blocked, why)
		d.Again = wait
		return d
	}
	return blocked(s, why, now)
}

func seedMissing(name seed.Name) string { return fmt.Sprintf("Seed %q does not exist.", name) }

// blocked says once, in the status and in an event, why no operation can start.
func blocked(s Shoot, why string, now time.Time) Decision {
	d := object.Because[Change](Blocked, why)
	d.Changes = report(s, Operation{Type: s.nextType(), State: Error, Description: why, Updated: now})
	if len(d.Changes) > 0 {
		d.Events = []object.Event{object.Warning(object.Shoot, s.Meta, textFor(s.nextType()).failed, why)}
	}
	return d
}

// LoseTouch sets a Shoot's conditions and constraints to Unknown. It is for a Shoot whose Seed has long been
// without a heartbeat.
func LoseTouch(s Shoot, now time.Time) Decision {
	why, health := fmt.Sprintf("Seed %q has stopped sending heartbeats.", s.Seed), s.Health
	for _, t := range slices.Concat(careConditions, optionalConditions) {
		if slices.Contains(careConditions, t) || object.Find(health.Conditions, t).Type != "" {
			health.Conditions = object.With(health.Conditions, t.Is(object.Unknown, seed.Silent, why), now)
		}
	}
	for _, t := range webhookConstraintTypes {
		health.Constraints = object.With(health.Constraints, t.Is(object.Unknown, seed.Silent, why), now)
	}
	return s.withHealth(health)
}
