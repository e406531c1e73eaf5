package kit

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Named is any key type that is a namespace and a name, such as types.NamespacedName.
type Named interface {
	~struct {
		Namespace string
		Name      string
	}
}

// Watch is a source of keys. Self, Owner, Map, Events, Channel and Func make one.
// Watches of the same cache and type share one informer.
type Watch[K comparable] struct {
	// start returns once the source has caught up, and feeds the queue until ctx ends.
	start func(context.Context, target[K]) error
}

// target is the controller as a watch sees it.
type target[K comparable] struct {
	queue       priorityqueue.PriorityQueue[K]
	log         *slog.Logger
	syncTimeout time.Duration
}

// Self queues the key of each object of kind's type whose event passes all predicates.
func Self[K Named, O client.Object](
	informers cache.Informers,
	kind O,
	predicates ...predicate.TypedPredicate[O],
) Watch[K] {
	return Map(informers, kind, func(_ context.Context, o O) ([]K, error) {
		return []K{{Namespace: o.GetNamespace(), Name: o.GetName()}}, nil
	}, predicates...)
}

// Map queues the keys, if any, that an object stands for. An update maps both
// the old and the new object. A mapping must not block; its error is logged.
func Map[K comparable, O client.Object](
	informers cache.Informers,
	kind O,
	keys func(context.Context, O) ([]K, error),
	predicates ...predicate.TypedPredicate[O],
) Watch[K] {
	return Watch[K]{start: func(ctx context.Context, t target[K]) error {
		enqueue := handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, o O) []K {
			mapped, err := keys(ctx, o)
			if err != nil && ctx.Err() == nil {
				key := client.ObjectKeyFromObject(o)
				t.log.Error("Could not map an event", "kind", kindOf(kind), "object", key, "error", err)
			}
			return mapped
		})
		return Events(informers, kind, enqueue, predicates...).start(ctx, t)
	}}
}

// Events hands each event that passes all predicates to a raw handler, along with the queue.
func Events[K comparable, O client.Object](
	informers cache.Informers,
	kind O,
	handle handler.TypedEventHandler[O, K],
	predicates ...predicate.TypedPredicate[O],
) Watch[K] {
	return Watch[K]{start: func(ctx context.Context, t target[K]) error {
		h := eventHandler(ctx, t.queue, handle, predicate.And(predicates...))
		return listen(ctx, informers, kind, t.syncTimeout, h)
	}}
}

// Channel queues each "namespace/name" or "name" that it receives and that all
// predicates accept. Any other string is logged and dropped.
func Channel[K Named](keys <-chan string, predicates ...func(K) bool) Watch[K] {
	return Watch[K]{start: func(ctx context.Context, t target[K]) error {
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case text, open := <-keys:
					if !open || ctx.Err() != nil {
						return
					}
					enqueueText(t, text, predicates)
				}
			}
		}()
		return nil
	}}
}

func enqueueText[K Named](t target[K], text string, predicates []func(K) bool) {
	namespace, name, err := toolscache.SplitMetaNamespaceKey(text)
	if err != nil || name == "" || strings.HasPrefix(text, "/") || len(content.IsPathSegmentName(name)) > 0 {
		t.log.Error("Dropped a malformed key; want namespace/name or name", "key", text)
		return
	}
	key := K{Namespace: namespace, Name: name}
	for _, accept := range predicates {
		if !accept(key) {
			return
		}
	}
	t.queue.Add(key)
}

// Func queues keys from any other source. subscribe must return at once, and
// may call enqueue from any goroutine until its context ends.
func Func[K comparable](subscribe func(ctx context.Context, enqueue func(K))) Watch[K] {
	return Watch[K]{start: func(ctx context.Context, t target[K]) error {
		subscribe(ctx, func(key K) {
			if ctx.Err() == nil {
				t.queue.Add(key)
			}
		})
		return nil
	}}
}

// Background queues a watch's keys at low priority, which the objects that exist at the start
// have too, so that all other keys go first. Use it for an event that stands for very many keys.
func Background[K comparable](watch Watch[K]) Watch[K] {
	return Watch[K]{start: func(ctx context.Context, t target[K]) error {
		t.queue = lowPriority[K]{t.queue}
		return watch.start(ctx, t)
	}}
}

type lowPriority[K comparable] struct{ priorityqueue.PriorityQueue[K] }

func (q lowPriority[K]) Add(key K) { q.AddWithOpts(priorityqueue.AddOpts{}, key) }

func (q lowPriority[K]) AddWithOpts(options priorityqueue.AddOpts, keys ...K) {
	options.Priority = new(handler.LowPriority)
	q.PriorityQueue.AddWithOpts(options, keys...)
}
