package apiserver

import (
	"context"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
)

// written is the storage of one kind, and remembers the latest revision that this server has written to it.
// If no other server writes, the watch cache is as current as etcd once it has that revision.
type written struct {
	storage.Interface
	mu       sync.Mutex
	revision uint64
}

// resourceVersion returns the latest revision. Before the first write it is "0", which accepts any state of the cache.
// That is current enough, because the cache has been filled from etcd.
func (w *written) resourceVersion() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strconv.FormatUint(w.revision, 10)
}

// note records the revision in a write's result. The result of a failed write has none.
func (w *written) note(result runtime.Object) {
	if revision, err := w.Versioner().ObjectResourceVersion(result); err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.revision = max(w.revision, revision)
	}
}

func (w *written) Create(ctx context.Context, key string, o, result runtime.Object, ttl uint64) error {
	defer w.note(result)
	return w.Interface.Create(ctx, key, o, result, ttl)
}

func (w *written) GuaranteedUpdate(
	ctx context.Context,
	key string,
	result runtime.Object,
	ignoreNotFound bool,
	preconditions *storage.Preconditions,
	update storage.UpdateFunc,
	cached runtime.Object,
) error {
	defer w.note(result)
	return w.Interface.GuaranteedUpdate(ctx, key, result, ignoreNotFound, preconditions, update, cached)
}

func (w *written) Delete(
	ctx context.Context,
	key string,
	result runtime.Object,
	preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc,
	cached runtime.Object,
	options storage.DeleteOptions,
) error {
	defer w.note(result)
	return w.Interface.Delete(ctx, key, result, preconditions, validate, cached, options)
}
