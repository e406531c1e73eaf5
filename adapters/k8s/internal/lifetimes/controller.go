package lifetimes

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
)

// Add adds the controller "shoot-quota". It watches Shoots, their bindings, and the Quotas of those.
func Add(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	garden := g.Garden
	byBinding := func(ctx context.Context, b client.Object) ([]object.Key, error) {
		return shootsOf(ctx, garden, bindings.FromAPI(b))
	}
	byQuota := func(ctx context.Context, q *gardenv1beta1.Quota) ([]object.Key, error) {
		listers, err := bindings.PeekOf(ctx, garden, object.Ref{Kind: object.Quota, Key: convert.Key(q)})
		if err != nil {
			return nil, err
		}
		return shootsOf(ctx, garden, listers...)
	}
	watches := []controller.Watch{
		kit.Self[object.Key](garden.Cache(), &gardenv1beta1.Shoot{}, filter.Updates(expiryChanged)),
		kit.Map(garden.Cache(), &gardenv1beta1.Quota{}, byQuota, filter.Updates(lifetimeChanged)),
	}
	for _, kind := range bindings.Kinds() {
		watches = append(watches, kit.Map(garden.Cache(), bindings.Blank(kind), byBinding, filter.NoUpdates[client.Object]()))
	}
	return controller.Add(g, controller.For(object.Shoot, s, pass), watches...)
}

func shootsOf(ctx context.Context, garden *kube.Cluster, used ...binding.Binding) ([]object.Key, error) {
	var keys []object.Key
	for _, b := range used {
		found, err := bindings.PeekShoots(ctx, garden, b)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	return keys, nil
}

// expiryChanged ignores the rest of the constraint's message. A refusal that is worded anew each time would
// otherwise have the deletion tried without a pause.
func expiryChanged(before, after *gardenv1beta1.Shoot) bool {
	return bindings.ShootRebound(before, after) ||
		annotationsOf(before) != annotationsOf(after) ||
		!quota.Announced(constraintOf(before)).Equal(quota.Announced(constraintOf(after)))
}

func lifetimeChanged(before, after *gardenv1beta1.Quota) bool {
	return !ptr.Equal(before.Spec.ClusterLifetimeDays, after.Spec.ClusterLifetimeDays)
}
