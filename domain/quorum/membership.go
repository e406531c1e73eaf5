package quorum

// Action is one change to a member.
type Action string

// The actions, in the order in which a member that is replaced goes through them.
const (
	// Remove takes it off etcd's list. Its data is of no use from then on.
	Remove Action = "Remove"
	// Discard deletes its volume.
	Discard Action = "Discard"
	// Undeploy deletes its workload, which keeps the volume from going.
	Undeploy Action = "Undeploy"
	// Invite adds it to etcd's list as a learner.
	Invite Action = "Invite"
	// CreateVolume gives it a volume that is Joining.
	CreateVolume Action = "CreateVolume"
	// Promote makes it a voter. etcd refuses that until it has caught up.
	Promote Action = "Promote"
	// Admit records that its volume is Holding.
	Admit Action = "Admit"
)

// Step is an action on one member. The zero value is none.
type Step struct {
	Action Action
	Member int
}

// Next returns the next step towards three voters. Call it again, with new facts, after each.
func (all Members) Next() Step {
	// A new member refuses to start until etcd lists all three, so invitations come before volumes.
	for _, action := range []Action{Admit, Remove, Undeploy, Discard, Invite, CreateVolume, Promote} {
		for i := range all {
			if all.needs(i) == action {
				return Step{Action: action, Member: i}
			}
		}
	}
	return Step{}
}

func (all Members) needs(i int) Action {
	m := all[i]
	switch {
	case m.Role == Voter:
		return all.voterNeeds(i)
	case m.Role == Outsider:
		return all.outsiderNeeds(i)
	case m.Volume == NoVolume && m.Role == Invited:
		return CreateVolume
	case m.Volume != Joining:
		return Remove
	case all.isDamaged(i) && all.others(i, isSoundVoter):
		return Remove
	case m.Role == Learner && MayPromote([]Role{all[0].Role, all[1].Role, all[2].Role}):
		return Promote
	}
	return ""
}

func (all Members) voterNeeds(i int) Action {
	m := all[i]
	broken := m.Volume != Holding || all.isDamaged(i)
	switch {
	case m.Volume == Joining:
		return Admit
	case broken && all.others(i, isSoundVoter):
		return Remove
	}
	return ""
}

func (all Members) outsiderNeeds(i int) Action {
	m := all[i]
	switch {
	case m.Volume == Holding && !all.others(i, isSoundVoter):
		return ""
	case m.Volume == Holding, m.Volume == Joining:
		return Discard
	case m.Deployed:
		return Undeploy
	case m.Volume == Lost:
		return Discard
	case m.Volume == Leaving:
		return ""
	}
	return Invite
}

// isSoundVoter is true for a member that has every acknowledged write.
func isSoundVoter(m Member) bool { return m.Role == Voter && isReady(m) }

// isDamaged is true for a member that crashes with an image and flags that another runs well with.
func (all Members) isDamaged(i int) bool {
	return all[i].Crashing && !all[i].Outdated && !all.others(i, func(m Member) bool { return m.Outdated })
}
