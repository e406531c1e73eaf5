package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/object"
)

// Metadata returns an empty object that reads or watches one of the domain's kinds without its spec or data.
func Metadata(kind object.Kind) *metav1.PartialObjectMetadata { return MetadataOf(convert.GVK(kind)) }

// MetadataOf is Metadata for any kind.
func MetadataOf(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	blank := &metav1.PartialObjectMetadata{}
	blank.SetGroupVersionKind(gvk)
	return blank
}

// MetadataList returns an empty list that reads one of the domain's kinds without specs or data.
func MetadataList(kind object.Kind) *metav1.PartialObjectMetadataList {
	return MetadataListOf(convert.GVK(kind))
}

// MetadataListOf is MetadataList for any kind.
func MetadataListOf(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	blank := &metav1.PartialObjectMetadataList{}
	blank.SetGroupVersionKind(ListKind(gvk))
	return blank
}

// ListKind returns the kind of a list of objects of the given kind.
func ListKind(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	return gvk.GroupVersion().WithKind(gvk.Kind + "List")
}

// BlankList returns an empty list of a kind that the scheme knows.
func BlankList(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.ObjectList {
	blank, err := scheme.New(ListKind(gvk))
	utilruntime.Must(err)
	return blank.(client.ObjectList)
}

// AddLabels keeps the object's other labels.
func AddLabels(o client.Object, add map[string]string) {
	o.SetLabels(labels.Merge(o.GetLabels(), add))
}

// AddAnnotations keeps the object's other annotations.
func AddAnnotations(o client.Object, add map[string]string) {
	o.SetAnnotations(labels.Merge(o.GetAnnotations(), add))
}

// CopyEntry sets to[key] to from[fromKey], or deletes it if from has no such entry.
func CopyEntry(to map[string]string, key string, from map[string]string, fromKey string) {
	if value, set := from[fromKey]; set {
		to[key] = value
	} else {
		delete(to, key)
	}
}

// Selects reports whether a selector matches the labels. One that is absent or invalid matches all.
func Selects(selector *metav1.LabelSelector, set labels.Set) bool {
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || matcher.Matches(set)
}
