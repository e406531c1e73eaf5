package shoot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
)

// UseAsSeed is the annotation that makes a Seed of a Shoot.
const UseAsSeed = "shoot.gardener.cloud/use-as-seed"

// WantsToBeSeed reports whether that annotation counts, and says so.
func (s Shoot) WantsToBeSeed() bool {
	return s.Key.Namespace == project.GardenNamespace && slices.Contains(strings.Split(s.UseAsSeed, ","), "true")
}

// Hosting is what rests on a Shoot that has become a Seed.
type Hosting struct {
	// Seed is absent unless it was made from the Shoot.
	Seed   object.Meta
	Guests []object.Key
}

// holdForGuests keeps a Seed's cluster running. The API refuses most of this, but a Shoot can be placed at any moment.
func holdForGuests(f Facts, now time.Time) (d Decision, held bool) {
	s, guests := f.Shoot, object.Refs(object.Shoot, f.Hosting.Guests)
	switch {
	case len(guests) > 0 && (s.Terminating || s.Hibernation.Enabled && !s.Status.Hibernated):
		d = object.Because[Change](Blocked, object.Excerpt(fmt.Sprintf("The cluster keeps running while it hosts %v.", guests)))
		d.Verdict.Blockers = guests
	case s.Terminating && f.Hosting.Seed.Exists():
		d = object.Because[Change](Blocked, fmt.Sprintf("Waiting for Seed %q and its extensions to be removed.", s.Key.Name))
		d.Verdict.Blockers = []object.Ref{{Kind: object.Seed, Key: f.Hosting.Seed.Key}}
	default:
		return d, false
	}
	d.Changes, d.Again = report(s, Operation{Type: s.nextType(), State: Pending, Description: d.Verdict.Message, Updated: now}), recheckPreconditions
	return d, true
}

// LoseTouch is the garden's verdict on the health of a Shoot whose Seed has long been silent.
func LoseTouch(s Shoot, now time.Time) Decision {
	why, health := fmt.Sprintf("Seed %q has stopped sending heartbeats.", s.Seed), s.Health
	for _, t := range slices.Concat(careConditions, []object.ConditionType{EveryNodeReady, ObservabilityComponentsHealthy}) {
		if slices.Contains(careConditions, t) || object.Find(health.Conditions, t).Type != "" {
			health.Conditions = object.With(health.Conditions, t.Is(object.Unknown, seed.Silent, why), now)
		}
	}
	for _, t := range standingConstraints {
		health.Constraints = object.With(health.Constraints, t.Is(object.Unknown, seed.Silent, why), now)
	}
	return s.withHealth(health)
}
