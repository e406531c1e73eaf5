package k8s

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// AddProjects runs service.Projects.
func (c *Controllers) AddProjects(s Settings, service Reconciler) error {
	garden := c.Garden
	owned := func(kind client.Object) watch {
		return kit.Owner[object.Key](garden.cluster, kind, []client.Object{&gardenv1beta1.Project{}}, notCreated[client.Object]())
	}
	return c.addPlain(s, service.Reconcile,
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Project{}, when(specChanged[*gardenv1beta1.Project])),
		kit.Map(garden.cache(), &corev1.Namespace{}, func(ctx context.Context, n *corev1.Namespace) ([]object.Key, error) {
			return projectsByNamespace.keys(ctx, garden, "", n.Name)
		}),
		kit.Map(garden.cache(), &gardenv1beta1.Shoot{}, projectAround[*gardenv1beta1.Shoot](garden),
			notCreated[*gardenv1beta1.Shoot](), when(never[*gardenv1beta1.Shoot])),
		owned(&rbacv1.ClusterRole{}), owned(&rbacv1.ClusterRoleBinding{}), owned(&rbacv1.RoleBinding{}),
	)
}

// projectAround maps an object to the Project of its namespace.
func projectAround[O client.Object](garden *Cluster) func(context.Context, O) ([]object.Key, error) {
	return func(ctx context.Context, o O) ([]object.Key, error) {
		return projectsByNamespace.keys(ctx, garden, "", o.GetNamespace())
	}
}

// AddActivity runs service.Activity. Its keys are namespaces.
func (c *Controllers) AddActivity(s Settings, service Reconciler, clock ports.Clock) error {
	watches := []watch{cacheOnly(c.Garden, &gardenv1beta1.Project{}), c.sightings(object.Shoot, &gardenv1beta1.Shoot{}, clock)}
	for _, kind := range []object.Kind{object.BackupEntry, object.Secret, object.InternalSecret, object.Quota} {
		watches = append(watches, c.sightings(kind, metadataOf(gvkOf(kind)), clock))
	}
	return c.addPlain(s, service.Reconcile, watches...)
}

// sightings queues the namespace of each change that the domain counts as activity.
func (c *Controllers) sightings(kind object.Kind, blank client.Object, clock ports.Clock) watch {
	type queue = workqueue.TypedRateLimitingInterface[object.Key]
	sight := func(ctx context.Context, q queue, namespace string, before, after client.Object) {
		found, err := projectsByNamespace.lookUp(ctx, c.Garden, c.Garden.cache(), "", namespace)
		if err != nil && ctx.Err() == nil {
			c.Log.Error("Could not find the Project of a namespace", "namespace", namespace, "error", err)
		}
		sighting := project.Sighting{
			Kind: kind, Before: metaOf(before), After: metaOf(after),
			Bound: binding.IsBound(before.GetLabels()) || binding.IsBound(after.GetLabels()),
		}
		if len(found) > 0 && project.IsActivity(sighting, projectOf(found[0]), clock.Now()) {
			q.Add(object.Key{Name: namespace})
		}
	}
	return kit.Events(c.Garden.cache(), blank, handler.TypedFuncs[client.Object, object.Key]{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			sight(ctx, q, e.Object.GetNamespace(), blank, e.Object)
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			sight(ctx, q, e.ObjectNew.GetNamespace(), e.ObjectOld, e.ObjectNew)
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) {
			sight(ctx, q, e.Object.GetNamespace(), e.Object, blank)
		},
	})
}
