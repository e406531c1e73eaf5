package kube

import (
	"context"
	"errors"
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/object"
)

// Kubernetes reads an empty namespace or selector as "everything". A delete that follows such a list would then
// reach other tenants' objects.
var errUnconfined = errors.New("refusing to list with an empty namespace or selector, which would match everything")

// NamespaceOrAll is a list option for the few lists where "" is meant to stand for all namespaces.
// It needs a conversion, so an empty variable does not become one by accident.
type NamespaceOrAll string

// ApplyToList implements client.ListOption.
func (n NamespaceOrAll) ApplyToList(options *client.ListOptions) { options.Namespace = string(n) }

// List lists into a copy of blank, and returns the items. It refuses an empty namespace or selector.
func List[O client.Object](
	ctx context.Context, reader client.Reader, blank client.ObjectList, options ...client.ListOption,
) ([]O, error) {
	if slices.ContainsFunc(options, matchesEverything) {
		return nil, errUnconfined
	}
	list := blank.DeepCopyObject().(client.ObjectList)
	if err := reader.List(ctx, list, options...); err != nil {
		return nil, err
	}
	items := make([]O, 0, meta.LenList(list))
	err := meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, item.(O))
		return nil
	})
	return items, err
}

func matchesEverything(option client.ListOption) bool {
	var set client.ListOptions
	option.ApplyToList(&set)
	switch option.(type) {
	case client.InNamespace:
		return set.Namespace == ""
	case client.HasLabels, client.MatchingLabels, client.MatchingLabelsSelector:
		return set.LabelSelector == nil || set.LabelSelector.Empty()
	case client.MatchingFields, client.MatchingFieldsSelector:
		return set.FieldSelector == nil || set.FieldSelector.Empty()
	}
	return false
}

// ListKeys returns the sorted keys of what List finds. It copies no object out of a cache.
func ListKeys(
	ctx context.Context, reader client.Reader, blank client.ObjectList, options ...client.ListOption,
) ([]object.Key, error) {
	found, err := List[client.Object](ctx, reader, blank, append(options, client.UnsafeDisableDeepCopy)...)
	return convert.Keys(found), err
}

// ListCached converts the objects of a kind, sorted by key, in one namespace or, given "", in all. It reads the kind
// in the form in which the controllers cache it, and so starts no second cache. The function to is given the
// cache's own objects, and must not change them.
func ListCached[O client.Object, T any](
	ctx context.Context, c *Cluster, kind object.Kind, namespace string, to func(O) T,
) ([]T, error) {
	var blank client.ObjectList
	switch kind {
	case object.Secret, object.InternalSecret, object.WorkloadIdentity, object.Quota, object.BackupEntry,
		object.ConfigMap, object.ExposureClass, object.Rollout:
		blank = MetadataList(kind)
	case object.ControllerDeployment:
		blank = &gardenv1.ControllerDeploymentList{}
	default:
		blank = BlankList(c.Runtime.GetScheme(), convert.GVK(kind))
	}
	found, err := List[O](ctx, c.Cached, blank, NamespaceOrAll(namespace), client.UnsafeDisableDeepCopy)
	SortByKey(found)
	return convert.Each(found, to), err
}

// SortByKey sorts objects by namespace and name. A cache lists them in no order.
func SortByKey[O client.Object](objects []O) {
	slices.SortFunc(objects, func(a, b O) int { return convert.Key(a).Compare(convert.Key(b)) })
}
