package project

import (
	"maps"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

// ExtensionRole is the value of RoleLabel on the RBAC objects of extension roles.
const ExtensionRole = "extension-project-role"

const systemPrefix = "gardener.cloud:system:"

// Access is a Project's RBAC objects.
type Access struct {
	Roles  []Role
	Grants []Grant
}

// Role is a ClusterRole.
type Role struct {
	Name   string
	Labels map[string]string
	// Owner is empty unless one Project alone owns the object, as PutRole sets it.
	Owner object.UID
	// Rules are those written to the role, so none if it aggregates.
	Rules []Rule
	// Aggregates are the label sets of the roles whose rules it gathers. A selector that is not a plain set is nil.
	Aggregates []map[string]string
}

// Rule is one RBAC policy rule.
type Rule struct {
	Groups, Resources, Names, Verbs []string
}

// Grant is a RoleBinding or, without a namespace, a ClusterRoleBinding.
type Grant struct {
	Key    object.Key
	Labels map[string]string
	// Owner is empty unless one Project alone owns the object, as PutGrant sets it.
	Owner object.UID
	// Role is the ClusterRole that it grants; empty if it grants a namespaced Role.
	Role     string
	Subjects []Subject
}

// WantedAccess returns the RBAC objects that p's members are due.
func WantedAccess(p Project) Access {
	var owner []Subject
	if p.Owner != (Subject{}) {
		owner = []Subject{p.Owner}
	}
	admins := p.holders(Admin, Owner)
	viewers := p.holders(Viewer)
	seeNamespace := Rule{
		Groups:    []string{""},
		Resources: []string{"namespaces"},
		Names:     []string{NamespaceName(p)},
		Verbs:     []string{"get"},
	}

	accessManagers := p.holders(UserAccessManager)
	accountManagers := appendHolders(owner, p.Members, Owner, ServiceAccountManager)

	var a Access
	a.onProject(p, "project", owner, seeNamespace, projectRule(p, "get", "patch", "manage-members", "update", "delete"))
	a.onProject(p, "project-uam", accessManagers, projectRule(p, "get", "manage-members", "patch", "update"))
	a.onProject(p, "project-member", admins, seeNamespace, projectRule(p, "get", "patch", "update", "delete"))
	a.onProject(p, "project-viewer", viewers, seeNamespace, projectRule(p, "get"))
	a.inNamespace(p, systemPrefix+"project-member", nil, admins)
	a.inNamespace(p, systemPrefix+"project-viewer", nil, viewers)
	a.inNamespace(p, systemPrefix+"project-serviceaccountmanager", nil, accountManagers)
	a.extensionRoles(p)
	return a
}

// holders returns the members that hold any of the roles.
func (p Project) holders(roles ...MemberRole) []Subject {
	return appendHolders(nil, p.Members, roles...)
}

func projectRule(p Project, verbs ...string) Rule {
	return Rule{
		Groups:    []string{"core.gardener.cloud"},
		Resources: []string{"projects"},
		Names:     []string{p.Key.Name},
		Verbs:     verbs,
	}
}

func (a *Access) onProject(p Project, role string, subjects []Subject, rules ...Rule) {
	name := systemPrefix + role + ":" + p.Key.Name
	a.Roles = append(a.Roles, Role{Name: name, Owner: p.UID, Rules: rules})
	a.Grants = append(a.Grants, Grant{Key: object.Key{Name: name}, Owner: p.UID, Role: name, Subjects: subjects})
}

func (a *Access) inNamespace(p Project, role string, labels map[string]string, subjects []Subject) {
	key := object.Key{Namespace: NamespaceName(p), Name: role}
	a.Grants = append(a.Grants, Grant{Key: key, Labels: labels, Owner: p.UID, Role: role, Subjects: subjects})
}

func (a *Access) extensionRoles(p Project) {
	var held []MemberRole
	for _, m := range p.Members {
		held = append(held, m.Roles...)
	}
	slices.Sort(held)
	labels := map[string]string{RoleLabel: ExtensionRole, NameLabel: p.Key.Name}
	for _, role := range slices.Compact(held) {
		extension, ok := role.Extension()
		if !ok {
			continue
		}
		name := "gardener.cloud:extension:project:" + p.Key.Name + ":" + extension
		selector := map[string]string{"rbac.gardener.cloud/aggregate-to-extension-role": extension}
		a.Roles = append(a.Roles, Role{Name: name, Labels: labels, Owner: p.UID, Aggregates: []map[string]string{selector}})
		a.inNamespace(p, name, labels, p.holders(role))
	}
}

// accessChanges turns the access that exists into the access that p wants.
// A terminating Project gets repairs but nothing new: garbage collection may be
// taking its objects, and would only take them again.
func accessChanges(p Project, have Access) []Change {
	want := WantedAccess(p)
	// The changes are grouped by the value of RoleLabel, so that extension roles can come last. One whose name RBAC
	// refuses must not keep a removed member from losing access.
	changes := map[string][]Change{}
	for _, role := range want.Roles {
		old, exists := have.role(role.Name)
		if (exists || !p.Terminating) && !old.equal(role) {
			group := role.Labels[RoleLabel]
			changes[group] = append(changes[group], PutRole{Project: p.Meta, Role: role})
		}
	}
	for _, grant := range want.Grants {
		old, exists := have.grant(grant.Key)
		if (exists || !p.Terminating) && !old.equal(grant) {
			group := grant.Labels[RoleLabel]
			changes[group] = append(changes[group], PutGrant{Project: p.Meta, Grant: grant})
		}
	}
	return slices.Concat(changes[""], prune(have, want), changes[ExtensionRole])
}

// revocations only take access away, and only in the grants that p owns. They are for a Project that cannot use its
// namespace, whose removed members must lose their access all the same. A grant in that namespace is deleted whole,
// because writing it could bring back one that an admin has just deleted.
func revocations(p Project, have Access) []Change {
	want := WantedAccess(p)
	var changes []Change
	for _, old := range have.Grants {
		grant, _ := want.grant(old.Key)
		isRemoved := func(s Subject) bool { return !slices.Contains(grant.Subjects, s) }
		switch {
		case old.Owner != p.UID || !slices.ContainsFunc(old.Subjects, isRemoved):
		case old.Key.Namespace != "":
			changes = append(changes, DeleteGrant{Key: old.Key})
		default:
			old.Subjects = slices.DeleteFunc(slices.Clone(old.Subjects), isRemoved)
			changes = append(changes, PutGrant{Project: p.Meta, Grant: old})
		}
	}
	return changes
}

func prune(have, want Access) []Change {
	var changes []Change
	for _, grant := range have.Grants {
		if _, wanted := want.grant(grant.Key); !wanted {
			changes = append(changes, DeleteGrant{Key: grant.Key})
		}
	}
	for _, role := range have.Roles {
		if _, wanted := want.role(role.Name); !wanted {
			changes = append(changes, DeleteRole{Name: role.Name})
		}
	}
	return changes
}

func (a Access) role(name string) (Role, bool) {
	return find(a.Roles, func(r Role) bool { return r.Name == name })
}

func (a Access) grant(key object.Key) (Grant, bool) {
	return find(a.Grants, func(g Grant) bool { return g.Key == key })
}

func find[T any](items []T, match func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return item, false
}

func (r Role) equal(other Role) bool {
	return r.Owner == other.Owner && maps.Equal(r.Labels, other.Labels) &&
		slices.EqualFunc(r.Aggregates, other.Aggregates, maps.Equal) && slices.EqualFunc(r.Rules, other.Rules, Rule.equal)
}

func (r Rule) equal(other Rule) bool {
	return slices.Equal(r.Groups, other.Groups) && slices.Equal(r.Resources, other.Resources) &&
		slices.Equal(r.Names, other.Names) && slices.Equal(r.Verbs, other.Verbs)
}

func (g Grant) equal(other Grant) bool {
	return g.Owner == other.Owner && g.Role == other.Role &&
		maps.Equal(g.Labels, other.Labels) && slices.Equal(g.Subjects, other.Subjects)
}
