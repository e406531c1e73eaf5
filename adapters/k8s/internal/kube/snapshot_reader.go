package kube

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/object"
)

// snapshotReader takes the place of the caches in a snapshot.
type snapshotReader struct {
	client.Client
	SnapshotOptions
	forbidden func(object.Ref)
	lists     map[listKey]*listing
	indexes   map[indexKey]byValue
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

// listing is the answer to one list request.
type listing struct {
	refused bool
	// byNamespace also has all objects under "".
	byNamespace byValue
	byKey       map[client.ObjectKey]client.Object
}

func (r *snapshotReader) keyFor(o runtime.Object) (listKey, error) {
	gvk, err := r.GroupVersionKindFor(o)
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	switch o.(type) {
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return listKey{kind: gvk, metadata: true}, err
	}
	return listKey{kind: gvk}, err
}

// holdsData is true for whole Secrets and ConfigMaps. The data of all of them would be a lot to read for one.
func (k listKey) holdsData() bool {
	kind := object.Kind(k.kind.Kind)
	return !k.metadata && (kind == object.Secret || kind == object.ConfigMap)
}

func (r *snapshotReader) noteForbidden(kind schema.GroupVersionKind, key client.ObjectKey) {
	r.forbidden(object.Ref{Kind: object.Kind(kind.Kind), Key: object.Key(key)})
}

func (r *snapshotReader) Get(
	ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption,
) error {
	of, err := r.keyFor(into)
	if err != nil {
		return err
	}
	absent := apierrors.NewNotFound(schema.GroupResource{Group: of.kind.Group, Resource: of.kind.Kind}, key.Name)
	if r.Whole && !of.holdsData() {
		all, err := r.listing(ctx, of)
		if err != nil {
			return err
		}
		if found := all.byKey[key]; found != nil {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(found.DeepCopyObject()).Elem())
			return nil
		}
		if !all.refused {
			return absent
		}
	}
	if err := r.Client.Get(ctx, key, into); !apierrors.IsForbidden(err) {
		return err
	}
	r.noteForbidden(of.kind, key)
	return absent
}

// List heeds no option but the namespace.
func (r *snapshotReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	found, err := r.items(ctx, into, (&client.ListOptions{}).ApplyOptions(options).Namespace)
	if err != nil {
		return err
	}
	return meta.SetList(into, convert.Each(found, client.Object.DeepCopyObject))
}

// items tries a list of all namespaces where that is needed or cheaper, and else lists one namespace.
func (r *snapshotReader) items(ctx context.Context, kind client.ObjectList, namespace string) ([]client.Object, error) {
	of, err := r.keyFor(kind)
	if err != nil {
		return nil, err
	}
	if r.Whole || namespace == "" {
		all, err := r.listing(ctx, of)
		if err != nil || !all.refused {
			return all.byNamespace[namespace], err
		}
	}
	if namespace == "" {
		r.noteForbidden(of.kind, client.ObjectKey{})
	}
	of.namespace = cmp.Or(namespace, r.Namespace)
	namespaced, err := apiutil.IsGVKNamespaced(of.kind, r.RESTMapper())
	if !namespaced || of.namespace == "" {
		return nil, err
	}
	some, err := r.listing(ctx, of)
	if some.refused {
		r.noteForbidden(of.kind, client.ObjectKey{Namespace: of.namespace})
	}
	return some.byNamespace[""], err
}

func (r *snapshotReader) listing(ctx context.Context, of listKey) (*listing, error) {
	if known := r.lists[of]; known != nil {
		return known, nil
	}
	found, err := List[client.Object](ctx, r.Client, r.blankList(of), NamespaceOrAll(of.namespace))
	l := &listing{
		refused:     apierrors.IsForbidden(err),
		byNamespace: byValue{"": found},
		byKey:       map[client.ObjectKey]client.Object{},
	}
	if err != nil && !l.refused {
		return l, err
	}
	for _, o := range found {
		l.byKey[client.ObjectKeyFromObject(o)] = o
		if o.GetNamespace() != "" {
			l.byNamespace[o.GetNamespace()] = append(l.byNamespace[o.GetNamespace()], o)
		}
	}
	r.lists[of] = l
	return l, nil
}

func (r *snapshotReader) blankList(of listKey) client.ObjectList {
	if of.metadata {
		return MetadataListOf(of.kind)
	}
	if r.Scheme().Recognizes(ListKind(of.kind)) {
		return BlankList(r.Scheme(), of.kind)
	}
	blank := &unstructured.UnstructuredList{}
	blank.SetGroupVersionKind(ListKind(of.kind))
	return blank
}
