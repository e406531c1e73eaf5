package managedresources

import (
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
)

// FromAPI returns the domain's form of a ManagedResource.
func FromAPI(m *resourcesv1alpha1.ManagedResource) managed.Resource {
	return managed.Resource{
		Meta:        convert.Meta(m),
		Class:       managed.Class(ptr.Deref(m.Spec.Class, "")),
		Ignored:     object.Truthy(m.Annotations[resourcesv1alpha1.Ignore]),
		KeepObjects: ptr.Deref(m.Spec.KeepObjects, false),
		Status: managed.Status{
			ObservedGeneration: m.Status.ObservedGeneration,
			Checksum:           ptr.Deref(m.Status.SecretsDataChecksum, ""),
			Conditions:         convert.Conditions(m.Status.Conditions),
			Inventory:          convert.Each(m.Status.Resources, idOf),
		},
	}
}

func idOf(r resourcesv1alpha1.ObjectReference) managed.ID {
	gvk := r.GroupVersionKind()
	key := object.Key{Namespace: r.Namespace, Name: r.Name}
	return managed.ID{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Key: key}
}

func apiStatus(status managed.Status) resourcesv1alpha1.ManagedResourceStatus {
	return resourcesv1alpha1.ManagedResourceStatus{
		ObservedGeneration:  status.ObservedGeneration,
		SecretsDataChecksum: convert.Optional(status.Checksum),
		Conditions:          convert.APIConditions(status.Conditions...),
		Resources:           convert.Each(status.Inventory, apiReference),
	}
}

func apiReference(id managed.ID) resourcesv1alpha1.ObjectReference {
	return resourcesv1alpha1.ObjectReference{ObjectReference: corev1.ObjectReference{
		APIVersion: schema.GroupVersion{Group: id.Group, Version: id.Version}.String(),
		Kind:       id.Kind,
		Namespace:  id.Key.Namespace,
		Name:       id.Key.Name,
	}}
}
