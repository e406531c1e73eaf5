package project

import (
	"slices"
	"strings"
)

// SubjectKind says what sort of identity a Subject is.
type SubjectKind string

// The kinds of identity that RBAC knows.
const (
	User           SubjectKind = "User"
	Group          SubjectKind = "Group"
	ServiceAccount SubjectKind = "ServiceAccount"
)

// Subject is an identity. Only a ServiceAccount has a Namespace.
type Subject struct {
	Kind      SubjectKind
	Namespace string
	Name      string
}

// MemberRole is a role that a member holds in a Project.
type MemberRole string

// The built-in roles. Any other is "extension:" and a name.
const (
	Owner                 MemberRole = "owner"
	Admin                 MemberRole = "admin"
	Viewer                MemberRole = "viewer"
	UserAccessManager     MemberRole = "uam"
	ServiceAccountManager MemberRole = "serviceaccountmanager"
)

// Extension returns X if the role is "extension:X".
func (r MemberRole) Extension() (string, bool) {
	return strings.CutPrefix(string(r), "extension:")
}

// Member is a subject with its roles.
type Member struct {
	Subject Subject
	Roles   []MemberRole
}

// WithOwner returns the members with owner among them, as the only one who
// holds the role Owner. A former owner who had no other role becomes a viewer,
// as any member without a role does.
func WithOwner(members []Member, owner Subject) []Member {
	result := make([]Member, 0, len(members)+1)
	for _, m := range members {
		m.Roles = slices.Clone(m.Roles)
		switch {
		case m.Subject != owner:
			m.Roles = slices.DeleteFunc(m.Roles, func(r MemberRole) bool { return r == Owner })
		case !slices.Contains(m.Roles, Owner):
			m.Roles = append(m.Roles, Owner)
		}
		if len(m.Roles) == 0 {
			m.Roles = []MemberRole{Viewer}
		}
		result = append(result, m)
	}
	if !slices.ContainsFunc(members, func(m Member) bool { return m.Subject == owner }) {
		result = append(result, Member{Subject: owner, Roles: []MemberRole{Admin, Owner}})
	}
	return result
}

// DefaultOwner returns the owner of a new Project that names none.
func DefaultOwner(members []Member, creator Subject) Subject {
	if owners := appendHolders(nil, members, Owner); len(owners) > 0 {
		return owners[0]
	}
	return creator
}

// appendHolders adds to the subjects, once each and in order, the members that hold any of the roles.
func appendHolders(subjects []Subject, members []Member, roles ...MemberRole) []Subject {
	subjects = slices.Clone(subjects)
	for _, m := range members {
		holds := slices.ContainsFunc(m.Roles, func(r MemberRole) bool { return slices.Contains(roles, r) })
		if holds && !slices.Contains(subjects, m.Subject) {
			subjects = append(subjects, m.Subject)
		}
	}
	return subjects
}
