package project_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/project"
)

func TestWhichDeletionsNeedASecondUser(t *testing.T) {
	type rules = []project.DualApproval
	const robot = "system:serviceaccount:garden-dev:robot"
	forAll := project.DualApproval{SelectsShoot: true}
	forPeople := project.DualApproval{SelectsShoot: true, ExemptsServiceAccounts: true}
	forOtherShoots := project.DualApproval{}

	for name, c := range map[string]struct {
		confirmedBy, requestedBy string
		rules                    rules
		needed                   bool
	}{
		"no rule":                     {"ada", "ada", nil, false},
		"one user":                    {"ada", "ada", rules{forAll}, true},
		"two users":                   {"ada", "bob", rules{forAll}, false},
		"a rule for other Shoots":     {"ada", "ada", rules{forOtherShoots}, false},
		"one of several rules":        {"ada", "ada", rules{forOtherShoots, forAll}, true},
		"a ServiceAccount":            {robot, robot, rules{forAll}, true},
		"an exempt ServiceAccount":    {robot, robot, rules{forPeople}, false},
		"a person, who is not exempt": {"ada", "ada", rules{forPeople}, true},
	} {
		deletion := project.ShootDeletion{ConfirmedBy: c.confirmedBy, RequestedBy: c.requestedBy}
		assert.Equal(t, c.needed, deletion.NeedsSecondUser(c.rules), name)
	}
}
