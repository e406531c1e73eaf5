package k8s

import (
	"context"
	"maps"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

// AddBindings runs service.Bindings for one kind of binding.
func (c *Controllers) AddBindings(s Settings, kind object.Kind, bindings *service.Bindings) error {
	garden := c.Garden
	watches := []watch{
		kit.Self[object.Key](garden.cache(), blankBinding(kind)),
		kit.Map(garden.cache(), &gardenv1beta1.Shoot{}, func(_ context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
			used := slices.DeleteFunc(bindingsOf(s), func(ref object.Ref) bool { return ref.Kind != kind })
			return convert(used, func(ref object.Ref) object.Key { return ref.Key }), nil
		}, when(bindingChanged)),
	}
	for _, other := range bindingKinds {
		watches = append(watches, cacheOnly(garden, blankBinding(other)))
	}
	targets := []object.Kind{object.Secret, object.Quota}
	if kind == object.CredentialsBinding {
		targets = append(targets, object.InternalSecret, object.WorkloadIdentity)
	}
	for _, target := range targets {
		watches = append(watches, kit.Map(garden.cache(), metadataOf(gvkOf(target)),
			func(ctx context.Context, o *metav1.PartialObjectMetadata) ([]object.Key, error) {
				return bindingsByTarget[kind].keys(ctx, garden, "", object.Ref{Kind: target, Key: keyOf(o)}.String())
			}, when(marksChanged[*metav1.PartialObjectMetadata])))
	}
	// A Project whose bindings are handled together has its activity noted in one write.
	_, err := add(c, s, each(kind), options{Order: object.Key.Compare}, func(ctx context.Context, key object.Key) (time.Duration, error) {
		return bindings.Reconcile(ctx, object.Ref{Kind: kind, Key: key})
	}, watches...)
	return err
}

// AddQuotas runs service.Quotas.
func (c *Controllers) AddQuotas(s Settings, quotas Reconciler) error {
	watches := []watch{kit.Self[object.Key](c.Garden.cache(), metadataOf(gvkOf(object.Quota)))}
	for _, kind := range bindingKinds {
		watches = append(watches, kit.Map(c.Garden.cache(), blankBinding(kind), func(_ context.Context, b client.Object) ([]object.Key, error) {
			return bindingOf(b).Quotas, nil
		}, when(never[client.Object])))
	}
	return c.addPlain(s, object.Quota, quotas.Reconcile, watches...)
}

func bindingChanged(before, after *gardenv1beta1.Shoot) bool {
	return !ptr.Equal(before.Spec.SecretBindingName, after.Spec.SecretBindingName) ||
		!ptr.Equal(before.Spec.CredentialsBindingName, after.Spec.CredentialsBindingName)
}

func marksChanged[O client.Object](before, after O) bool {
	return !maps.Equal(before.GetLabels(), after.GetLabels()) || !slices.Equal(before.GetFinalizers(), after.GetFinalizers())
}
