package k8s

import (
	"context"
	"fmt"
	"maps"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// digestAnnotation sums up what an object was last made from.
const digestAnnotation = "espalier.dev/digest"

// Clusters are large, and so are cached as metadata.
func blankCluster() *metav1.PartialObjectMetadata {
	return metadataOf(extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.ClusterResource))
}

// RefreshCluster keeps the copy of a Seed or CloudProfile that is gone, so that the Shoot can still be deleted.
func (s shootObjects) RefreshCluster(ctx context.Context, of shoot.Shoot) error {
	stored, err := s.shoot(ctx, of)
	if err != nil {
		return err
	}
	profile, err := s.garden.cloudProfile(ctx, stored)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	host, known := &gardenv1beta1.Seed{}, blankCluster()
	if err := s.garden.get(ctx, ports.Cached, client.ObjectKey{Name: string(of.Seed)}, host); err != nil {
		return err
	}
	// All other steps of a deletion wait for this one. In a cluster that has just taken the
	// Seed's place, they would find nothing to delete, and succeed.
	if of.Terminating {
		if err := s.seed.checkIsClusterOf(ctx, seedOf(host)); err != nil {
			return fmt.Errorf("checking Seed %q: %w", of.Seed, err)
		}
	}
	key := client.ObjectKey{Name: string(of.Status.TechnicalID)}
	sum := digest.Of(essenceOf(stored), host.UID, host.Generation, host.Labels, host.Annotations, profile.ResourceVersion)
	if err := s.seed.get(ctx, ports.Cached, key, known); err != nil || known.Annotations[digestAnnotation] == sum {
		return err
	}
	err = upsert(ctx, s.seed.live, &extensionsv1alpha1.Cluster{ObjectMeta: named(object.Key(key))}, func(c *extensionsv1alpha1.Cluster) {
		if c.Annotations[digestAnnotation] == sum {
			return
		}
		addAnnotations(c, map[string]string{digestAnnotation: sum})
		c.Spec.Shoot = embed(stored, "Shoot")
		if host.UID != "" {
			c.Spec.Seed = new(embed(host, "Seed"))
		}
		if profile.UID != "" || c.UID == "" {
			c.Spec.CloudProfile = embed(profile, "CloudProfile")
		}
	})
	switch {
	case !isTooLarge(err):
		return err
	case of.Terminating:
		return s.describeDeletion(ctx, stored, key, sum)
	}
	return fmt.Errorf("the Shoot, its Seed and its CloudProfile are too large for one Cluster object: %w", err)
}

// essenceOf leaves out what changes from pass to pass, and that no extension acts on.
func essenceOf(s *gardenv1beta1.Shoot) gardenv1beta1.Shoot {
	essence := *s
	essence.TypeMeta, essence.ResourceVersion, essence.Labels, essence.Annotations = metav1.TypeMeta{}, "", maps.Clone(s.Labels), maps.Clone(s.Annotations)
	delete(essence.Labels, constants.ShootStatus)
	delete(essence.Annotations, constants.ShootTasks)
	essence.Status.Conditions, essence.Status.Constraints, essence.Status.LastErrors = nil, nil, nil
	if op := s.Status.LastOperation; op != nil {
		essence.Status.LastOperation = &gardenv1beta1.LastOperation{Type: op.Type, State: op.State}
	}
	return essence
}

func embed(o client.Object, kind string) runtime.RawExtension {
	o.GetObjectKind().SetGroupVersionKind(gardenv1beta1.SchemeGroupVersion.WithKind(kind))
	o.SetManagedFields(nil)
	return runtime.RawExtension{Object: o}
}

func (s shootObjects) RemoveCluster(ctx context.Context, id shoot.TechnicalID) error {
	return client.IgnoreNotFound(s.seed.live.Delete(ctx, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: string(id)}}))
}
