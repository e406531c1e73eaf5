package k8s

import (
	"slices"
	"strings"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
)

// finalizerOf returns the one that Espalier sets on the object's kind.
func finalizerOf(o client.Object) string {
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

func gvkOf(kind object.Kind) schema.GroupVersionKind {
	switch kind {
	case object.Namespace, object.Secret, object.ConfigMap, object.ResourceQuota:
		return corev1.SchemeGroupVersion.WithKind(string(kind))
	case object.CredentialsBinding, object.WorkloadIdentity:
		return securityv1alpha1.SchemeGroupVersion.WithKind(string(kind))
	default:
		return gardenv1beta1.SchemeGroupVersion.WithKind(string(kind))
	}
}

// metadataOf returns a blank that stands for a kind without its spec or data.
func metadataOf(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	blank := &metav1.PartialObjectMetadata{}
	blank.SetGroupVersionKind(gvk)
	return blank
}

func metadataListOf(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	blank := &metav1.PartialObjectMetadataList{}
	blank.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	return blank
}

// blankList is for a kind that the scheme knows.
func blankList(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.ObjectList {
	blank, err := scheme.New(metadataListOf(gvk).GroupVersionKind())
	utilruntime.Must(err)
	return blank.(client.ObjectList)
}

func keyOf(o client.Object) object.Key {
	return object.Key{Namespace: o.GetNamespace(), Name: o.GetName()}
}

func metaOf(o client.Object) object.Meta {
	return object.Meta{
		Key:         keyOf(o),
		UID:         object.UID(o.GetUID()),
		Revision:    object.Revision(o.GetResourceVersion()),
		Generation:  o.GetGeneration(),
		Created:     o.GetCreationTimestamp().UTC(),
		Terminating: o.GetDeletionTimestamp() != nil,
		Deleted:     timeOf(o.GetDeletionTimestamp()),
		Protected:   slices.Contains(o.GetFinalizers(), finalizerOf(o)),
	}
}

// identified returns the blank as the object that m describes.
func identified[O client.Object](blank O, m object.Meta) O {
	blank.SetNamespace(m.Key.Namespace)
	blank.SetName(m.Key.Name)
	blank.SetUID(types.UID(m.UID))
	blank.SetResourceVersion(string(m.Revision))
	return blank
}

func controllerRef(kind object.Kind, owner object.Meta, blockDeletion bool) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: gvkOf(kind).GroupVersion().String(), Kind: string(kind), Name: owner.Key.Name, UID: types.UID(owner.UID),
		Controller: new(true), BlockOwnerDeletion: new(blockDeletion),
	}
}

func timeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC()
}

func apiTime(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t}
}

// optional returns nil for the zero value, which the API spells as an absent field.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func conditionOf(conditions []gardenv1beta1.Condition, t object.ConditionType) object.Condition {
	return object.Find(convert(conditions, domainCondition), t)
}

func domainCondition(c gardenv1beta1.Condition) object.Condition {
	return object.Condition{
		Type: object.ConditionType(c.Type), Status: object.ConditionStatus(c.Status), Reason: object.Reason(c.Reason), Message: c.Message,
		Transitioned: c.LastTransitionTime.UTC(), Updated: c.LastUpdateTime.UTC(), Code: strings.Join(retyped[string](c.Codes), ","),
	}
}

func apiConditions(conditions ...object.Condition) []gardenv1beta1.Condition {
	return convert(conditions, func(c object.Condition) gardenv1beta1.Condition {
		condition := gardenv1beta1.Condition{
			Type: gardenv1beta1.ConditionType(c.Type), Status: gardenv1beta1.ConditionStatus(c.Status), Reason: string(c.Reason), Message: c.Message,
			LastTransitionTime: metav1.NewTime(c.Transitioned), LastUpdateTime: metav1.NewTime(c.Updated),
		}
		if c.Code != "" {
			condition.Codes = retyped[gardenv1beta1.ErrorCode](strings.Split(c.Code, ","))
		}
		return condition
	})
}

func operatorOf(g gardenv1beta1.Gardener) object.Operator {
	return object.Operator{ID: g.ID, Name: g.Name, Version: g.Version}
}

func apiOperator(o object.Operator) gardenv1beta1.Gardener {
	return gardenv1beta1.Gardener{ID: o.ID, Name: o.Name, Version: o.Version}
}

func addLabels(o client.Object, add map[string]string) { o.SetLabels(labels.Merge(o.GetLabels(), add)) }

func addAnnotations(o client.Object, add map[string]string) {
	o.SetAnnotations(labels.Merge(o.GetAnnotations(), add))
}

// mirror gives the entry that from has, or none, to the map in to.
func mirror(to map[string]string, key string, from map[string]string, fromKey string) {
	if value, set := from[fromKey]; set {
		to[key] = value
	} else {
		delete(to, key)
	}
}
