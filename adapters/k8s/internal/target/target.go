// Package target applies the manifests of ManagedResources to a cluster.
package target

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// manifestAnnotation sums up the manifest that was last applied, so that a field's removal is seen too.
const manifestAnnotation = "espalier.dev/manifest"

// CollectableLabel is on a Secret or ConfigMap that is to be deleted once nothing refers to it.
const CollectableLabel = "resources.gardener.cloud/garbage-collectable-reference"

// New returns the port over a client that reads live. done is called by Close.
func New(c client.Client, done func()) ports.Target { return cluster{client: c, done: done} }

// ForSeed is New for a Seed's own cluster.
func ForSeed(c client.Client) ports.Target {
	return cluster{client: c, done: func() {}, hasCollector: true}
}

type cluster struct {
	client client.Client
	done   func()
	// hasCollector keeps collectable objects from being pruned, because the pods of an older rollout may need them.
	hasCollector bool
}

func (c cluster) Close() { c.done() }

// Owner returns the ManagedResource that has applied an object, or the zero key.
func Owner(o client.Object) object.Key {
	// An origin that is no key is not Espalier's.
	name, _ := toolscache.ParseObjectName(o.GetAnnotations()[resourcesv1alpha1.OriginAnnotation])
	return object.Key(name)
}

// blank names the object as the cluster does: with a namespace exactly if its kind has one.
func (c cluster) blank(id managed.ID) (*unstructured.Unstructured, error) {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(schema.GroupVersionKind{Group: id.Group, Version: id.Version, Kind: id.Kind})
	o.SetName(id.Key.Name)
	namespaced, err := c.client.IsObjectNamespaced(o)
	if namespaced {
		o.SetNamespace(cmp.Or(id.Key.Namespace, metav1.NamespaceDefault))
	}
	if meta.IsNoMatchError(err) {
		err = managed.ErrUnserved
	}
	return o, err
}

func (c cluster) Put(ctx context.Context, owner object.Key, m managed.Manifest) (managed.Object, error) {
	live, err := c.blank(m.ID)
	if err != nil {
		return managed.Object{}, err
	}
	wanted := &unstructured.Unstructured{}
	if err := wanted.UnmarshalJSON(m.JSON); err != nil {
		return managed.Object{}, err
	}
	wanted.SetNamespace(live.GetNamespace())
	annotations := map[string]string{
		resourcesv1alpha1.OriginAnnotation: owner.String(),
		manifestAnnotation:                 digest.Of(m.JSON),
	}
	if err := addTo(wanted, annotations, "metadata", "annotations"); err != nil {
		return managed.Object{}, err
	}
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(live), live); client.IgnoreNotFound(err) != nil {
		return managed.Object{}, err
	}
	asNew := wanted.DeepCopy()
	if err := c.preserve(ctx, wanted, live); err != nil {
		return managed.Object{}, err
	}
	// Only RBAC's lists are known to be replaced whole by an apply. Others keep what a webhook or a user has added.
	grantsMore := m.ID.Group == rbacv1.GroupName && hasLongerList(live.Object, wanted.Object)
	upToDate := equality.Semantic.DeepDerivative(wanted.Object, live.Object) && !grantsMore
	if live.GetUID() != "" && (upToDate || flagged(wanted, resourcesv1alpha1.Ignore)) {
		return objectOf(m.ID, live), nil
	}
	err = c.apply(ctx, wanted)
	if apierrors.IsInvalid(err) && live.GetUID() != "" && flagged(wanted, resourcesv1alpha1.DeleteOnInvalidUpdate) {
		if err = c.Delete(ctx, objectOf(m.ID, live)); err == nil {
			wanted = asNew
			err = c.apply(ctx, wanted)
		}
	}
	if err != nil {
		return managed.Object{}, err
	}
	return objectOf(m.ID, wanted), nil
}

// hasLongerList finds an entry that someone has appended, such as a subject of a RoleBinding. DeepDerivative does not.
func hasLongerList(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for name, value := range wanted {
			if hasLongerList(fields[name], value) {
				return true
			}
		}
	case []any:
		entries, _ := live.([]any)
		for i, value := range wanted {
			if len(entries) != len(wanted) || hasLongerList(entries[i], value) {
				return true
			}
		}
	}
	return false
}

func (c cluster) apply(ctx context.Context, o *unstructured.Unstructured) error {
	manifest := client.ApplyConfigurationFromUnstructured(o)
	return c.client.Apply(ctx, manifest, client.FieldOwner("espalier-resources"), client.ForceOwnership)
}

func (c cluster) Observe(ctx context.Context, id managed.ID) (managed.Object, error) {
	// The version that it was applied in may be served no longer.
	mapping, err := c.client.RESTMapper().RESTMapping(schema.GroupKind{Group: id.Group, Kind: id.Kind})
	if meta.IsNoMatchError(err) {
		return managed.Object{}, c.checkAggregatedAPI(ctx, id)
	} else if err != nil {
		return managed.Object{}, err
	}
	id.Version = mapping.GroupVersionKind.Version
	live, err := c.blank(id)
	if err == nil {
		err = c.client.Get(ctx, client.ObjectKeyFromObject(live), live)
	}
	if err != nil {
		return managed.Object{}, client.IgnoreNotFound(err)
	}
	o := objectOf(id, live)
	if c.hasCollector && id.Group == "" && (id.Kind == "Secret" || id.Kind == "ConfigMap") {
		o.Keep = o.Keep || live.GetLabels()[CollectableLabel] == "true"
	}
	if id.Group == apiextensionsv1.GroupName && !o.Terminating {
		o.Populated, err = c.populated(ctx, live)
	}
	return o, err
}

// checkAggregatedAPI fails if the object's API is down. Discovery leaves that out like one that is gone.
func (c cluster) checkAggregatedAPI(ctx context.Context, id managed.ID) error {
	api := &unstructured.Unstructured{}
	api.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"})
	err := c.client.Get(ctx, client.ObjectKey{Name: id.Version + "." + id.Group}, api)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) { // A Seed's role need not cover APIServices.
		return nil
	} else if err != nil {
		return err
	}
	var stored struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(api.Object, &stored)
	if err == nil && !meta.IsStatusConditionTrue(stored.Status.Conditions, "Available") {
		return fmt.Errorf("APIService %s is not available", api.GetName())
	}
	return err
}

// populated reports whether a CRD has objects. If they cannot be listed, it assumes that there are some.
func (c cluster) populated(ctx context.Context, o *unstructured.Unstructured) (bool, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &crd); err != nil {
		return true, err
	}
	served := object.First(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Served
	})
	if !served.Served {
		return true, nil
	}
	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: served.Name, Kind: crd.Spec.Names.Kind}
	objects := kube.MetadataListOf(kind)
	err := c.client.List(ctx, objects, client.Limit(1))
	return len(objects.Items) > 0, err
}

func (c cluster) Delete(ctx context.Context, o managed.Object) error {
	blank, err := c.blank(o.ID)
	if err != nil {
		return err
	}
	err = c.client.Delete(ctx, blank, client.PropagationPolicy(metav1.DeletePropagationBackground), kube.Unchanged(o.Meta))
	if apierrors.IsConflict(err) {
		return fmt.Errorf("%w: %w", ports.ErrConflict, err)
	}
	return client.IgnoreNotFound(err)
}

func flagged(o client.Object, annotation string) bool {
	return object.Truthy(o.GetAnnotations()[annotation])
}

func objectOf(id managed.ID, live *unstructured.Unstructured) managed.Object {
	o := managed.Object{
		Meta: object.Meta{
			Key:         convert.Key(live),
			UID:         object.UID(live.GetUID()),
			Revision:    object.Revision(live.GetResourceVersion()),
			Terminating: live.GetDeletionTimestamp() != nil,
		},
		ID:    id,
		Owner: Owner(live),
		Keep:  flagged(live, resourcesv1alpha1.KeepObject),
	}
	if !flagged(live, resourcesv1alpha1.SkipHealthCheck) {
		o.Unhealthy, o.RollingOut = healthOf(live)
	}
	return o
}

// healthOf counts an object as healthy while it rolls out, if it says that it is available meanwhile.
func healthOf(live *unstructured.Unstructured) (unhealthy, rollingOut string) {
	result, err := status.Compute(live)
	switch {
	case err != nil:
		return err.Error(), ""
	case result.Status == status.CurrentStatus:
		return "", ""
	case result.Status != status.InProgressStatus:
		return result.Message, ""
	}
	pods, _, _ := unstructured.NestedInt64(live.Object, "status", "availableReplicas")
	if live.GetKind() == "Deployment" && pods == 0 { // Its maxUnavailable may let it say so without any pod.
		return result.Message, result.Message
	}
	if o, err := status.GetObjectWithConditions(live.Object); err == nil {
		available := object.First(o.Status.Conditions, func(c status.BasicCondition) bool { return c.Type == "Available" })
		if available.Status == corev1.ConditionTrue {
			return "", result.Message
		}
	}
	return result.Message, result.Message
}
