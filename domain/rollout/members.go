package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// State says where one Shoot stands in a rollout.
type State string

// The states.
const (
	Waiting   State = "Waiting"
	Upgrading State = "Upgrading"
	// Upgraded is also for a Shoot that had the version before.
	Upgraded State = "Upgraded"
	// Doubtful and Broken are for one that was healthy before its upgrade. Doubtful is for one that may still be.
	Doubtful State = "Doubtful"
	Broken   State = "Broken"
	Skipped  State = "Skipped"
)

// Member is a Shoot as the rollout sees it.
type Member struct {
	shoot.Shoot
	State State
	// Why is a clause that explains the state, or is empty.
	Why string
	// Wave is 0 unless this rollout has upgraded the Shoot.
	Wave int
	// To is the version that a Waiting one is to get.
	To string

	fitness shoot.Fitness
}

// Members returns where each of the Shoots stands in the rollout.
func (f Facts) Members(now time.Time) []Member {
	leftOut := map[object.Key]string{}
	for _, key := range f.Forbidden {
		leftOut[key] = "the rollout's author may not change it"
	}
	members := make([]Member, len(f.Shoots))
	for i, c := range f.Shoots {
		m := Member{Shoot: c.Shoot}
		m.fitness, m.Why = c.Fitness(now)
		switch {
		case c.Terminating:
			m.State, m.Why = Skipped, "it is being deleted"
		case slices.Contains(f.Rollout.Ignored, c.Key):
			m.State, m.Why = Skipped, "the rollout ignores it"
		case c.Upgrade.Rollout == f.Rollout.UID && f.Rollout.Exists():
			m.State, m.Wave = f.Rollout.stateAfterUpgrade(m), c.Upgrade.Wave
		case f.Rollout.isReachedBy(c.KubernetesVersion):
			m.State, m.Why = Upgraded, cmp.Or(m.Why, "it had this version or a later one already")
		default:
			m.State, m.To = Waiting, f.Rollout.versionFrom(c.Offers, now)
			if obstacle := cmp.Or(leftOut[c.Key], f.Rollout.obstacleFor(m)); obstacle != "" {
				m.State, m.Why = Skipped, obstacle
			}
		}
		members[i] = m
	}
	return members
}

// stateAfterUpgrade counts only the open wave as Upgrading, because every Shoot is reconciled again now and then.
func (r Rollout) stateAfterUpgrade(m Member) State {
	isOpen := m.Upgrade.Wave >= r.Status.Wave && r.Status.SoakBegan.IsZero()
	switch {
	case m.Upgrade.WasHealthy && m.fitness == shoot.Broken:
		return Broken
	case isOpen && (m.fitness == shoot.Unchecked || m.Status.Operation.State == shoot.Processing):
		return Upgrading
	case m.Upgrade.WasHealthy && m.fitness != shoot.Fit:
		return Doubtful
	}
	return Upgraded
}

// isReachedBy is true for any patch of a minor that the rollout names, and for any later version.
func (r Rollout) isReachedBy(version string) bool {
	has, hasErr := semver.NewVersion(version)
	wanted, wantedErr := semver.NewVersion(r.Version)
	return hasErr == nil && wantedErr == nil && !has.LessThan(wanted)
}

// versionFrom returns the whole version for a Shoot with these offers, or "".
func (r Rollout) versionFrom(offers shoot.Offers, now time.Time) string {
	wanted := cmp.Or(r.Status.Version, r.Version)
	isMinor := func(v *semver.Version) bool { return fmt.Sprintf("%d.%d", v.Major(), v.Minor()) == wanted }
	isExact := func(v *semver.Version) bool { return v.Original() == wanted }
	return cmp.Or(
		offers.Newest(isMinor, now, shoot.Supported, shoot.Deprecated),
		offers.Newest(isExact, now, shoot.Supported, shoot.Deprecated, shoot.Preview),
	)
}

func (r Rollout) obstacleFor(m Member) string {
	from, fromErr := semver.NewVersion(m.KubernetesVersion)
	to, toErr := semver.NewVersion(m.To)
	switch {
	case toErr != nil:
		return "its profile does not offer Kubernetes " + cmp.Or(r.Status.Version, r.Version)
	case fromErr != nil || to.Minor() > from.Minor()+1:
		return fmt.Sprintf("it has Kubernetes %s, and no upgrade may skip a minor", m.KubernetesVersion)
	case m.Seed == "":
		return "it has no Seed"
	case m.Ignored:
		return "it is annotated to be ignored"
	case m.Maintenance.Confined:
		return "its changes are confined to its maintenance window"
	}
	return ""
}

func (m Member) isAsleep() bool { return m.Hibernation.Enabled || m.Status.Hibernated }

// servesWell is true for a Shoot whose health says something about its version.
func (m Member) servesWell() bool { return m.fitness == shoot.Fit && !m.isAsleep() }

// isSettled is false while it is not known whether the Shoot is healthy.
func (m Member) isSettled() bool { return m.fitness == shoot.Fit || m.fitness == shoot.Broken }

type members []Member

func (all members) that(matches func(Member) bool) members {
	return slices.DeleteFunc(slices.Clone(all), func(m Member) bool { return !matches(m) })
}

func (all members) in(states ...State) members {
	return all.that(func(m Member) bool { return slices.Contains(states, m.State) })
}

// inTurn returns the waiting Shoots. Those that can show a fault of the version come first, and sleeping ones last.
func (all members) inTurn() members {
	waiting := all.in(Waiting)
	return slices.Concat(
		waiting.that(Member.servesWell),
		waiting.that(func(m Member) bool { return !m.servesWell() && !m.isAsleep() }),
		waiting.that(Member.isAsleep),
	)
}

// waveSize is 0 if there must be a canary and no Shoot can be one. A Shoot that already serves with the version stands
// in for a canary only then.
func (r Rollout) waveSize(all members) (size int, isCanary bool) {
	waiting := all.in(Waiting)
	mayBecomeCanary := func(m Member) bool { return !m.isSettled() && !m.isAsleep() }
	standsIn := func(m Member) bool {
		return m.servesWell() && slices.ContainsFunc(waiting, func(w Member) bool { return w.To == m.KubernetesVersion })
	}
	switch {
	case r.Status.CanaryPassed:
		return max(r.MaxUnavailable, 1), false
	case slices.ContainsFunc(waiting, Member.servesWell):
		return 1, true
	case !slices.ContainsFunc(waiting, mayBecomeCanary) && slices.ContainsFunc(all.in(Upgraded), standsIn):
		return max(r.MaxUnavailable, 1), false
	}
	return 0, true
}

// Waves returns the waiting Shoots in the waves that they would be in if nothing changed, or nil without a canary.
func (f Facts) Waves(now time.Time) (waves [][]Member) {
	all := members(f.Members(now))
	queue := all.inTurn()
	first, _ := f.Rollout.waveSize(all)
	if first == 0 || len(queue) == 0 {
		return nil
	}
	first = min(first, len(queue))
	rest := slices.Chunk([]Member(queue[first:]), max(f.Rollout.MaxUnavailable, 1))
	return slices.AppendSeq([][]Member{queue[:first]}, rest)
}
