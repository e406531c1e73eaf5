package projects

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// AddActivity adds the controller "project-activity". Its keys name namespaces, and not Projects.
func AddActivity(
	g *controller.Group, s controller.Settings, pass controller.Pass[object.Key], clock ports.Clock,
) error {
	watches := []controller.Watch{controller.AwaitCache(g.Garden, &gardenv1beta1.Project{})}
	for _, kind := range project.ActiveKinds() {
		watches = append(watches, watchActivity(g, kind, clock))
	}
	spec := controller.For(object.Project, s, pass)
	spec.Subjects.Of = func(ctx context.Context, namespace object.Key) object.Ref {
		owners, err := byNamespace.Keys(ctx, g.Garden, namespace.Name)
		if err != nil || len(owners) == 0 {
			return object.Ref{Kind: object.Project}
		}
		return object.Ref{Kind: object.Project, Key: owners[0]}
	}
	return controller.Add(g, spec, watches...)
}

// watchActivity queues the namespace of each change to an object of a kind that the domain counts as activity.
func watchActivity(g *controller.Group, kind object.Kind, clock ports.Clock) controller.Watch {
	var blank client.Object = kube.Metadata(kind)
	if kind == object.Shoot {
		blank = &gardenv1beta1.Shoot{}
	}
	type queue = workqueue.TypedRateLimitingInterface[object.Key]
	queueIfActivity := func(ctx context.Context, q queue, namespace string, before, after client.Object) {
		change := project.Sighting{
			Kind:   kind,
			Before: convert.Meta(before),
			After:  convert.Meta(after),
			Bound:  binding.IsBound(before.GetLabels()) || binding.IsBound(after.GetLabels()),
		}
		if !project.IsActivity(change, project.Project{}, clock.Now()) {
			return // It would not count even for a Project that was never used, so there is none to look up.
		}
		found, err := byNamespace.Peek(ctx, g.Garden, namespace)
		if err != nil && ctx.Err() == nil {
			g.Log.Error("Could not find the Project of a namespace", "namespace", namespace, "error", err)
		}
		if len(found) > 0 && project.IsActivity(change, FromAPI(found[0]), clock.Now()) {
			q.Add(object.Key{Name: namespace})
		}
	}
	return kit.Events(g.Garden.Cache(), blank, handler.TypedFuncs[client.Object, object.Key]{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			queueIfActivity(ctx, q, e.Object.GetNamespace(), blank, e.Object)
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			queueIfActivity(ctx, q, e.ObjectNew.GetNamespace(), e.ObjectOld, e.ObjectNew)
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) {
			queueIfActivity(ctx, q, e.Object.GetNamespace(), e.Object, blank)
		},
	})
}
