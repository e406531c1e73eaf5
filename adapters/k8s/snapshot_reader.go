package k8s

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/espalier-project/espalier/domain/object"
)

// readOnce stands in for the caches of a Snapshot.
type readOnce struct {
	client.Client
	SnapshotOptions
	hidden  *[]object.Ref
	lists   map[listKey]*listing
	indexes map[indexKey]byValue
}

type (
	listKey struct {
		kind      schema.GroupVersionKind
		metadata  bool
		namespace string
	}
	indexKey struct{ name, namespace string }
	byValue  = map[string][]client.Object
)

type listing struct {
	refused bool
	// byNamespace has all of them under "".
	byNamespace byValue
	byKey       map[client.ObjectKey]client.Object
}

func (r *readOnce) keyFor(o runtime.Object) (listKey, error) {
	gvk, err := r.GroupVersionKindFor(o)
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	switch o.(type) {
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return listKey{kind: gvk, metadata: true}, err
	}
	return listKey{kind: gvk}, err
}

func (r *readOnce) hide(kind schema.GroupVersionKind, key client.ObjectKey) {
	*r.hidden = append(*r.hidden, object.Ref{Kind: object.Kind(kind.Kind), Key: object.Key(key)})
}

func (r *readOnce) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	of, err := r.keyFor(into)
	if err != nil {
		return err
	}
	absent := apierrors.NewNotFound(schema.GroupResource{Group: of.kind.Group, Resource: of.kind.Kind}, key.Name)
	// The data of all Secrets or ConfigMaps would be a lot to read for one.
	if r.Whole && (of.metadata || of.kind.Kind != string(object.Secret) && of.kind.Kind != string(object.ConfigMap)) {
		switch all, err := r.listing(ctx, of); {
		case err != nil:
			return err
		case all.byKey[key] != nil:
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(all.byKey[key].DeepCopyObject()).Elem())
			return nil
		case !all.refused:
			return absent
		}
	}
	if err := r.Client.Get(ctx, key, into); !apierrors.IsForbidden(err) {
		return err
	}
	r.hide(of.kind, key)
	return absent
}

// List heeds only the namespace.
func (r *readOnce) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	found, err := r.items(ctx, into, (&client.ListOptions{}).ApplyOptions(options).Namespace)
	if err != nil {
		return err
	}
	return meta.SetList(into, convert(found, client.Object.DeepCopyObject))
}

func (r *readOnce) items(ctx context.Context, kind client.ObjectList, namespace string) ([]client.Object, error) {
	of, err := r.keyFor(kind)
	if err != nil {
		return nil, err
	}
	if r.Whole || namespace == "" {
		if all, err := r.listing(ctx, of); err != nil || !all.refused {
			return all.byNamespace[namespace], err
		}
	}
	if namespace == "" {
		r.hide(of.kind, client.ObjectKey{})
	}
	if namespaced, err := apiutil.IsGVKNamespaced(of.kind, r.RESTMapper()); !namespaced || namespace+r.Namespace == "" {
		return nil, err
	}
	of.namespace = cmp.Or(namespace, r.Namespace)
	some, err := r.listing(ctx, of)
	if some.refused {
		r.hide(of.kind, client.ObjectKey{Namespace: of.namespace})
	}
	return some.byNamespace[""], err
}

func (r *readOnce) listing(ctx context.Context, of listKey) (*listing, error) {
	if known := r.lists[of]; known != nil {
		return known, nil
	}
	found, err := r.fetch(ctx, of)
	l := &listing{refused: apierrors.IsForbidden(err), byNamespace: byValue{"": found}, byKey: map[client.ObjectKey]client.Object{}}
	if err != nil && !l.refused {
		return l, err
	}
	for _, o := range found {
		if l.byKey[client.ObjectKeyFromObject(o)] = o; o.GetNamespace() != "" {
			l.byNamespace[o.GetNamespace()] = append(l.byNamespace[o.GetNamespace()], o)
		}
	}
	r.lists[of] = l
	return l, nil
}

func (r *readOnce) fetch(ctx context.Context, of listKey) ([]client.Object, error) {
	var blank client.ObjectList = metadataListOf(of.kind)
	switch gvk := blank.GetObjectKind().GroupVersionKind(); {
	case of.metadata:
	case r.Scheme().Recognizes(gvk):
		blank = blankList(r.Scheme(), of.kind)
	default:
		blank = &unstructured.UnstructuredList{}
		blank.GetObjectKind().SetGroupVersionKind(gvk)
	}
	return listAs[client.Object](ctx, r.Client, blank, namespaceOrAll(of.namespace))
}

// scan is lookUp without a cache.
func (i index[O]) scan(ctx context.Context, r *readOnce, namespace, value string) ([]O, error) {
	all, err := r.items(ctx, i.list, namespace)
	if err != nil {
		return nil, err
	}
	key := indexKey{i.name, namespace}
	if r.indexes[key] == nil {
		r.indexes[key] = byValue{}
		for _, o := range all {
			for _, held := range slices.Compact(slices.Sorted(slices.Values(i.values(o.(O))))) {
				r.indexes[key][held] = append(r.indexes[key][held], o)
			}
		}
	}
	return convert(r.indexes[key][value], func(o client.Object) O { return o.(O) }), nil
}
