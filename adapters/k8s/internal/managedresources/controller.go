package managedresources

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/adapters/k8s/internal/target"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
)

type watch = kit.Watch[controller.SeedKey]

var bySecret = kube.Index[*resourcesv1alpha1.ManagedResource]{
	Name:  "managed-by-secret",
	Blank: &resourcesv1alpha1.ManagedResource{},
	List:  &resourcesv1alpha1.ManagedResourceList{},
	Values: func(m *resourcesv1alpha1.ManagedResource) []string {
		return convert.Each(m.Spec.SecretRefs, func(ref corev1.LocalObjectReference) string { return ref.Name })
	},
}

// Add adds the controller "managedresource", and its companions for tokens and garbage.
func Add(g *controller.Group, s controller.Settings, resources *service.Managed) error {
	type pass = func(context.Context, seed.Name, object.Key) (time.Duration, error)
	add := func(s controller.Settings, over pass, watches func(controller.Site) []watch) error {
		spec := controller.Spec[controller.SeedKey]{
			Settings: s,
			Subjects: seeds.ShootOrSeed(g.Sites, func(key controller.SeedKey) controller.SeedKey { return key }),
			Pass: func(ctx context.Context, key controller.SeedKey) (time.Duration, error) {
				return over(ctx, key.Seed, key.Key)
			},
		}
		_, err := controller.AddOnSeeds(g, spec, watches)
		return err
	}
	collect := func(ctx context.Context, on seed.Name, _ object.Key) (time.Duration, error) {
		return resources.CollectGarbage(ctx, on)
	}
	return errors.Join(
		add(s, resources.Reconcile, func(site controller.Site) []watch {
			ofShoots := watchShoots(g.Garden, site, &resourcesv1alpha1.ManagedResourceList{})
			return slices.Concat(watchContents(site), ofShoots, watchWorkloads(site))
		}),
		add(s.Companion("-tokens", 5), resources.RequestToken, func(site controller.Site) []watch {
			ofShoots := watchShoots(g.Garden, site, kube.MetadataList(object.Secret), tokenRequestLabels)
			return append(ofShoots, watchTokenRequests(site))
		}),
		add(s.Companion("-garbage", 1), collect, func(site controller.Site) []watch {
			return []watch{controller.QueueAtStart(controller.SeedKey{Seed: site.Name})}
		}),
	)
}

func watchTokenRequests(site controller.Site) watch {
	itself := func(_ context.Context, secret *metav1.PartialObjectMetadata) ([]controller.SeedKey, error) {
		if !asksForToken(secret) {
			return nil, nil
		}
		return site.Keys(convert.Key(secret)), nil
	}
	return kit.Map(site.Cluster.Cache(), kube.Metadata(object.Secret), itself)
}

// watchContents queues a ManagedResource when it or one of its Secrets changes.
func watchContents(site controller.Site) []watch {
	itself := func(_ context.Context, m *resourcesv1alpha1.ManagedResource) ([]controller.SeedKey, error) {
		return site.Keys(convert.Key(m)), nil
	}
	edited := func(before, after *resourcesv1alpha1.ManagedResource) bool {
		return filter.SpecChanged(before, after) || !maps.Equal(before.Annotations, after.Annotations)
	}
	usersOf := func(ctx context.Context, secret *metav1.PartialObjectMetadata) ([]controller.SeedKey, error) {
		users, err := bySecret.KeysIn(ctx, site.Cluster, secret.Namespace, secret.Name)
		return site.Keys(users...), err
	}
	return []watch{
		kit.Map(site.Cluster.Cache(), &resourcesv1alpha1.ManagedResource{}, itself, filter.Updates(edited)),
		kit.Map(site.Cluster.Cache(), kube.Metadata(object.Secret), usersOf),
		controller.AwaitCacheFor[controller.SeedKey](site.Cluster, &corev1.Namespace{}),
	}
}

// watchShoots queues the objects in a Shoot's namespace when it is deleted, and when its control plane changes.
func watchShoots(
	garden *kube.Cluster, site controller.Site, kind client.ObjectList, only ...client.ListOption,
) []watch {
	resourcesOf := func(ctx context.Context, s *gardenv1beta1.Shoot) ([]controller.SeedKey, error) {
		if s.Status.TechnicalID == "" {
			return nil, nil
		}
		options := append(slices.Clip(only), client.InNamespace(s.Status.TechnicalID))
		keys, err := kube.ListKeys(ctx, site.Cluster.Cache(), kind.DeepCopyObject().(client.ObjectList), options...)
		return site.Keys(keys...), err
	}
	beingDeleted := func(before, after *gardenv1beta1.Shoot) bool {
		return after.DeletionTimestamp != nil && filter.SpecChanged(before, after)
	}
	followControlPlanes := func(ctx context.Context, enqueue func(controller.SeedKey)) {
		queueResources := func(of object.Key) {
			stored := &gardenv1beta1.Shoot{}
			_ = garden.Cache().Get(ctx, client.ObjectKey(of), stored) // A Shoot that is gone has no namespace.
			keys, _ := resourcesOf(ctx, stored)                       // It fails only at shutdown.
			for _, key := range keys {
				enqueue(key)
			}
		}
		// The caches may still be filling, and the host of the control planes must not wait for them.
		site.Ports.ControlPlanes.Subscribe(ctx, func(of object.Key) { go queueResources(of) })
	}
	return []watch{
		kit.Map(garden.Cache(), &gardenv1beta1.Shoot{}, resourcesOf,
			shoots.HostedOn(site), filter.NoCreations[*gardenv1beta1.Shoot](), filter.Updates(beingDeleted)),
		kit.Func(followControlPlanes),
	}
}

// watchWorkloads queues the ManagedResource of a workload on the Seed that changes. Other objects' health is polled.
func watchWorkloads(site controller.Site) []watch {
	return convert.Each([]string{"Deployment", "StatefulSet", "DaemonSet"}, func(kind string) watch {
		blank := kube.MetadataOf(appsv1.SchemeGroupVersion.WithKind(kind))
		return kit.Map(site.Cluster.Cache(), blank, ownerOn(site), filter.NoCreations[*metav1.PartialObjectMetadata]())
	})
}

// ownerOn maps an object on the Seed to the ManagedResource that has applied it, if any.
func ownerOn(site controller.Site) func(context.Context, *metav1.PartialObjectMetadata) ([]controller.SeedKey, error) {
	return func(_ context.Context, o *metav1.PartialObjectMetadata) ([]controller.SeedKey, error) {
		owner := target.Owner(o)
		if owner.Name == "" {
			return nil, nil
		}
		return site.Keys(owner), nil
	}
}
