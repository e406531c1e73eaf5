package shoot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

// UseAsSeed is the annotation that makes a Seed of a Shoot.
const UseAsSeed = "shoot.gardener.cloud/use-as-seed"

// WantsToBeSeed reports whether the Shoot is in namespace garden, and its annotation UseAsSeed has the item "true".
func (s Shoot) WantsToBeSeed() bool {
	return s.Key.Namespace == project.GardenNamespace && slices.Contains(strings.Split(s.UseAsSeed, ","), "true")
}

// Hosting is the Seed that was made from a Shoot, and its guests: the Shoots that run on that Seed.
type Hosting struct {
	// Seed is absent unless it was made from the Shoot.
	Seed   object.Meta
	Guests []object.Key
}

// holdForGuests keeps a cluster from being deleted or hibernated while it is a Seed with Shoots. The API refuses
// most such requests, but a Shoot can be scheduled just after one was accepted.
func holdForGuests(f Facts, now time.Time) (d Decision, held bool) {
	s, guests := f.Shoot, object.Refs(object.Shoot, f.Hosting.Guests)
	switch {
	case len(guests) > 0 && (s.Terminating || s.Hibernation.Enabled && !s.Status.Hibernated):
		message := fmt.Sprintf("The cluster keeps running while it hosts %v.", guests)
		d = object.Because[Change](Blocked, object.Excerpt(message))
		d.Verdict.Blockers = guests
	case s.Terminating && f.Hosting.Seed.Exists():
		message := fmt.Sprintf("Waiting for Seed %q and its extensions to be removed.", s.Key.Name)
		d = object.Because[Change](Blocked, message)
		d.Verdict.Blockers = []object.Ref{{Kind: object.Seed, Key: f.Hosting.Seed.Key}}
	default:
		return d, false
	}
	d.Changes = report(s, Operation{Type: s.nextType(), State: Pending, Description: d.Verdict.Message, Updated: now})
	d.Again = recheckPreconditions
	return d, true
}
