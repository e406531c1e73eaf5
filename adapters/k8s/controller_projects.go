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
	return c.addPlain(s, object.Project, service.Reconcile,
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Project{}, when(func(before, after *gardenv1beta1.Project) bool {
			return specChanged(before, after) || marksChanged(before, after)
		})),
		namespaces(garden),
		kit.Map(garden.cache(), &gardenv1beta1.Shoot{}, projectAround[*gardenv1beta1.Shoot](garden),
			notCreated[*gardenv1beta1.Shoot](), when(never[*gardenv1beta1.Shoot])),
		owned(&rbacv1.ClusterRole{}), owned(&rbacv1.ClusterRoleBinding{}), owned(&rbacv1.RoleBinding{}), owned(&corev1.ResourceQuota{}),
	)
}

func namespaces(garden *Cluster) watch {
	return kit.Map(garden.cache(), &corev1.Namespace{}, func(ctx context.Context, n *corev1.Namespace) ([]object.Key, error) {
		return projectsByNamespace.keys(ctx, garden, "", n.Name)
	})
}

// AddSizing runs service.Sizing.
func (c *Controllers) AddSizing(s Settings, service Reconciler) error {
	garden := c.Garden
	return c.addPlain(s, object.ResourceQuota, service.Reconcile,
		kit.Self[object.Key](garden.cache(), &corev1.ResourceQuota{}),
		kit.Map(garden.cache(), &gardenv1beta1.Project{}, func(ctx context.Context, p *gardenv1beta1.Project) ([]object.Key, error) {
			found, err := listAs[*corev1.ResourceQuota](ctx, garden.cache(), &corev1.ResourceQuotaList{}, client.InNamespace(project.NamespaceName(projectOf(p))))
			return keysOf(found), err
		}, when(specChanged[*gardenv1beta1.Project])),
		cacheOnly(garden, &gardenv1beta1.Shoot{}),
	)
}

// AddStaleness runs service.Staleness.
func (c *Controllers) AddStaleness(s Settings, service Reconciler) error {
	garden := c.Garden
	watches := []watch{
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.Project{}),
		namespaces(garden),
		kit.Map(garden.cache(), &gardenv1beta1.Shoot{}, projectsUsedBy(garden), when(bindingChanged)),
		kit.Map(garden.cache(), client.Object(metadataOf(gvkOf(object.BackupEntry))), projectAround[client.Object](garden), when(never[client.Object])),
	}
	for _, kind := range bindingKinds {
		watches = append(watches, kit.Map(garden.cache(), blankBinding(kind), func(ctx context.Context, b client.Object) ([]object.Key, error) {
			return lenders(ctx, garden, bindingOf(b))
		}, when(never[client.Object])))
	}
	for _, kind := range []object.Kind{object.Secret, object.InternalSecret, object.WorkloadIdentity, object.Quota} {
		watches = append(watches, kit.Map(garden.cache(), client.Object(metadataOf(gvkOf(kind))), lendersOf(garden, kind), when(marksChanged[client.Object])))
	}
	return c.addPlain(s, object.Project, service.Reconcile, watches...)
}

// projectsUsedBy maps a Shoot to its own Project, and to those whose credentials or Quotas it uses.
func projectsUsedBy(garden *Cluster) func(context.Context, *gardenv1beta1.Shoot) ([]object.Key, error) {
	return func(ctx context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
		used := []object.Ref{{Kind: object.Shoot, Key: keyOf(s)}}
		for _, ref := range bindingsOf(s) {
			b := blankBinding(ref.Kind)
			if err := garden.cache().Get(ctx, client.ObjectKey(ref.Key), b); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			used = append(used, bindingOf(b).Targets()...)
		}
		return projectsOfAll(ctx, garden, used)
	}
}

// lenders returns the Projects of a binding's targets if a Shoot uses it. Otherwise it keeps none of them alive.
func lenders(ctx context.Context, garden *Cluster, b binding.Binding) ([]object.Key, error) {
	if users, err := shootsByBinding.keys(ctx, garden, b.Key.Namespace, b.Ref().String()); len(users) == 0 {
		return nil, err
	}
	return projectsOfAll(ctx, garden, b.Targets())
}

func lendersOf(garden *Cluster, kind object.Kind) func(context.Context, client.Object) ([]object.Key, error) {
	return func(ctx context.Context, target client.Object) ([]object.Key, error) {
		for _, bindingKind := range bindingKinds {
			bound, err := bindingsByTarget[bindingKind].lookUp(ctx, garden, garden.cache(), "", object.Ref{Kind: kind, Key: keyOf(target)}.String(), client.UnsafeDisableDeepCopy)
			if err != nil {
				return nil, err
			}
			for _, b := range bound {
				if keys, err := lenders(ctx, garden, bindingOf(b)); err != nil || len(keys) > 0 {
					return keys, err
				}
			}
		}
		return nil, nil
	}
}

func projectsOfAll(ctx context.Context, garden *Cluster, objects []object.Ref) ([]object.Key, error) {
	var keys []object.Key
	for _, o := range objects {
		found, err := projectsByNamespace.keys(ctx, garden, "", o.Key.Namespace)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	return keys, nil
}

// projectAround maps an object to the Project of its namespace.
func projectAround[O client.Object](garden *Cluster) func(context.Context, O) ([]object.Key, error) {
	return func(ctx context.Context, o O) ([]object.Key, error) {
		return projectsByNamespace.keys(ctx, garden, "", o.GetNamespace())
	}
}

// AddActivity runs service.Activity. Its keys are namespaces.
func (c *Controllers) AddActivity(s Settings, service Reconciler, clock ports.Clock) error {
	watches := []watch{cacheOnly(c.Garden, &gardenv1beta1.Project{})}
	for _, kind := range project.ActiveKinds() {
		var blank client.Object = metadataOf(gvkOf(kind))
		if kind == object.Shoot {
			blank = &gardenv1beta1.Shoot{}
		}
		watches = append(watches, c.sightings(kind, blank, clock))
	}
	about := subjects[object.Key]{kinds: []object.Kind{object.Project}, of: c.projectOfKey}
	_, err := add(c, s, about, options{}, service.Reconcile, watches...)
	return err
}

// projectOfKey takes a key that names a namespace. If that has no Project, the result names none.
func (c *Controllers) projectOfKey(ctx context.Context, namespace object.Key) object.Ref {
	ref := object.Ref{Kind: object.Project}
	if owners, err := projectsByNamespace.keys(ctx, c.Garden, "", namespace.Name); err == nil && len(owners) > 0 {
		ref.Key = owners[0]
	}
	return ref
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
