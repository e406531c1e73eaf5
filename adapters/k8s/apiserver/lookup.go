package apiserver

import (
	"context"
	"net/http"
	"reflect"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// lookups caches the objects that one request has read, because its defaults and its checks need the same ones.
type lookups struct{ sync.Map }

type lookupsKey struct{}

type lookup struct {
	of              reflect.Type
	namespace, name string
}

func withLookups(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), lookupsKey{}, &lookups{})))
	})
}

// get reads one of the server's own objects, at most once for each request. It sees what any earlier request has
// written, which an informer would not. The result must not be changed.
func get[T apiObject](ctx context.Context, s *stores, namespace, name string) (T, error) {
	key := lookup{reflect.TypeFor[T](), namespace, name}
	read := sync.OnceValues(func() (runtime.Object, error) {
		of, options := s.byType[key.of], &metav1.GetOptions{}
		if len(content.IsPathSegmentName(name)) > 0 { // The store would take a name like "a/b" for a bad request.
			return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
		}
		if s.onlyReplica {
			options.ResourceVersion = of.written.resourceVersion()
		}
		found, err := of.store.Get(request.WithNamespace(ctx, namespace), name, options)
		if err != nil {
			return nil, err
		}
		return found.DeepCopyObject(), nil // It may share its memory with the watch cache.
	})
	firstRead, _ := ctx.Value(lookupsKey{}).(*lookups).LoadOrStore(key, read)
	found, err := firstRead.(func() (runtime.Object, error))()
	return as[T](found), err
}

// prefetch starts a get whose result will be asked for soon. Each waits for etcd, so several are faster together.
func prefetch[T apiObject](ctx context.Context, s *stores, namespace, name string) {
	if name != "" {
		go get[T](ctx, s, namespace, name) //nolint:errcheck // Whoever asks gets the error.
	}
}

// list returns objects that are as current as those of get. The namespace "" means all namespaces.
func list[T apiObject](ctx context.Context, s *stores, namespace string, matching fields.Set) ([]T, error) {
	return listAt[T](ctx, s, namespace, matching, "")
}

// listCached returns what the watch cache has, in all namespaces. It costs no request to etcd, but may be a moment
// behind. The result must not be changed.
func listCached[T apiObject](ctx context.Context, s *stores, matching fields.Set) ([]T, error) {
	return listAt[T](ctx, s, "", matching, "0")
}

// listAt is list at a resourceVersion. "0" gives whatever the watch cache has.
func listAt[T apiObject](
	ctx context.Context,
	s *stores,
	namespace string,
	matching fields.Set,
	resourceVersion string,
) ([]T, error) {
	options := &internalversion.ListOptions{FieldSelector: matching.AsSelector(), ResourceVersion: resourceVersion}
	found, err := s.byType[reflect.TypeFor[T]()].store.List(request.WithNamespace(ctx, namespace), options)
	if err != nil {
		return nil, err
	}
	var items []T
	err = meta.EachListItem(found, func(item runtime.Object) error {
		items = append(items, item.(T))
		return nil
	})
	return items, err
}
