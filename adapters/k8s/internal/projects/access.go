package projects

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

const clusterRoleKind = "ClusterRole"

// These find the RBAC objects of a Project's extension roles by the Project's name. Their own names cannot be known
// once the role has been taken from the last member.
var (
	extensionRoles = kube.Index[*rbacv1.ClusterRole]{
		Name:   "extension-roles",
		Blank:  &rbacv1.ClusterRole{},
		List:   &rbacv1.ClusterRoleList{},
		Values: projectOfExtensionRole[*rbacv1.ClusterRole],
	}
	extensionRoleBindings = kube.Index[*rbacv1.RoleBinding]{
		Name:   "extension-grants",
		Blank:  &rbacv1.RoleBinding{},
		List:   &rbacv1.RoleBindingList{},
		Values: projectOfExtensionRole[*rbacv1.RoleBinding],
	}
)

func projectOfExtensionRole[O client.Object](o O) []string {
	if o.GetLabels()[project.RoleLabel] != project.ExtensionRole {
		return nil
	}
	return []string{o.GetLabels()[project.NameLabel]}
}

// access returns the RBAC objects that a Project has. It always reads the cache: nothing irreversible rests on it.
func (p port) access(ctx context.Context, of project.Project) (project.Access, error) {
	roles, err := extensionRoles.Find(ctx, p.garden, ports.Cached, of.Key.Name)
	if err != nil {
		return project.Access{}, err
	}
	grants, err := extensionRoleBindings.FindIn(ctx, p.garden, ports.Cached, project.NamespaceName(of), of.Key.Name)
	if err != nil {
		return project.Access{}, err
	}
	have := project.Access{
		Roles:  convert.Each(roles, roleOf),
		Grants: convert.Each(grants, func(b *rbacv1.RoleBinding) project.Grant { return grantOf(b) }),
	}
	err = p.addWanted(ctx, &have, project.WantedAccess(of))
	return have, err
}

// addWanted adds the objects that exist under the wanted names.
func (p port) addWanted(ctx context.Context, have *project.Access, want project.Access) error {
	for _, role := range want.Roles {
		stored := &rbacv1.ClusterRole{}
		if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey{Name: role.Name}, stored); err != nil {
			return err
		}
		known := slices.ContainsFunc(have.Roles, func(r project.Role) bool { return r.Name == role.Name })
		if stored.UID != "" && !known {
			have.Roles = append(have.Roles, roleOf(stored))
		}
	}
	for _, grant := range want.Grants {
		stored := namedRoleBinding(grant.Key)
		if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(grant.Key), stored); err != nil {
			return err
		}
		known := slices.ContainsFunc(have.Grants, func(g project.Grant) bool { return g.Key == grant.Key })
		if stored.GetUID() != "" && !known {
			have.Grants = append(have.Grants, grantOf(stored))
		}
	}
	return nil
}

func (p port) putRole(ctx context.Context, c project.PutRole) error {
	var aggregation *rbacv1.AggregationRule
	if len(c.Role.Aggregates) > 0 {
		selector := func(labels map[string]string) metav1.LabelSelector {
			return metav1.LabelSelector{MatchLabels: labels}
		}
		aggregation = &rbacv1.AggregationRule{ClusterRoleSelectors: convert.Each(c.Role.Aggregates, selector)}
	}
	return kube.Upsert(ctx, p.garden.Cached, namedRole(c.Role.Name), func(role *rbacv1.ClusterRole) {
		role.Labels = c.Role.Labels
		setSoleOwner(role, c.Project)
		role.AggregationRule = aggregation
		role.Rules = convert.Each(c.Role.Rules, func(r project.Rule) rbacv1.PolicyRule {
			return rbacv1.PolicyRule{APIGroups: r.Groups, Resources: r.Resources, ResourceNames: r.Names, Verbs: r.Verbs}
		})
	})
}

func (p port) putGrant(ctx context.Context, c project.PutGrant) error {
	stored := namedRoleBinding(c.Grant.Key)
	if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(c.Grant.Key), stored); err != nil {
		return err
	}
	// A roleRef cannot be changed.
	if stored.GetUID() != "" && grantOf(stored).Role != c.Grant.Role {
		if err := kube.DeleteAsSeen(ctx, p.garden.Cached, stored, convert.Meta(stored)); err != nil {
			return err
		}
	}
	return kube.Upsert(ctx, p.garden.Cached, namedRoleBinding(c.Grant.Key), func(o client.Object) {
		o.SetLabels(c.Grant.Labels)
		setSoleOwner(o, c.Project)
		role, subjects := fieldsOfRoleBinding(o)
		*role = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: clusterRoleKind, Name: c.Grant.Role}
		*subjects = convert.Each(c.Grant.Subjects, rbac.APISubject)
	})
}

func setSoleOwner(o client.Object, p object.Meta) {
	o.SetOwnerReferences([]metav1.OwnerReference{convert.ControllerRef(object.Project, p, false)})
}

// soleOwner returns the Project's UID if the object's owners are just as setSoleOwner leaves them, and else "".
func soleOwner(o client.Object) object.UID {
	refs := o.GetOwnerReferences()
	if len(refs) != 1 || !isProjectRef(refs[0]) {
		return ""
	}
	if !ptr.Deref(refs[0].Controller, false) || ptr.Deref(refs[0].BlockOwnerDeletion, true) {
		return ""
	}
	return object.UID(refs[0].UID)
}

func namedRole(name string) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func roleOf(r *rbacv1.ClusterRole) project.Role {
	role := project.Role{Name: r.Name, Labels: r.Labels, Owner: soleOwner(r)}
	if r.AggregationRule != nil {
		selectors := r.AggregationRule.ClusterRoleSelectors
		role.Aggregates = convert.Each(selectors, func(s metav1.LabelSelector) map[string]string {
			if len(s.MatchExpressions) > 0 {
				return nil
			}
			return s.MatchLabels
		})
		return role
	}
	role.Rules = convert.Each(r.Rules, func(r rbacv1.PolicyRule) project.Rule {
		return project.Rule{Groups: r.APIGroups, Resources: r.Resources, Names: r.ResourceNames, Verbs: r.Verbs}
	})
	return role
}

// namedRoleBinding returns a RoleBinding or, for a key without a namespace, a ClusterRoleBinding.
func namedRoleBinding(key object.Key) client.Object {
	if key.Namespace == "" {
		return &rbacv1.ClusterRoleBinding{ObjectMeta: convert.ObjectMeta(key)}
	}
	return &rbacv1.RoleBinding{ObjectMeta: convert.ObjectMeta(key)}
}

// fieldsOfRoleBinding points to what RoleBindings and ClusterRoleBindings have in common.
func fieldsOfRoleBinding(o client.Object) (*rbacv1.RoleRef, *[]rbacv1.Subject) {
	if b, ok := o.(*rbacv1.RoleBinding); ok {
		return &b.RoleRef, &b.Subjects
	}
	b := o.(*rbacv1.ClusterRoleBinding)
	return &b.RoleRef, &b.Subjects
}

// grantOf returns the domain's form of a RoleBinding or a ClusterRoleBinding.
func grantOf(o client.Object) project.Grant {
	role, subjects := fieldsOfRoleBinding(o)
	grant := project.Grant{
		Key:      convert.Key(o),
		Labels:   o.GetLabels(),
		Owner:    soleOwner(o),
		Subjects: convert.Each(*subjects, rbac.SubjectOf),
	}
	if role.Kind == clusterRoleKind {
		grant.Role = role.Name
	}
	return grant
}
