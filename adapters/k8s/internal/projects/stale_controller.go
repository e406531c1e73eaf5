package projects

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
)

// AddStaleness adds the controller "project-stale". It watches everything that can put a Project in use.
func AddStaleness(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	garden := g.Garden
	used := usedProjects{garden}
	comesOrGoes := filter.NoUpdates[client.Object]()
	watches := []controller.Watch{
		kit.Self[object.Key](garden.Cache(), &gardenv1beta1.Project{}),
		watchNamespaces(garden),
		kit.Map(garden.Cache(), &gardenv1beta1.Shoot{}, used.byShoot, filter.Updates(bindings.ShootRebound)),
		watchContents(garden, kube.Metadata(object.BackupEntry), comesOrGoes),
	}
	byBinding := func(ctx context.Context, b client.Object) ([]object.Key, error) {
		return used.byBinding(ctx, bindings.FromAPI(b))
	}
	for _, kind := range bindings.Kinds() {
		watches = append(watches,
			kit.Map(garden.Cache(), bindings.Blank(kind), byBinding, comesOrGoes, filter.AfterStart[client.Object]()))
	}
	relabelled := filter.Updates(filter.LabelsOrFinalizersChanged[*metav1.PartialObjectMetadata])
	afterStart := filter.AfterStart[*metav1.PartialObjectMetadata]()
	for _, kind := range []object.Kind{object.Secret, object.InternalSecret, object.WorkloadIdentity, object.Quota} {
		byTarget := func(ctx context.Context, o *metav1.PartialObjectMetadata) ([]object.Key, error) {
			return used.byTarget(ctx, object.Ref{Kind: kind, Key: convert.Key(o)})
		}
		watches = append(watches, kit.Map(garden.Cache(), kube.Metadata(kind), byTarget, relabelled, afterStart))
	}
	return controller.Add(g, controller.For(object.Project, s, pass), watches...)
}

// usedProjects maps an object to the Projects that it keeps in use.
type usedProjects struct{ garden *kube.Cluster }

// byShoot returns the Shoot's own Project, and those whose credentials or Quotas it uses.
func (u usedProjects) byShoot(ctx context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
	used := []object.Ref{{Kind: object.Shoot, Key: convert.Key(s)}}
	for _, ref := range bindings.UsedBy(s) {
		b := bindings.Blank(ref.Kind)
		if err := u.garden.Cache().Get(ctx, client.ObjectKey(ref.Key), b); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		used = append(used, bindings.FromAPI(b).Targets()...)
	}
	return u.containing(ctx, used)
}

// byBinding returns the Projects of a binding's targets, or none if no Shoot uses the binding.
func (u usedProjects) byBinding(ctx context.Context, b binding.Binding) ([]object.Key, error) {
	shoots, err := bindings.PeekShoots(ctx, u.garden, b)
	if len(shoots) == 0 {
		return nil, err
	}
	return u.containing(ctx, b.Targets())
}

// byTarget takes credentials or a Quota. If a Shoot uses them through a binding, it returns the Projects of that
// binding's targets, which include their own.
func (u usedProjects) byTarget(ctx context.Context, target object.Ref) ([]object.Key, error) {
	bound, err := bindings.PeekOf(ctx, u.garden, target)
	if err != nil {
		return nil, err
	}
	for _, b := range bound {
		keys, err := u.byBinding(ctx, b)
		if err != nil || len(keys) > 0 {
			return keys, err
		}
	}
	return nil, nil
}

// containing returns the Projects in whose namespaces the objects are.
func (u usedProjects) containing(ctx context.Context, objects []object.Ref) ([]object.Key, error) {
	var keys []object.Key
	for _, o := range objects {
		found, err := byNamespace.Keys(ctx, u.garden, o.Key.Namespace)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	return keys, nil
}
