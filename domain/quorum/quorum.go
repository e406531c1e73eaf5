// Package quorum holds the rules for an etcd of three members: how it grows from one, how a member is replaced, and
// in which order members restart. No rule risks a write that etcd has acknowledged.
//
//   - quorum.go: the facts about a Shoot's etcd, and which members to restart ([Members.ToDeploy]).
//   - membership.go: the next change to its members ([Members.Next]).
//   - join.go: how a member of the garden's own etcd starts on an empty volume ([Join]).
package quorum

import (
	"slices"
	"time"
)

// Size is the number of members.
const Size = 3

// CrashingAfter is how long a member must have been exiting, without being ready, to count as Crashing.
const CrashingAfter = 3 * time.Minute

// Volume is the state of a member's volume.
type Volume int

// The states of a volume.
const (
	NoVolume Volume = iota
	// Joining volumes are made for a new member, and count for nothing until it votes.
	Joining
	// Holding volumes have the cluster's data.
	Holding
	// Lost volumes are still claimed, but their storage or their content is gone.
	Lost
	// Leaving volumes are being deleted.
	Leaving
)

// Role is what etcd's own list says of a member.
type Role int

// The roles.
const (
	// Outsider is not in the list.
	Outsider Role = iota
	// Invited has been added as a learner, and has never started.
	Invited
	// Learner copies the data, and does not vote.
	Learner
	// Silent is a learner that does not answer now. etcd would promote it all the same.
	Silent
	Voter
)

// Member is one of the three.
type Member struct {
	Volume Volume
	// Deployed is true while it has a workload, and Outdated if deploying that again would restart it.
	Deployed, Outdated bool
	// Ready is true if it serves as it was last deployed.
	Ready bool
	// Crashing is true if it keeps exiting as it was last deployed.
	Crashing bool
	// Role is read only by Next.
	Role Role
}

// MayPromote reports whether a learner may get its vote. Two voters fail if either does, so the second waits until
// the third runs too.
func MayPromote(all []Role) bool {
	isAbsent := func(r Role) bool { return r != Learner && r != Voter }
	return len(all) == Size && !slices.ContainsFunc(all, isAbsent)
}

// Members are the three in their fixed order. The first is the one that a cluster begins with.
type Members [Size]Member

// Holders returns how many members have the cluster's data.
func (all Members) Holders() (n int) {
	for _, m := range all {
		if m.Volume == Holding {
			n++
		}
	}
	return n
}

// IsSettled is true if every member has the data and serves. There is then no need to ask etcd for its list.
func (all Members) IsSettled() bool {
	return all.Holders() == Size && all[0].Ready && all[1].Ready && all[2].Ready
}

// ToDeploy returns the members whose workloads may be brought up to date now. One that serves is restarted only
// while both others do, or if it is the only one with the data.
func (all Members) ToDeploy() (members []int) {
	restarting := false
	for i, m := range all {
		switch {
		case m.Volume != Joining && m.Volume != Holding:
		case !m.Ready || !m.Outdated:
			members = append(members, i)
		case !restarting && (all.Holders() == 1 || all.others(i, isReady)):
			members, restarting = append(members, i), true
		}
	}
	return members
}

func isReady(m Member) bool { return m.Volume == Holding && m.Ready }

// others reports whether both other members meet the condition.
func (all Members) others(i int, meet func(Member) bool) bool {
	return meet(all[(i+1)%Size]) && meet(all[(i+2)%Size])
}
