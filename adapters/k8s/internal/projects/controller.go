package projects

import (
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

// AddProjects adds the controller "project".
func AddProjects(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	garden := g.Garden
	edited := func(before, after *gardenv1beta1.Project) bool {
		return filter.SpecChanged(before, after) || filter.LabelsOrFinalizersChanged(before, after)
	}
	owned := func(kind client.Object) controller.Watch {
		owner := []client.Object{&gardenv1beta1.Project{}}
		return kit.Owner[object.Key](garden.Runtime, kind, owner, filter.NoCreations[client.Object]())
	}
	return controller.Add(g, controller.For(object.Project, s, pass),
		kit.Self[object.Key](garden.Cache(), &gardenv1beta1.Project{}, filter.Updates(edited)),
		watchNamespaces(garden),
		// A Project's deletion waits for its Shoots.
		watchContents(garden, &gardenv1beta1.Shoot{}, filter.OnlyDeletions[client.Object]()),
		owned(&rbacv1.ClusterRole{}),
		owned(&rbacv1.ClusterRoleBinding{}),
		owned(&rbacv1.RoleBinding{}),
		owned(&corev1.ResourceQuota{}),
	)
}
