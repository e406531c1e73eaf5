package rollouts

import (
	"context"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

// Add adds the controller "rollout". It watches Rollouts, and the Shoots of those that are not over.
func Add(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	garden := g.Garden
	rights := slices.Concat(
		controller.RightsTo(object.Rollout, "get", "list", "watch"),
		[]controller.Right{{Verb: "patch", Kind: object.Rollout, Subresource: "status"}},
		controller.RightsTo(object.Shoot, "list", "watch", "patch"),
		controller.RightsTo(object.CloudProfile, "get", "list", "watch"),
		controller.RightsTo(object.NamespacedCloudProfile, "get", "list", "watch"),
	)
	concerned := func(ctx context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
		return rolloutsOf(ctx, garden, s)
	}
	return controller.AddWhenAllowed(g, controller.For(object.Rollout, s, pass), rights,
		controller.AwaitCache(garden, &gardenv1beta1.CloudProfile{}),
		controller.AwaitCache(garden, &gardenv1beta1.NamespacedCloudProfile{}),
		kit.Self[object.Key](garden.Cache(), blank()),
		kit.Map(garden.Cache(), &gardenv1beta1.Shoot{}, concerned, filter.NoCreations[*gardenv1beta1.Shoot]()),
	)
}

func rolloutsOf(ctx context.Context, garden *kube.Cluster, s *gardenv1beta1.Shoot) (keys []object.Key, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kube.ListKind(convert.GVK(object.Rollout)))
	if err := garden.Cache().List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for _, stored := range list.Items {
		r, err := fromAPI(&stored)
		if err != nil || r.Status.Phase.IsFinal() {
			continue // Its own pass reports a malformed one.
		}
		if concerns, err := concernOf(r); err == nil && concerns(s) {
			keys = append(keys, r.Key)
		}
	}
	return keys, nil
}
