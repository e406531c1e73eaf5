package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// CacheOptions keeps what no rule reads out of memory: managed fields, and the last-applied annotation of objects
// that are cached as metadata. On a Secret, that annotation holds the data.
func CacheOptions() cache.Options {
	stripManagedFields := cache.TransformStripManagedFields()
	return cache.Options{NewInformer: newInformer, DefaultTransform: func(cached any) (any, error) {
		if o, ok := cached.(*metav1.PartialObjectMetadata); ok {
			delete(o.Annotations, corev1.LastAppliedConfigAnnotation)
		}
		return stripManagedFields(cached)
	}}
}

func newInformer(
	source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: inner.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			opened, err := inner.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return drainedWatch{opened}, nil
		},
	}, kind, resync, indexers)
}

// drainedWatch reads on after it is stopped. A watch of metadata that has one more event
// to hand over, such as the error of a cut connection, would otherwise keep its goroutine for ever.
type drainedWatch struct{ apiwatch.Interface }

func (w drainedWatch) Stop() {
	w.Interface.Stop()
	go func() {
		for range w.ResultChan() { // The events are of no use.
		}
	}()
}
