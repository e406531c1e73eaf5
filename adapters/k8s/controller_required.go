package k8s

import (
	"context"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

// AddRequired runs service.Required for Seeds that live in the given cluster.
func (c *Controllers) AddRequired(s Settings, service Reconciler, seedCluster *Cluster) error {
	garden := c.Garden
	synced := make(chan string)
	required, err := c.add(s, options{}, service.Reconcile,
		kit.Self[object.Key](garden.cache(), &gardenv1beta1.ControllerInstallation{}),
		kit.Map(garden.cache(), &gardenv1beta1.ControllerRegistration{}, func(ctx context.Context, r *gardenv1beta1.ControllerRegistration) ([]object.Key, error) {
			return installationsByRegistration.keys(ctx, garden, "", r.Name)
		}),
		kit.Channel[object.Key](synced),
	)
	if err != nil {
		return err
	}
	kinds := &extensionKinds{garden: garden, seed: seedCluster, required: required, synced: synced, watched: map[extension.Kind]bool{}}
	crds := metadataOf(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return c.addPlain(Settings{Name: s.Name + "-kinds", Workers: 1, SyncTimeout: s.SyncTimeout}, kinds.follow,
		kit.Map(seedCluster.cache(), crds, kindOfCRD))
}

// extensionKinds gives the Required controller a watch on each extension kind
// as soon as the Seed serves it. It has one worker, so it needs no lock.
type extensionKinds struct {
	garden, seed *Cluster
	required     *controller
	synced       chan<- string
	watched      map[extension.Kind]bool
}

func kindOfCRD(_ context.Context, crd *metav1.PartialObjectMetadata) ([]object.Key, error) {
	plural, group, _ := strings.Cut(crd.Name, ".")
	for _, kind := range extension.Kinds() {
		resource, _ := meta.UnsafeGuessKindToResource(extensionsv1alpha1.SchemeGroupVersion.WithKind(string(kind)))
		if resource.Group == group && resource.Resource == plural {
			return []object.Key{{Name: string(kind)}}, nil
		}
	}
	return nil, nil
}

func (k *extensionKinds) follow(ctx context.Context, key object.Key) (time.Duration, error) {
	kind := extension.Kind(key.Name)
	if !k.watched[kind] {
		if _, err := k.required.Watch(ctx, k.objectsOf(kind)); err != nil {
			return 0, err
		}
		k.watched[kind] = true
	}
	// A kind without objects sends no event, yet its usage has just become known.
	waiting, err := k.installationsFor(ctx, string(kind))
	for _, installation := range waiting {
		select {
		case k.synced <- installation.Name:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return 0, err
}

func (k *extensionKinds) objectsOf(kind extension.Kind) watch {
	blank := extensionsByType(k.seed.cluster.GetScheme(), kind).blank
	retyped := func(before, after extensionsv1alpha1.Object) bool {
		return !slices.Equal(typeInUse(before), typeInUse(after))
	}
	return kit.Map(k.seed.cache(), blank, func(ctx context.Context, o extensionsv1alpha1.Object) ([]object.Key, error) {
		return k.installationsFor(ctx, extension.Resource{Kind: kind, Type: o.GetExtensionSpec().GetExtensionType()}.String())
	}, when(retyped))
}

// installationsFor takes a value of registrationsByResource.
func (k *extensionKinds) installationsFor(ctx context.Context, resource string) ([]object.Key, error) {
	registrations, err := registrationsByResource.keys(ctx, k.garden, "", resource)
	if err != nil {
		return nil, err
	}
	var keys []object.Key
	for _, registration := range registrations {
		found, err := installationsByRegistration.keys(ctx, k.garden, "", registration.Name)
		if err != nil {
			return keys, err
		}
		keys = append(keys, found...)
	}
	return keys, nil
}
