package project

import (
	"maps"
	"slices"
	"strings"
)

// Caller is who makes a request.
type Caller struct {
	Name   string
	Groups []string
}

// Is reports whether the subject stands for the caller.
func (c Caller) Is(s Subject) bool {
	if s.Kind == Group {
		return slices.Contains(c.Groups, s.Name)
	}
	return s.Canonical() == Subject{Kind: User, Name: c.Name}.Canonical()
}

// Canonical gives the user "system:serviceaccount:a:b" as the ServiceAccount that it is.
func (s Subject) Canonical() Subject {
	account, prefixed := strings.CutPrefix(s.Name, "system:serviceaccount:")
	namespace, name, complete := strings.Cut(account, ":")
	if s.Kind == User && prefixed && complete {
		return Subject{Kind: ServiceAccount, Namespace: namespace, Name: name}
	}
	return s
}

// NeedsManageMembers reports whether the caller needs the verb manage-members to
// turn one Project into the other. before is absent for a new Project, whose
// owner may be anybody.
func NeedsManageMembers(before, after Project, caller Caller) bool {
	if !before.Exists() {
		ownerAlone := slices.DeleteFunc(slices.Clone(after.Members), func(m Member) bool { return m.Subject != after.Owner })
		before = Project{Owner: after.Owner, Members: ownerAlone}
	}
	if caller.Is(before.Owner) {
		return false
	}
	had, has := privileges(before.Members), privileges(after.Members)
	// Admins manage ServiceAccounts, so they may take a privilege away from one.
	maps.DeleteFunc(had, func(p privilege, _ bool) bool { return p.subject.Kind == ServiceAccount && !has[p] })
	return before.Owner != after.Owner || !maps.Equal(had, has)
}

// privilege is a role that only those who manage members may give to its subject.
type privilege struct {
	subject Subject
	role    MemberRole
}

// privileges are all roles of people and groups, and those roles of
// ServiceAccounts through which an admin could rise above being one.
func privileges(members []Member) map[privilege]bool {
	all := map[privilege]bool{}
	for _, m := range members {
		subject := m.Subject.Canonical()
		for _, role := range m.Roles {
			_, isExtension := role.Extension()
			exceedsAdmin := role == Owner || role == UserAccessManager || isExtension
			if subject.Kind != ServiceAccount || exceedsAdmin {
				all[privilege{subject, role}] = true
			}
		}
	}
	return all
}
