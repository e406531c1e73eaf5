package k8s

import (
	"context"
	"fmt"
	"maps"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/target"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

var managedBySecret = index[*resourcesv1alpha1.ManagedResource]{
	name: "managed-by-secret", blank: &resourcesv1alpha1.ManagedResource{}, list: &resourcesv1alpha1.ManagedResourceList{},
	values: func(m *resourcesv1alpha1.ManagedResource) []string {
		return convert(m.Spec.SecretRefs, func(ref corev1.LocalObjectReference) string { return ref.Name })
	},
}

type managedResources struct{ *Cluster }

func (s managedResources) Seed() ports.Target { return target.New(s.live, func() {}) }

func (s managedResources) In(ctx context.Context, id shoot.TechnicalID) ([]managed.Resource, error) {
	if id == "" { // The Shoot has no namespace yet.
		return nil, nil
	}
	found, err := listAs[*resourcesv1alpha1.ManagedResource](ctx, s.cached, &resourcesv1alpha1.ManagedResourceList{}, client.InNamespace(id))
	all := convert(found, managedOf)
	slices.SortFunc(all, func(a, b managed.Resource) int { return a.Key.Compare(b.Key) })
	return all, err
}

func (s managedResources) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (managed.Facts, error) {
	stored, namespace := &resourcesv1alpha1.ManagedResource{}, &corev1.Namespace{}
	if err := s.get(ctx, fresh, client.ObjectKey(key), stored); err != nil || stored.UID == "" {
		return managed.Facts{}, err
	}
	facts := managed.Facts{Resource: managedOf(stored)}
	if err := s.get(ctx, fresh, client.ObjectKey{Name: key.Namespace}, namespace); err != nil {
		return facts, err
	}
	if owners, err := shootOfNamespace(ctx, namespace); err == nil && len(owners) > 0 {
		facts.Shoot = owners[0]
	}
	if facts.Resource.Terminating {
		return facts, nil
	}
	return facts, s.readManifests(ctx, stored, &facts)
}

// readManifests gives none if any is unreadable: a missing one would otherwise be pruned.
func (s managedResources) readManifests(ctx context.Context, stored *resourcesv1alpha1.ManagedResource, facts *managed.Facts) error {
	var all []managed.Manifest
	for _, ref := range stored.Spec.SecretRefs {
		secret := &corev1.Secret{}
		if err := s.live.Get(ctx, client.ObjectKey{Namespace: stored.Namespace, Name: ref.Name}, secret); apierrors.IsNotFound(err) {
			facts.Unreadable = err
			return nil
		} else if err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
			manifests, err := target.Decode(key, secret.Data[key], stored.Spec.InjectLabels)
			if all = append(all, manifests...); err != nil {
				facts.Unreadable = fmt.Errorf("key %s of Secret %s: %w", key, ref.Name, err)
				return nil
			}
		}
	}
	facts.Manifests, facts.Checksum = all, digest.Of(all)
	return nil
}

func (s managedResources) Apply(ctx context.Context, change managed.Change) error {
	patch := func(of managed.Resource, set func(*resourcesv1alpha1.ManagedResource), send func(client.Object, client.Patch) error) error {
		stored := &resourcesv1alpha1.ManagedResource{}
		if err := s.cached.Get(ctx, client.ObjectKey(of.Key), stored); err != nil {
			return asConflict(err)
		}
		if object.Revision(stored.ResourceVersion) != of.Revision {
			return fmt.Errorf("%w: ManagedResource %s has changed", ports.ErrConflict, of.Key)
		}
		before := stored.DeepCopy()
		set(stored)
		return asConflict(send(stored, lockedPatch(before)))
	}
	toObject := func(o client.Object, p client.Patch) error { return s.cached.Patch(ctx, o, p) }
	switch c := change.(type) {
	case managed.Protect:
		return patch(c.Resource, func(m *resourcesv1alpha1.ManagedResource) { controllerutil.AddFinalizer(m, finalizerOf(m)) }, toObject)
	case managed.Release:
		return patch(c.Resource, func(m *resourcesv1alpha1.ManagedResource) { controllerutil.RemoveFinalizer(m, finalizerOf(m)) }, toObject)
	case managed.SetStatus:
		return patch(c.Resource, func(m *resourcesv1alpha1.ManagedResource) { m.Status = apiManagedStatus(c.Status) },
			func(o client.Object, p client.Patch) error { return s.cached.Status().Patch(ctx, o, p) })
	}
	return fmt.Errorf("unknown change %T", change)
}

func managedOf(m *resourcesv1alpha1.ManagedResource) managed.Resource {
	return managed.Resource{
		Meta: metaOf(m), Class: managed.Class(ptr.Deref(m.Spec.Class, "")),
		Ignored: object.Truthy(m.Annotations[resourcesv1alpha1.Ignore]), KeepObjects: ptr.Deref(m.Spec.KeepObjects, false),
		Status: managed.Status{
			ObservedGeneration: m.Status.ObservedGeneration, Checksum: ptr.Deref(m.Status.SecretsDataChecksum, ""), Conditions: convert(m.Status.Conditions, domainCondition),
			Inventory: convert(m.Status.Resources, func(r resourcesv1alpha1.ObjectReference) managed.ID {
				gvk := r.GroupVersionKind()
				return managed.ID{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Key: object.Key{Namespace: r.Namespace, Name: r.Name}}
			}),
		},
	}
}

func apiManagedStatus(status managed.Status) resourcesv1alpha1.ManagedResourceStatus {
	return resourcesv1alpha1.ManagedResourceStatus{
		ObservedGeneration: status.ObservedGeneration, SecretsDataChecksum: optional(status.Checksum), Conditions: apiConditions(status.Conditions...),
		Resources: convert(status.Inventory, func(id managed.ID) resourcesv1alpha1.ObjectReference {
			return resourcesv1alpha1.ObjectReference{ObjectReference: corev1.ObjectReference{
				APIVersion: schema.GroupVersion{Group: id.Group, Version: id.Version}.String(), Kind: id.Kind, Namespace: id.Key.Namespace, Name: id.Key.Name,
			}}
		}),
	}
}
