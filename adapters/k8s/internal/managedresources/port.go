// Package managedresources is the Kubernetes side of the ManagedResources in a Seed's cluster. Package target applies
// the objects that they hold.
package managedresources

import (
	"context"
	"fmt"
	"maps"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/target"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// New returns the ManagedResources port of a Seed's cluster.
func New(c *kube.Cluster) ports.ManagedResources { return port{c} }

type port struct{ cluster *kube.Cluster }

func (p port) Seed() ports.Target { return target.ForSeed(p.cluster.Live) }

func (p port) In(ctx context.Context, id shoot.TechnicalID) ([]managed.Resource, error) {
	if id == "" { // The Shoot has no namespace yet.
		return nil, nil
	}
	blank := &resourcesv1alpha1.ManagedResourceList{}
	found, err := kube.List[*resourcesv1alpha1.ManagedResource](ctx, p.cluster.Cached, blank, client.InNamespace(id))
	kube.SortByKey(found)
	return convert.Each(found, FromAPI), err
}

func (p port) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (managed.Facts, error) {
	stored := &resourcesv1alpha1.ManagedResource{}
	if err := p.cluster.Get(ctx, fresh, client.ObjectKey(key), stored); err != nil || stored.UID == "" {
		return managed.Facts{}, err
	}
	facts := managed.Facts{Resource: FromAPI(stored)}
	var err error
	if facts.Shoot, err = p.shootOf(ctx, key.Namespace, fresh); err != nil || facts.Resource.Terminating {
		return facts, err
	}
	err = p.readManifests(ctx, stored, &facts)
	return facts, err
}

// shootOf returns the zero key for a namespace that is no Shoot's.
func (p port) shootOf(ctx context.Context, name string, fresh ports.Freshness) (object.Key, error) {
	namespace := &corev1.Namespace{}
	if err := p.cluster.Get(ctx, fresh, client.ObjectKey{Name: name}, namespace); err != nil {
		return object.Key{}, err
	}
	if owners, err := seeds.ShootOfNamespace(ctx, namespace); err == nil && len(owners) > 0 {
		return owners[0], nil
	}
	return object.Key{}, nil
}

// readManifests gives no manifest if any is unreadable: the objects of the missing ones would otherwise be pruned.
func (p port) readManifests(
	ctx context.Context, stored *resourcesv1alpha1.ManagedResource, facts *managed.Facts,
) error {
	var all []managed.Manifest
	for _, ref := range stored.Spec.SecretRefs {
		secret := &corev1.Secret{}
		err := p.cluster.Live.Get(ctx, client.ObjectKey{Namespace: stored.Namespace, Name: ref.Name}, secret)
		if apierrors.IsNotFound(err) {
			facts.Unreadable = err
			return nil
		}
		if err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
			manifests, err := target.Decode(key, secret.Data[key], stored.Spec.InjectLabels)
			if err != nil {
				facts.Unreadable = fmt.Errorf("key %s of Secret %s: %w", key, ref.Name, err)
				return nil
			}
			all = append(all, manifests...)
		}
	}
	if facts.Unreadable = target.MountTokens(all); facts.Unreadable != nil {
		return nil //nolint:nilerr // It is in the facts.
	}
	facts.Manifests = all
	facts.Checksum = digest.Of(all)
	return nil
}

// Apply sends merge patches, because a custom resource takes no strategic ones.
func (p port) Apply(ctx context.Context, change managed.Change) error {
	switch c := change.(type) {
	case managed.Protect:
		return p.patchFinalizer(ctx, c.Resource, controllerutil.AddFinalizer)
	case managed.Release:
		return p.patchFinalizer(ctx, c.Resource, controllerutil.RemoveFinalizer)
	case managed.SetStatus:
		stored, err := p.asSeen(ctx, c.Resource)
		if err != nil {
			return err
		}
		patch := kube.LockedPatch(stored.DeepCopy())
		stored.Status = apiStatus(c.Status)
		return kube.AsConflict(p.cluster.Cached.Status().Patch(ctx, stored, patch))
	}
	return fmt.Errorf("unknown change %T", change)
}

func (p port) patchFinalizer(ctx context.Context, of managed.Resource, edit func(client.Object, string) bool) error {
	stored, err := p.asSeen(ctx, of)
	if err != nil {
		return err
	}
	patch := kube.LockedPatch(stored.DeepCopy())
	edit(stored, convert.Finalizer(stored))
	return kube.AsConflict(p.cluster.Cached.Patch(ctx, stored, patch))
}

// asSeen returns the API's form of a ManagedResource, or ports.ErrConflict if it has changed since a rule saw it.
func (p port) asSeen(ctx context.Context, seen managed.Resource) (*resourcesv1alpha1.ManagedResource, error) {
	stored := &resourcesv1alpha1.ManagedResource{}
	if err := p.cluster.Cached.Get(ctx, client.ObjectKey(seen.Key), stored); err != nil {
		return nil, kube.AsConflict(err)
	}
	if object.Revision(stored.ResourceVersion) != seen.Revision {
		return nil, fmt.Errorf("%w: ManagedResource %s has changed", ports.ErrConflict, seen.Key)
	}
	return stored, nil
}
