package k8s

import (
	"context"
	"fmt"
	"maps"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/target"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

// AddManaged runs service.Managed.
func (c *Controllers) AddManaged(s Settings, resources *service.Managed) error {
	about := shootOrSeed(c.Sites, func(key seedKey) seedKey { return key })
	_, err := onSeeds(c, s, about, kit.Options[seedKey]{}, func(ctx context.Context, key seedKey) (time.Duration, error) {
		return resources.Reconcile(ctx, key.Seed, key.Key)
	}, c.managedWatches)
	return err
}

func (k seedKey) String() string { return fmt.Sprintf("%s on Seed %s", k.Key, k.Seed) }

func (c *Controllers) managedWatches(on site) []kit.Watch[seedKey] {
	type resource = *resourcesv1alpha1.ManagedResource
	ofShoot := func(ctx context.Context, s *gardenv1beta1.Shoot) ([]seedKey, error) {
		if s.Status.TechnicalID == "" {
			return nil, nil
		}
		found, err := listAs[resource](ctx, on.cache(), &resourcesv1alpha1.ManagedResourceList{}, client.InNamespace(s.Status.TechnicalID), client.UnsafeDisableDeepCopy)
		return on.keys(keysOf(found)...), err
	}
	watches := []kit.Watch[seedKey]{
		kit.Map(on.cache(), &resourcesv1alpha1.ManagedResource{}, func(_ context.Context, m resource) ([]seedKey, error) { return on.keys(keyOf(m)), nil },
			when(func(before, after resource) bool {
				return specChanged(before, after) || !maps.Equal(before.Annotations, after.Annotations)
			})),
		kit.Map(on.cache(), metadataOf(gvkOf(object.Secret)), func(ctx context.Context, secret *metav1.PartialObjectMetadata) ([]seedKey, error) {
			users, err := managedBySecret.keys(ctx, on.Cluster, secret.Namespace, secret.Name)
			return on.keys(users...), err
		}),
		kit.Map(c.Garden.cache(), &gardenv1beta1.Shoot{}, ofShoot, hostedOn(on), notCreated[*gardenv1beta1.Shoot](), when(func(before, after *gardenv1beta1.Shoot) bool {
			return after.DeletionTimestamp != nil && specChanged(before, after)
		})),
		kit.Map(on.cache(), &corev1.Namespace{}, func(context.Context, *corev1.Namespace) ([]seedKey, error) { return nil, nil }),
		kit.Func(func(ctx context.Context, enqueue func(seedKey)) {
			on.ports.ControlPlanes.Subscribe(ctx, func(key object.Key) {
				go func() { // The caches may still be filling, and the host must not wait.
					stored := &gardenv1beta1.Shoot{}
					_ = c.Garden.cache().Get(ctx, client.ObjectKey(key), stored) // A Shoot that is gone has no namespace.
					keys, _ := ofShoot(ctx, stored)                              // It fails only at shutdown.
					for _, key := range keys {
						enqueue(key)
					}
				}()
			})
		}),
	}
	// The health of everything else is polled.
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		watches = append(watches, kit.Map(on.cache(), metadataOf(appsv1.SchemeGroupVersion.WithKind(kind)), func(_ context.Context, o *metav1.PartialObjectMetadata) ([]seedKey, error) {
			if owner := target.Owner(o); owner.Name != "" {
				return on.keys(owner), nil
			}
			return nil, nil
		}, notCreated[*metav1.PartialObjectMetadata]()))
	}
	return watches
}
