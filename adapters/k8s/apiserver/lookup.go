package apiserver

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// get reads one of our own objects from storage, so that a rule never lags
// behind an earlier request.
func get[T apiObject](ctx context.Context, s *stores, namespace, name string) (T, error) {
	found, err := s.byType[reflect.TypeFor[T]().Elem()].Get(request.WithNamespace(ctx, namespace), name, &metav1.GetOptions{})
	return as[T](found), err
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
