package k8s

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

const clusterRoleKind = "ClusterRole"

var (
	extensionRoles = index[*rbacv1.ClusterRole]{
		name: "extension-roles", blank: &rbacv1.ClusterRole{}, list: &rbacv1.ClusterRoleList{},
		values: extensionRoleOf[*rbacv1.ClusterRole],
	}
	extensionGrants = index[*rbacv1.RoleBinding]{
		name: "extension-grants", blank: &rbacv1.RoleBinding{}, list: &rbacv1.RoleBindingList{},
		values: extensionRoleOf[*rbacv1.RoleBinding],
	}
)

// extensionRoleOf returns the Project whose extension role the object is part of.
func extensionRoleOf[O client.Object](o O) []string {
	if o.GetLabels()[project.RoleLabel] != project.ExtensionRole {
		return nil
	}
	return []string{o.GetLabels()[project.NameLabel]}
}

// access always reads the cache: nothing irreversible rests on it.
func (g projects) access(ctx context.Context, p project.Project) (project.Access, error) {
	roles, err := extensionRoles.find(ctx, g.Cluster, ports.Cached, "", p.Key.Name)
	if err != nil {
		return project.Access{}, err
	}
	grants, err := extensionGrants.findIn(ctx, g.Cluster, ports.Cached, project.NamespaceName(p), p.Key.Name)
	if err != nil {
		return project.Access{}, err
	}
	have := project.Access{
		Roles:  convert(roles, roleOf),
		Grants: convert(grants, func(b *rbacv1.RoleBinding) project.Grant { return viewOf(b).grant() }),
	}
	return have, g.addWanted(ctx, &have, project.WantedAccess(p))
}

// addWanted adds the objects that exist under the wanted names.
func (g projects) addWanted(ctx context.Context, have *project.Access, want project.Access) error {
	for _, role := range want.Roles {
		stored := &rbacv1.ClusterRole{}
		if err := g.get(ctx, ports.Cached, client.ObjectKey{Name: role.Name}, stored); err != nil {
			return err
		}
		if stored.UID != "" && !slices.ContainsFunc(have.Roles, func(r project.Role) bool { return r.Name == role.Name }) {
			have.Roles = append(have.Roles, roleOf(stored))
		}
	}
	for _, grant := range want.Grants {
		stored := blankGrant(grant.Key)
		if err := g.get(ctx, ports.Cached, client.ObjectKey(grant.Key), stored); err != nil {
			return err
		}
		if stored.GetUID() != "" && !slices.ContainsFunc(have.Grants, func(g project.Grant) bool { return g.Key == grant.Key }) {
			have.Grants = append(have.Grants, viewOf(stored).grant())
		}
	}
	return nil
}

func (g projects) putRole(ctx context.Context, c project.PutRole) error {
	var aggregation *rbacv1.AggregationRule
	if len(c.Role.Aggregates) > 0 {
		selector := func(labels map[string]string) metav1.LabelSelector { return metav1.LabelSelector{MatchLabels: labels} }
		aggregation = &rbacv1.AggregationRule{ClusterRoleSelectors: convert(c.Role.Aggregates, selector)}
	}
	return upsert(ctx, g.cached, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: c.Role.Name}}, func(role *rbacv1.ClusterRole) {
		own(role, c.Project, c.Role.Labels)
		role.AggregationRule = aggregation
		role.Rules = convert(c.Role.Rules, func(r project.Rule) rbacv1.PolicyRule {
			return rbacv1.PolicyRule{APIGroups: r.Groups, Resources: r.Resources, ResourceNames: r.Names, Verbs: r.Verbs}
		})
	})
}

func (g projects) putGrant(ctx context.Context, c project.PutGrant) error {
	stored := blankGrant(c.Grant.Key)
	if err := g.get(ctx, ports.Cached, client.ObjectKey(c.Grant.Key), stored); err != nil {
		return err
	}
	// A roleRef cannot be changed.
	if stored.GetUID() != "" && viewOf(stored).grant().Role != c.Grant.Role {
		if err := g.cached.Delete(ctx, stored, exactly(metaOf(stored))); err != nil {
			return asConflict(err)
		}
	}
	return upsert(ctx, g.cached, blankGrant(c.Grant.Key), func(o client.Object) {
		own(o, c.Project, c.Grant.Labels)
		*viewOf(o).role = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: clusterRoleKind, Name: c.Grant.Role}
		*viewOf(o).subjects = convert(c.Grant.Subjects, rbac.APISubject)
	})
}

func (g projects) deleteRole(ctx context.Context, name string) error {
	return client.IgnoreNotFound(g.cached.Delete(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

func (g projects) deleteGrant(ctx context.Context, key object.Key) error {
	return client.IgnoreNotFound(g.cached.Delete(ctx, blankGrant(key)))
}

func own(o client.Object, p object.Meta, labels map[string]string) {
	o.SetLabels(labels)
	o.SetOwnerReferences([]metav1.OwnerReference{controllerRef(object.Project, p, false)})
}

// soleOwner is the inverse of own.
func soleOwner(o client.Object) object.UID {
	refs := o.GetOwnerReferences()
	if len(refs) != 1 || !isProjectRef(refs[0]) || !ptr.Deref(refs[0].Controller, false) || ptr.Deref(refs[0].BlockOwnerDeletion, true) {
		return ""
	}
	return object.UID(refs[0].UID)
}

func roleOf(r *rbacv1.ClusterRole) project.Role {
	role := project.Role{Name: r.Name, Labels: r.Labels, Owner: soleOwner(r)}
	if r.AggregationRule != nil {
		role.Aggregates = convert(r.AggregationRule.ClusterRoleSelectors, func(s metav1.LabelSelector) map[string]string {
			if len(s.MatchExpressions) > 0 {
				return nil
			}
			return s.MatchLabels
		})
		return role
	}
	role.Rules = convert(r.Rules, func(r rbacv1.PolicyRule) project.Rule {
		return project.Rule{Groups: r.APIGroups, Resources: r.Resources, Names: r.ResourceNames, Verbs: r.Verbs}
	})
	return role
}

func blankGrant(key object.Key) client.Object {
	if key.Namespace == "" {
		return &rbacv1.ClusterRoleBinding{ObjectMeta: named(key)}
	}
	return &rbacv1.RoleBinding{ObjectMeta: named(key)}
}

// grantView is what RoleBindings and ClusterRoleBindings have in common.
type grantView struct {
	object   client.Object
	role     *rbacv1.RoleRef
	subjects *[]rbacv1.Subject
}

func viewOf(o client.Object) grantView {
	if b, ok := o.(*rbacv1.RoleBinding); ok {
		return grantView{b, &b.RoleRef, &b.Subjects}
	}
	b := o.(*rbacv1.ClusterRoleBinding)
	return grantView{b, &b.RoleRef, &b.Subjects}
}

func (v grantView) grant() project.Grant {
	grant := project.Grant{Key: keyOf(v.object), Labels: v.object.GetLabels(), Owner: soleOwner(v.object), Subjects: convert(*v.subjects, rbac.SubjectOf)}
	if v.role.Kind == clusterRoleKind {
		grant.Role = v.role.Name
	}
	return grant
}
