package kit

import (
	"context"
	"fmt"
	"reflect"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// listen adds a handler to the kind's informer, and returns once the handler has seen every existing
// object. Unlike controller-runtime's source.Kind, it removes the handler again when ctx ends.
func listen(
	ctx context.Context,
	informers cache.Informers,
	kind client.Object,
	timeout time.Duration,
	h toolscache.ResourceEventHandler,
) error {
	informer, err := informers.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return fmt.Errorf("watching %s: %w", kindOf(kind), err)
	}
	registration, err := informer.AddEventHandler(h)
	if err != nil {
		return fmt.Errorf("watching %s: %w", kindOf(kind), err)
	}
	context.AfterFunc(ctx, func() {
		_ = informer.RemoveEventHandler(registration) // Fails only for another informer's registration.
	})
	return awaitSync(ctx, kind, registration.HasSyncedChecker(), timeout)
}

func awaitSync(ctx context.Context, kind client.Object, synced toolscache.DoneChecker, timeout time.Duration) error {
	select {
	case <-synced.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(timeout):
		return fmt.Errorf("the cache of %s did not sync within %v: check that it is served, and may be listed and watched",
			kindOf(kind), timeout)
	}
}

func eventHandler[K comparable, O client.Object](
	ctx context.Context,
	queue workqueue.TypedRateLimitingInterface[K],
	handle handler.TypedEventHandler[O, K],
	accept predicate.TypedPredicate[O],
) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(added any, initial bool) {
			e := event.TypedCreateEvent[O]{Object: added.(O), IsInInitialList: initial}
			if ctx.Err() == nil && accept.Create(e) {
				handle.Create(ctx, e, queue)
			}
		},
		UpdateFunc: func(before, after any) {
			e := event.TypedUpdateEvent[O]{ObjectOld: before.(O), ObjectNew: after.(O)}
			if ctx.Err() == nil && accept.Update(e) {
				handle.Update(ctx, e, queue)
			}
		},
		DeleteFunc: func(deleted any) {
			tombstone, missed := deleted.(toolscache.DeletedFinalStateUnknown)
			if missed {
				deleted = tombstone.Obj
			}
			last, known := deleted.(O)
			e := event.TypedDeleteEvent[O]{Object: last, DeleteStateUnknown: missed}
			if known && ctx.Err() == nil && accept.Delete(e) {
				handle.Delete(ctx, e, queue)
			}
		},
	}
}

// kindOf names the kind of a typed, unstructured or metadata-only object.
func kindOf(o client.Object) string {
	if kind := o.GetObjectKind().GroupVersionKind().Kind; kind != "" {
		return kind
	}
	return reflect.TypeOf(o).Elem().Name()
}
