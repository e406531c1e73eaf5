package bindings

import (
	"context"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

// AddBindings adds the controller "secretbinding" or "credentialsbinding", as the kind says.
func AddBindings(g *controller.Group, s controller.Settings, kind object.Kind, bindings *service.Bindings) error {
	garden := g.Garden
	watches := []controller.Watch{
		kit.Self[object.Key](garden.Cache(), Blank(kind)),
		kit.Map(garden.Cache(), &gardenv1beta1.Shoot{}, bindingOfShoot(kind), filter.Updates(ShootRebound)),
	}
	for _, other := range Kinds() {
		watches = append(watches, controller.AwaitCache(garden, Blank(other)))
	}
	targets := []object.Kind{object.Secret, object.Quota}
	if kind == object.CredentialsBinding {
		targets = append(targets, object.InternalSecret, object.WorkloadIdentity)
	}
	for _, targetKind := range targets {
		watches = append(watches, watchTargets(garden, kind, targetKind))
	}
	spec := controller.For(kind, s, func(ctx context.Context, key object.Key) (time.Duration, error) {
		return bindings.Reconcile(ctx, object.Ref{Kind: kind, Key: key})
	})
	// If a Project's bindings are handled one after another, one write notes the activity of them all.
	spec.Options.Order = object.Key.Compare
	return controller.Add(g, spec, watches...)
}

func bindingOfShoot(kind object.Kind) func(context.Context, *gardenv1beta1.Shoot) ([]object.Key, error) {
	return func(_ context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
		used := slices.DeleteFunc(UsedBy(s), func(ref object.Ref) bool { return ref.Kind != kind })
		return convert.Each(used, func(ref object.Ref) object.Key { return ref.Key }), nil
	}
}

// watchTargets queues the bindings of a target that comes, goes, or has its labels or finalizers changed.
func watchTargets(garden *kube.Cluster, bindingKind, targetKind object.Kind) controller.Watch {
	bindingsOf := func(ctx context.Context, o *metav1.PartialObjectMetadata) (keys []object.Key, err error) {
		found, err := byTarget[bindingKind].Peek(ctx, garden, object.Ref{Kind: targetKind, Key: convert.Key(o)}.String())
		for _, b := range convert.Each(found, FromAPI) {
			if !isBeingReleased(ctx, garden, b) {
				keys = append(keys, b.Key)
			}
		}
		return keys, err
	}
	relabelled := filter.Updates(filter.LabelsOrFinalizersChanged[*metav1.PartialObjectMetadata])
	return kit.Map(garden.Cache(), kube.Metadata(targetKind), bindingsOf,
		relabelled, filter.AfterStart[*metav1.PartialObjectMetadata]())
}

// isBeingReleased is true for a binding whose pass is under way or will be retried. That pass changes its targets, and
// the events of those changes would bring a second one, with live reads, while the cache still has the binding.
func isBeingReleased(ctx context.Context, garden *kube.Cluster, b binding.Binding) bool {
	if !b.Terminating || !b.Protected {
		return false
	}
	shoots, err := PeekShoots(ctx, garden, b)
	return err == nil && len(shoots) == 0
}

// ShootRebound is true if the Shoot names another binding than before.
func ShootRebound(before, after *gardenv1beta1.Shoot) bool {
	return !ptr.Equal(before.Spec.SecretBindingName, after.Spec.SecretBindingName) ||
		!ptr.Equal(before.Spec.CredentialsBindingName, after.Spec.CredentialsBindingName)
}

// AddQuotas adds the controller "quota".
func AddQuotas(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	quotasOf := func(_ context.Context, b client.Object) ([]object.Key, error) { return FromAPI(b).Quotas, nil }
	watches := []controller.Watch{kit.Self[object.Key](g.Garden.Cache(), kube.Metadata(object.Quota))}
	for _, kind := range Kinds() {
		watches = append(watches, kit.Map(g.Garden.Cache(), Blank(kind), quotasOf, filter.NoUpdates[client.Object]()))
	}
	return controller.Add(g, controller.For(object.Quota, s, pass), watches...)
}
