package convert

import (
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
)

// Key returns the object's namespace and name.
func Key(o client.Object) object.Key {
	return object.Key{Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Keys returns the objects' keys, sorted.
func Keys[O client.Object](objects []O) []object.Key {
	keys := Each(objects, func(o O) object.Key { return Key(o) })
	slices.SortFunc(keys, object.Key.Compare)
	return keys
}

// KeysIn returns the keys of the named objects in a namespace.
func KeysIn(namespace string, names ...string) []object.Key {
	return Each(names, func(name string) object.Key { return object.Key{Namespace: namespace, Name: name} })
}

// ClusterKeys returns the keys of the named objects of a kind that has no namespace.
func ClusterKeys(names ...string) []object.Key { return KeysIn("", names...) }

// Meta returns the metadata that the domain's rules read.
func Meta(o client.Object) object.Meta {
	return object.Meta{
		Key:         Key(o),
		UID:         object.UID(o.GetUID()),
		Revision:    object.Revision(o.GetResourceVersion()),
		Generation:  o.GetGeneration(),
		Created:     o.GetCreationTimestamp().UTC(),
		Terminating: o.GetDeletionTimestamp() != nil,
		Deleted:     Time(o.GetDeletionTimestamp()),
		Protected:   slices.Contains(o.GetFinalizers(), Finalizer(o)),
	}
}

// Finalizer returns the finalizer that Espalier sets on objects of this kind.
func Finalizer(o client.Object) string {
	switch o.(type) {
	case *gardenv1beta1.Seed, *gardenv1beta1.ControllerRegistration:
		return "core.gardener.cloud/controllerregistration"
	case *gardenv1.ControllerDeployment:
		return "core.gardener.cloud/controllerdeployment"
	case *gardenv1beta1.ControllerInstallation:
		return "core.gardener.cloud/controllerinstallation"
	case *resourcesv1alpha1.ManagedResource:
		return "espalier.dev/managed-resource"
	}
	return gardenv1beta1.GardenerName
}

// ObjectMeta returns metadata with nothing but a namespace and a name.
func ObjectMeta(key object.Key) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
}

// WithIdentity gives an object the key, UID and revision in m, and returns it.
func WithIdentity[O client.Object](o O, m object.Meta) O {
	o.SetNamespace(m.Key.Namespace)
	o.SetName(m.Key.Name)
	o.SetUID(types.UID(m.UID))
	o.SetResourceVersion(string(m.Revision))
	return o
}

// GVK returns the group and version in which the adapters use one of the domain's kinds.
func GVK(kind object.Kind) schema.GroupVersionKind {
	switch kind {
	case object.Namespace, object.Secret, object.ConfigMap, object.ResourceQuota:
		return corev1.SchemeGroupVersion.WithKind(string(kind))
	case object.CredentialsBinding, object.WorkloadIdentity:
		return securityv1alpha1.SchemeGroupVersion.WithKind(string(kind))
	case object.Rollout:
		return schema.GroupVersionKind{Group: "espalier.dev", Version: "v1alpha1", Kind: string(kind)}
	default:
		return gardenv1beta1.SchemeGroupVersion.WithKind(string(kind))
	}
}

// ControllerRef returns the reference that makes an owner the controller of an object.
func ControllerRef(kind object.Kind, owner object.Meta, blockDeletion bool) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion:         GVK(kind).GroupVersion().String(),
		Kind:               string(kind),
		Name:               owner.Key.Name,
		UID:                types.UID(owner.UID),
		Controller:         new(true),
		BlockOwnerDeletion: new(blockDeletion),
	}
}

// ReferredName returns the name in a reference, or "" if there is no reference.
func ReferredName(ref *corev1.ObjectReference) string {
	return ptr.Deref(ref, corev1.ObjectReference{}).Name
}

// LocalName is ReferredName for a reference within a namespace.
func LocalName(ref *corev1.LocalObjectReference) string {
	return ptr.Deref(ref, corev1.LocalObjectReference{}).Name
}
