package shootclusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/shoot"
)

const readOnlyRole = "gardener.cloud:system:read-only"

// GrantAccess gives the groups of the Shoot's admins and viewers their roles.
func (p port) GrantAccess(ctx context.Context, access shoot.Access) error {
	conn, err := p.connect(access)
	if err != nil {
		return err
	}
	defer conn.close()
	c, err := conn.client()
	if err != nil {
		return err
	}
	rules, err := readOnlyRules(ctx, conn)
	if err != nil {
		return err
	}
	bind := func(role, group string) error {
		named := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: group}}
		return kube.Upsert(ctx, c, named, grant(role, group))
	}
	readOnly := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: readOnlyRole}}
	return errors.Join(
		kube.Upsert(ctx, c, readOnly, func(r *rbacv1.ClusterRole) { r.Rules = rules }),
		bind("cluster-admin", shoot.Admins().OperatorGroup),
		bind("cluster-admin", shoot.Admins().ProjectGroup),
		bind(readOnlyRole, shoot.Viewers().OperatorGroup),
		bind(readOnlyRole, shoot.Viewers().ProjectGroup),
	)
}

// grant makes a binding give a ClusterRole to a group.
func grant(role, group string) func(*rbacv1.ClusterRoleBinding) {
	return func(b *rbacv1.ClusterRoleBinding) {
		b.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}
		b.Subjects = []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group}}
	}
}

// readOnlyRules allows reading everything except Secrets. RBAC has no exceptions, and a wildcard would cover
// subresources such as exec and proxy, so the rules list what the cluster serves now.
func readOnlyRules(ctx context.Context, conn connection) ([]rbacv1.PolicyRule, error) {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(conn.config, conn.http)
	if err != nil {
		return nil, err
	}
	lists, err := api.ServerPreferredResourcesWithContext(ctx)
	// A user's own broken APIService must not fail the Shoot.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("discovering the Shoot's API: %w", err)
	}
	slices.SortFunc(lists, func(a, b *metav1.APIResourceList) int { return cmp.Compare(a.GroupVersion, b.GroupVersion) })
	read := []string{"get", "list", "watch"}
	rules := []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods/log"}, Verbs: []string{"get"}}}
	for _, list := range lists {
		group := schema.FromAPIVersionAndKind(list.GroupVersion, "").Group
		names := convert.Each(list.APIResources, func(r metav1.APIResource) string { return r.Name })
		names = slices.DeleteFunc(names, func(name string) bool { return group == "" && name == "secrets" })
		slices.Sort(names)
		if len(names) > 0 {
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: names, Verbs: read})
		}
	}
	return rules, nil
}
