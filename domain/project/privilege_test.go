package project_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

func TestWhoNeedsManageMembers(t *testing.T) {
	var (
		owner  = project.Subject{Kind: project.User, Name: "owner"}
		admin  = project.Subject{Kind: project.User, Name: "admin"}
		group  = project.Subject{Kind: project.Group, Name: "system:serviceaccounts:a"}
		robot  = project.Subject{Kind: project.ServiceAccount, Namespace: "a", Name: "b"}
		asUser = project.Subject{Kind: project.User, Name: "system:serviceaccount:a:b"}
	)
	as := func(s project.Subject, roles ...project.MemberRole) project.Member {
		return project.Member{Subject: s, Roles: roles}
	}
	team := func(owner project.Subject, members ...project.Member) project.Project {
		return project.Project{Meta: object.Meta{UID: "a"}, Owner: owner, Members: project.WithOwner(members, owner)}
	}
	for name, c := range map[string]struct {
		before, after project.Project
		needs         bool
	}{
		"nothing changes":                 {team(owner, as(admin, "admin")), team(owner, as(admin, "admin")), false},
		"a person joins":                  {team(owner), team(owner, as(admin, "viewer")), true},
		"a person leaves":                 {team(owner, as(admin, "viewer")), team(owner), true},
		"a person gains a role":           {team(owner, as(admin, "admin")), team(owner, as(admin, "admin", "uam")), true},
		"a group of robots joins":         {team(owner), team(owner, as(group, "admin")), true},
		"the caller becomes owner":        {team(owner), team(admin), true},
		"a robot becomes owner":           {team(owner), team(robot, as(owner, "admin")), true},
		"a robot joins":                   {team(owner), team(owner, as(robot, "admin", "serviceaccountmanager")), false},
		"a robot joins by its user name":  {team(owner), team(owner, as(asUser, "viewer")), false},
		"a robot gains uam":               {team(owner, as(robot, "admin")), team(owner, as(robot, "uam")), true},
		"a robot's user name gains uam":   {team(owner), team(owner, as(asUser, "uam")), true},
		"a robot gains an extension role": {team(owner), team(owner, as(robot, "extension:x")), true},
		"a robot loses uam":               {team(owner, as(robot, "uam")), team(owner), false},
		"the stored owner does anything":  {team(admin), team(owner, as(group, "uam")), false},
		"the caller's group is the owner": {team(group), team(owner), false},
		"a new Project for another":       {project.Project{}, team(owner), false},
		"a new Project with more people":  {project.Project{}, team(owner, as(admin, "admin")), true},
		"a new Project of one's own":      {project.Project{}, team(admin, as(owner, "uam")), false},
	} {
		caller := project.Caller{Name: "admin", Groups: []string{group.Name}}
		assert.Equal(t, c.needs, project.NeedsManageMembers(c.before, c.after, caller), name)
	}
}
