package quorum_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/quorum"
)

var sound = quorum.Member{Volume: quorum.Holding, Deployed: true, Ready: true, Role: quorum.Voter}

// cluster plays etcd and Kubernetes.
type cluster struct {
	quorum.Members
	steps []string
}

func (c *cluster) pass() {
	for _, i := range c.ToDeploy() {
		m := &c.Members[i]
		m.Ready = m.Ready && !m.Outdated
		m.Deployed, m.Outdated = true, false
	}
	step := c.Next()
	m := &c.Members[step.Member]
	switch step.Action {
	case quorum.Remove:
		m.Role, m.Ready = quorum.Outsider, false
	case quorum.Discard:
		m.Volume = quorum.Leaving
		if !m.Deployed {
			m.Volume = quorum.NoVolume
		}
	case quorum.Undeploy:
		m.Deployed, m.Crashing = false, false
	case quorum.Invite:
		m.Role = quorum.Invited
	case quorum.CreateVolume:
		m.Volume = quorum.Joining
	case quorum.Promote:
		m.Role = quorum.Voter
	case quorum.Admit:
		m.Volume = quorum.Holding
	default:
		return
	}
	c.steps = append(c.steps, fmt.Sprint(step.Action, " ", step.Member))
}

// run lets a member's pod get as far as it can.
func (c *cluster) run(i int) {
	m := &c.Members[i]
	if m.Volume == quorum.Leaving && !m.Deployed {
		m.Volume = quorum.NoVolume
	}
	if !m.Deployed || m.Crashing || m.Volume != quorum.Joining && m.Volume != quorum.Holding {
		return
	}
	if m.Role == quorum.Invited {
		m.Role = quorum.Learner
	}
	m.Ready = m.Role == quorum.Voter
}

func (c *cluster) settle() []string {
	for range 50 {
		c.pass()
		for i := range c.Members {
			c.run(i)
		}
	}
	return c.steps
}

func TestOneMemberGrowsToThreeThroughLearners(t *testing.T) {
	c := cluster{Members: quorum.Members{sound}}

	assert.Equal(t, []string{
		"Invite 1", "Invite 2", "CreateVolume 1", "CreateVolume 2", "Promote 1", "Admit 1", "Promote 2", "Admit 2",
	}, c.settle())
	assert.True(t, c.IsSettled())
}

func TestASecondMemberGetsNoVoteWhileTheThirdCannotStart(t *testing.T) {
	learner := quorum.Member{Volume: quorum.Joining, Deployed: true, Role: quorum.Learner}
	pending := quorum.Member{Volume: quorum.Joining, Deployed: true, Role: quorum.Invited}

	assert.Zero(t, quorum.Members{sound, learner, pending}.Next())

	pending.Role = quorum.Silent
	assert.Zero(t, quorum.Members{sound, learner, pending}.Next())
	assert.Zero(t, quorum.Members{sound, pending, learner}.Next())
}

func TestABrokenMemberLeavesBeforeItsSuccessorJoins(t *testing.T) {
	for name, broken := range map[string]quorum.Member{
		"its claim is gone":          {Deployed: true, Role: quorum.Voter},
		"its volume is empty":        {Volume: quorum.Lost, Deployed: true, Role: quorum.Voter},
		"its claim is being deleted": {Volume: quorum.Leaving, Deployed: true, Ready: true, Role: quorum.Voter},
		"it crashes while joining":   {Volume: quorum.Joining, Deployed: true, Crashing: true, Role: quorum.Silent},
		"its data is damaged":        {Volume: quorum.Holding, Deployed: true, Crashing: true, Role: quorum.Voter},
	} {
		c := cluster{Members: quorum.Members{broken, sound, sound}}

		steps := c.settle()

		assert.Equal(t, "Remove 0", steps[0], name)
		assert.Equal(t, []string{"Invite 0", "CreateVolume 0", "Promote 0", "Admit 0"}, steps[len(steps)-4:], name)
		assert.True(t, c.IsSettled(), name)
	}
}

func TestNoMemberIsGivenUpUnlessBothOthersAreSound(t *testing.T) {
	crashing, down, outdated, unlisted := sound, sound, sound, sound
	crashing.Ready, crashing.Crashing = false, true
	down.Ready = false
	outdated.Outdated = true
	unlisted.Role = quorum.Outsider

	assert.Zero(t, quorum.Members{crashing, down, sound}.Next())
	assert.Zero(t, quorum.Members{unlisted, down, sound}.Next())
	assert.Zero(t, quorum.Members{crashing, outdated, outdated}.Next(), "the new image may be at fault")
	assert.Zero(t, quorum.Members{down, sound, sound}.Next(), "its node may come back")
	crashing.Outdated = true
	assert.Zero(t, quorum.Members{crashing, sound, sound}.Next(), "the image at fault has just been taken back")
}

func TestMembersRestartOneAtATime(t *testing.T) {
	outdated, restarting := sound, sound
	outdated.Outdated = true
	restarting.Ready = false

	assert.Equal(t, []int{0}, quorum.Members{outdated, outdated, outdated}.ToDeploy())
	assert.Equal(t, []int{0}, quorum.Members{restarting, outdated, outdated}.ToDeploy())
	assert.Equal(t, []int{0, 1}, quorum.Members{sound, outdated, outdated}.ToDeploy())
	assert.Empty(t, quorum.Members{{}, outdated, outdated}.ToDeploy())
	assert.Equal(t, []int{0}, quorum.Members{outdated}.ToDeploy())
}

func TestInAnyOrderOfEventsTheRulesKeepTheQuorumAndEndSettled(t *testing.T) {
	serving := func(all quorum.Members) (n int) {
		for _, m := range all {
			if m.Ready {
				n++
			}
		}
		return n
	}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := cluster{Members: quorum.Members{sound, sound, sound}}
		for range 100 {
			i := random.IntN(quorum.Size)
			switch m := &c.Members[i]; random.IntN(12) {
			case 0:
				if c.IsSettled() {
					m.Ready, m.Volume = false, quorum.Lost
				}
			case 1:
				for i := range c.Members {
					c.Members[i].Outdated = c.Members[i].Deployed
				}
			case 2, 3, 4, 5:
				c.run(i)
			default:
				c.pass()
			}
			require.GreaterOrEqual(t, serving(c.Members), 2, "seed %d: %v", seed, c.steps)
			require.GreaterOrEqual(t, c.Holders(), 2, "seed %d: %v", seed, c.steps)
		}
		c.settle()
		require.Equal(t, quorum.Members{sound, sound, sound}, c.Members, "seed %d: %v", seed, c.steps)
	}
}

func TestANewClusterIsFoundedOnlyIfNoMemberHasData(t *testing.T) {
	assert.Equal(t, quorum.Found, quorum.Join(quorum.Newcomer{First: true, EmptyPeers: 2}))
	assert.Empty(t, quorum.Join(quorum.Newcomer{First: true, EmptyPeers: 1}))
	assert.Empty(t, quorum.Join(quorum.Newcomer{EmptyPeers: 2}))
}

func TestANewcomerNeverTakesThePlaceOfAMemberThatHasRun(t *testing.T) {
	for role, want := range map[quorum.Role]quorum.Action{
		quorum.Voter: quorum.Remove, quorum.Learner: quorum.Remove,
		quorum.Outsider: quorum.Invite, quorum.Invited: quorum.Start,
	} {
		assert.Equal(t, want, quorum.Join(quorum.Newcomer{First: true, ClusterAnswers: true, Role: role, Listed: 3}))
	}
	assert.Empty(t, quorum.Join(quorum.Newcomer{ClusterAnswers: true, Role: quorum.Invited, Listed: 2}))
}
