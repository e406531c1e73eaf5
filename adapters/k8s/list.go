package k8s

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kubernetes reads an empty namespace or selector as "everything", and whatever
// is deleted after such a list would be other tenants'.
var errUnconfined = errors.New("refusing to list with an empty namespace or selector, which would match everything")

// namespaceOrAll is for the few lists where "" is meant to stand for all namespaces.
// A variable does not become one by accident.
type namespaceOrAll string

func (n namespaceOrAll) ApplyToList(options *client.ListOptions) { options.Namespace = string(n) }

// listAs lists into a copy of blank, and returns the items. It refuses an option that should narrow the list, and does not.
func listAs[O client.Object](ctx context.Context, reader client.Reader, blank client.ObjectList, options ...client.ListOption) ([]O, error) {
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
