package shoot

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// The reasons of the scheduler's verdicts and events.
const (
	SchedulingSuccessful object.Reason = "SchedulingSuccessful"
	SchedulingFailed     object.Reason = "SchedulingFailed"
)

// Placement is everything that Schedule reads.
type Placement struct {
	Shoot Shoot
	// Candidates are all Seeds. They matter only if the Shoot awaits one.
	Candidates []Candidate
	Selectors  []Selector
}

// Selector is the seedSelector of a Shoot or of its CloudProfile.
type Selector struct {
	Of object.Kind
	// Rejects are the Seeds whose labels do not match.
	Rejects []seed.Name
	// Providers, if any, are those of Seeds that will do in place of the Shoot's own. "*" is any.
	Providers []string
}

// Candidate is a Seed with the number of Shoots that it hosts.
type Candidate struct {
	Seed   seed.Seed
	Shoots int
}

// AwaitsSeed reports whether it is for the default scheduler to place the Shoot.
func (s Shoot) AwaitsSeed() bool {
	return s.Exists() && s.Seed == "" && !s.Terminating && !s.OwnScheduler
}

// Schedule places a Shoot on the fitting Seed with the fewest Shoots, or says
// why each Seed does not fit.
func Schedule(p Placement, now time.Time) Decision {
	s := p.Shoot
	if !s.AwaitsSeed() {
		return object.Because[Change](object.NotOurs, "The Shoot needs no scheduling.")
	}
	byLoad := slices.SortedFunc(slices.Values(p.Candidates), func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(a.Shoots, b.Shoots), a.Seed.Key.Compare(b.Seed.Key))
	})
	var objections []string
	for _, c := range byLoad {
		objection := cmp.Or(
			p.placeObjection(c.Seed),
			s.Availability.zoneObjection(c.Seed.Zones),
			s.taintOrNetworkObjection(c.Seed),
			c.unavailable(),
		)
		if objection == "" {
			return bind(s, c.Seed.Name())
		}
		objections = append(objections, fmt.Sprintf("Seed %q: %s", c.Seed.Name(), objection))
	}
	return leavePending(s, objections, now)
}

func (p Placement) placeObjection(candidate seed.Seed) string {
	s, listed := p.Shoot, false
	for _, selector := range p.Selectors {
		switch {
		case slices.Contains(selector.Rejects, candidate.Name()):
			return fmt.Sprintf("its labels do not match the %s's seedSelector", selector.Of)
		case len(selector.Providers) == 0:
		case slices.Contains(selector.Providers, candidate.Provider), slices.Contains(selector.Providers, "*"):
			listed = true
		case !candidate.Simulates(s.Provider):
			return fmt.Sprintf("its provider %q is not in the %s's seedSelector", candidate.Provider, selector.Of)
		}
	}
	switch {
	case candidate.Simulates(s.Provider) && candidate.Owner == "":
		// A simulating Seed stands in for any provider and region, unless it was made from a Shoot, which has its own.
	case candidate.Provider != s.Provider && !listed:
		return fmt.Sprintf("its provider is %q", candidate.Provider)
	case candidate.Provider == s.Provider && candidate.Region != s.Region && !s.ForTesting:
		// Regions are compared only within one provider.
		return fmt.Sprintf("its region is %q", candidate.Region)
	}
	return ""
}

func (s Shoot) taintOrNetworkObjection(candidate seed.Seed) string {
	if left := seed.Untolerated(candidate.Taints, s.Tolerations); len(left) > 0 {
		return fmt.Sprintf("the Shoot does not tolerate its taints %v", left)
	}
	for _, taken := range []string{candidate.Networks.Nodes, candidate.Networks.Pods, candidate.Networks.Services} {
		for _, own := range []string{s.NodeRange, s.PodRange, s.Settings.ServiceRange} {
			seedRange, _ := netip.ParsePrefix(taken) // An absent range overlaps nothing.
			shootRange, _ := netip.ParsePrefix(own)
			if seedRange.Overlaps(shootRange) {
				return fmt.Sprintf("its network %s overlaps the Shoot's %s", taken, own)
			}
		}
	}
	return ""
}

func (c Candidate) unavailable() string {
	room := c.Seed.Status.Room
	switch {
	case c.Seed.Terminating:
		return "it is being deleted"
	case !c.Seed.Visible():
		return "it is invisible to the scheduler"
	case room.Limited && c.Shoots >= room.Allocatable:
		return fmt.Sprintf("it has its limit of %d Shoots", room.Allocatable)
	}
	return c.Seed.Unready()
}

func bind(s Shoot, name seed.Name) Decision {
	d := object.Because[Change](SchedulingSuccessful, fmt.Sprintf("Scheduled to Seed %q.", name))
	d.Changes = []Change{Bind{Shoot: s.Meta, Seed: name}}
	d.Events = []object.Event{object.Normal(object.Shoot, s.Meta, SchedulingSuccessful, d.Verdict.Message)}
	return d
}

func leavePending(s Shoot, objections []string, now time.Time) Decision {
	slices.Sort(objections)
	why := cmp.Or(strings.Join(objections, "; "), "The garden has no Seed")
	message := fmt.Sprintf("No Seed fits this Shoot of provider %q in region %q. %s.", s.Provider, s.Region, why)
	d := object.Because[Change](SchedulingFailed, message)
	d.Changes = report(s, Operation{Type: Create, State: Pending, Description: d.Verdict.Message, Updated: now})
	if len(d.Changes) > 0 {
		d.Events = []object.Event{object.Warning(object.Shoot, s.Meta, SchedulingFailed, d.Verdict.Message)}
	}
	return d
}
