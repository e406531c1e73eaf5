package kit

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Owner queues the key of an object's controlling owner. The chain lists the
// owners' types from nearest to farthest: for a Pod's Deployment, ReplicaSet and
// then Deployment. Nothing is queued unless every hop has that type and the UID
// that the reference names. A manager is a cluster.Cluster.
func Owner[K Named, O client.Object](
	c cluster.Cluster,
	kind O,
	chain []client.Object,
	predicates ...predicate.TypedPredicate[O],
) Watch[K] {
	return Watch[K]{start: func(ctx context.Context, t target[K]) error {
		if len(chain) == 0 {
			return fmt.Errorf("watching the owners of %s: the chain of owners is empty", kindOf(kind))
		}
		hops := make([]hop, len(chain))
		for i, owner := range chain {
			var err error
			hops[i], err = newHop(c.GetClient(), owner)
			if err != nil {
				return err
			}
			// ownerKey reads the owners from the cache and must not block, so their informers sync first.
			err = listen(ctx, c.GetCache(), owner, t.syncTimeout, toolscache.ResourceEventHandlerFuncs{})
			if err != nil {
				return err
			}
		}
		keys := func(ctx context.Context, o O) ([]K, error) { return ownerKey[K](ctx, c.GetCache(), o, hops) }
		return Map(c.GetCache(), kind, keys, predicates...).start(ctx, t)
	}}
}

// hop is one type of owner in a chain.
type hop struct {
	blank      client.Object
	kind       schema.GroupKind
	namespaced bool
}

func newHop(c client.Client, owner client.Object) (hop, error) {
	gvk, err := c.GroupVersionKindFor(owner)
	if err != nil {
		return hop{}, fmt.Errorf("watching owners of kind %s: %w", kindOf(owner), err)
	}
	namespaced, err := c.IsObjectNamespaced(owner)
	if err != nil {
		return hop{}, fmt.Errorf("watching owners of kind %s: %w", kindOf(owner), err)
	}
	return hop{blank: owner, kind: gvk.GroupKind(), namespaced: namespaced}, nil
}

// ownerKey follows the controller references along the hops. It returns no key if the chain breaks.
func ownerKey[K Named](ctx context.Context, cache client.Reader, current client.Object, hops []hop) ([]K, error) {
	for _, h := range hops {
		ref := metav1.GetControllerOfNoCopy(current)
		if ref == nil || schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() != h.kind {
			return nil, nil
		}
		key := client.ObjectKey{Name: ref.Name}
		if h.namespaced {
			key.Namespace = current.GetNamespace()
		}
		owner := h.blank.DeepCopyObject().(client.Object)
		err := cache.Get(ctx, key, owner)
		if err != nil || owner.GetUID() != ref.UID {
			return nil, client.IgnoreNotFound(err)
		}
		current = owner
	}
	return []K{{Namespace: current.GetNamespace(), Name: current.GetName()}}, nil
}
