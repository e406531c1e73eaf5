package k8s

import (
	"context"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/ports"
)

// NewExtensionObjects returns the ExtensionObjects port of a Seed.
func NewExtensionObjects(cluster *Cluster) ports.ExtensionObjects { return extensionObjects{cluster} }

type extensionObjects struct{ *Cluster }

// Usage is NotYetKnown for a kind that the Seed does not serve, or whose cache is still filling.
func (s extensionObjects) Usage(ctx context.Context, resource extension.Resource, fresh ports.Freshness) (extension.Usage, error) {
	if !slices.Contains(extension.Kinds(), resource.Kind) {
		return extension.NotYetKnown, nil
	}
	byType := extensionsByType(s.cluster.GetScheme(), resource.Kind)
	if fresh == ports.Cached {
		informer, err := s.cache().GetInformer(ctx, byType.blank, cache.BlockUntilSynced(false))
		if err != nil || !informer.HasSynced() {
			return extension.NotYetKnown, ignoreUnserved(err)
		}
	}
	switch found, err := byType.find(ctx, s.Cluster, fresh, "", resource.Type); {
	case err != nil:
		return extension.NotYetKnown, ignoreUnserved(err)
	case len(found) > 0:
		return extension.InUse, nil
	default:
		return extension.Unused, nil
	}
}

func ignoreUnserved(err error) error {
	if meta.IsNoMatchError(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// extensionsByType indexes the objects of one of extension.Kinds that count on a Seed.
func extensionsByType(scheme *runtime.Scheme, kind extension.Kind) index[extensionsv1alpha1.Object] {
	blank, err := scheme.New(extensionsv1alpha1.SchemeGroupVersion.WithKind(string(kind)))
	utilruntime.Must(err)
	list, err := scheme.New(extensionsv1alpha1.SchemeGroupVersion.WithKind(string(kind) + "List"))
	utilruntime.Must(err)
	return index[extensionsv1alpha1.Object]{
		name: string(kind) + "-by-type", blank: blank.(extensionsv1alpha1.Object), list: list.(client.ObjectList), values: typeInUse,
	}
}

func typeInUse(o extensionsv1alpha1.Object) []string {
	spec := o.GetExtensionSpec()
	if !extension.CountsOnSeed(string(ptr.Deref(spec.GetExtensionClass(), ""))) {
		return nil
	}
	return []string{spec.GetExtensionType()}
}
