package shoot

import (
	"cmp"
	"fmt"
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
		objection := misfit(s, c.Seed)
		if objection == "" {
			return bind(s, c.Seed.Name())
		}
		objections = append(objections, fmt.Sprintf("Seed %q: %s", c.Seed.Name(), objection))
	}
	return leavePending(s, objections, now)
}

func misfit(s Shoot, candidate seed.Seed) string {
	switch {
	case candidate.Provider != s.Provider && !candidate.Simulates(s.Provider):
		return fmt.Sprintf("its provider is %q", candidate.Provider)
	case candidate.Terminating:
		return "it is being deleted"
	}
	return candidate.Unready()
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
	d := object.Because[Change](SchedulingFailed, fmt.Sprintf("No Seed fits this Shoot of provider %q. %s.", s.Provider, why))
	d.Changes = report(s, Operation{Type: Create, State: Pending, Description: d.Verdict.Message, Updated: now})
	if len(d.Changes) > 0 {
		d.Events = []object.Event{object.Warning(object.Shoot, s.Meta, SchedulingFailed, d.Verdict.Message)}
	}
	return d
}
