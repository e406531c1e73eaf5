package apiserver

import (
	"context"
	"net/http"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// lookups has what one request has read. Its defaults and its checks ask for the same objects.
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

// get reads one of our own objects from storage, once for each request, so that a rule
// never lags behind an earlier request. The result must not be changed.
func get[T apiObject](ctx context.Context, s *stores, namespace, name string) (T, error) {
	key := lookup{reflect.TypeFor[T]().Elem(), namespace, name}
	read, _ := ctx.Value(lookupsKey{}).(*lookups).LoadOrStore(key, sync.OnceValues(func() (runtime.Object, error) {
		return s.byType[key.of].Get(request.WithNamespace(ctx, namespace), name, &metav1.GetOptions{})
	}))
	found, err := read.(func() (runtime.Object, error))()
	return as[T](found), err
}

// prefetch starts a get whose result will be asked for soon. Each waits for etcd, so several are faster together.
func prefetch[T apiObject](ctx context.Context, s *stores, namespace, name string) {
	if name != "" {
		go get[T](ctx, s, namespace, name) //nolint:errcheck // Whoever asks gets the error.
	}
}

// list is as current as get. The namespace "" means all.
func list[T apiObject](ctx context.Context, s *stores, namespace string, matching fields.Set) ([]T, error) {
	return listAt[T](ctx, s, namespace, matching, "")
}

// listAt takes a resourceVersion; "0" is whatever the watch cache has.
func listAt[T apiObject](ctx context.Context, s *stores, namespace string, matching fields.Set, revision string) ([]T, error) {
	options := &internalversion.ListOptions{FieldSelector: matching.AsSelector(), ResourceVersion: revision}
	found, err := s.byType[reflect.TypeFor[T]().Elem()].List(request.WithNamespace(ctx, namespace), options)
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
