package shoot

import "github.com/espalier-project/espalier/domain/object"

// UserClass is the admins or the viewers of a Shoot. RBAC in the garden says who may ask
// for a kubeconfig of the class, and the class says who its holder is inside the Shoot.
type UserClass struct {
	// OperatorsMayList is the kind that tells the garden's operators from a Project's members:
	// a caller who may list it throughout the garden is an operator.
	OperatorsMayList object.Kind
	// OperatorGroup and ProjectGroup have the same role in the Shoot. They differ so that
	// its audit log and its owner's policies can tell operators from members.
	OperatorGroup, ProjectGroup string

	userPrefix string
}

// Admins returns the class of users who may do everything in a Shoot.
func Admins() UserClass {
	return UserClass{
		OperatorsMayList: object.Secret,
		OperatorGroup:    "gardener.cloud:system:admins",
		ProjectGroup:     "gardener.cloud:project:admins",
		userPrefix:       "gardener.cloud:admin:",
	}
}

// Viewers returns the class of users who may read everything in a Shoot but its Secrets.
func Viewers() UserClass {
	return UserClass{
		OperatorsMayList: object.Project,
		OperatorGroup:    "gardener.cloud:system:viewers",
		ProjectGroup:     "gardener.cloud:project:viewers",
		userPrefix:       "gardener.cloud:viewer:",
	}
}

// Identity returns the user and the group that a caller from the garden has inside the Shoot.
// The user's prefix keeps a caller from taking the name of one of the Shoot's own users.
func (c UserClass) Identity(caller string, isOperator bool) (user, group string) {
	if isOperator {
		return c.userPrefix + caller, c.OperatorGroup
	}
	return c.userPrefix + caller, c.ProjectGroup
}
