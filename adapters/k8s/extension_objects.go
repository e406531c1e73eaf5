package k8s

import (
	"context"
	"slices"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/ports"
)

type extensionObjects struct{ *Cluster }

// Usage is NotYetKnown while a kind's cache is still filling, or waits for its CRD.
func (s extensionObjects) Usage(ctx context.Context, resource extension.Resource, fresh ports.Freshness) (extension.Usage, error) {
	if !slices.Contains(extension.Kinds(), resource.Kind) {
		return extension.NotYetKnown, nil
	}
	if fresh == ports.Live || resource.Kind == extension.DNSProvider {
		crd := blankCRD()
		if err := s.get(ctx, fresh, client.ObjectKey{Name: crdName(resource.Kind)}, crd); err != nil {
			return extension.NotYetKnown, err
		} else if crd.UID == "" {
			return extension.Unused, nil
		}
	}
	byType := s.extensionsByType(resource.Kind)
	if fresh == ports.Cached {
		informer, err := s.cache().GetInformer(ctx, byType.blank, cache.BlockUntilSynced(false))
		if err != nil || !informer.HasSynced() {
			return extension.NotYetKnown, ignoreUnserved(err)
		}
	}
	switch found, err := byType.holds(ctx, s.Cluster, fresh, resource.Type); {
	case err != nil:
		return extension.NotYetKnown, ignoreUnserved(err)
	case found:
		return extension.InUse, nil
	default:
		return extension.Unused, nil
	}
}

func (s extensionObjects) Heartbeat(ctx context.Context, namespace string) (time.Time, error) {
	return s.renewalOfLease(ctx, client.ObjectKey{Namespace: namespace, Name: "gardener-extension-heartbeat"})
}

func ignoreUnserved(err error) error {
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func extensionGVK(kind extension.Kind) schema.GroupVersionKind {
	if kind == extension.DNSProvider {
		return schema.GroupVersionKind{Group: "dns.gardener.cloud", Version: "v1alpha1", Kind: string(kind)}
	}
	return extensionsv1alpha1.SchemeGroupVersion.WithKind(string(kind))
}

func crdName(kind extension.Kind) string {
	resource, _ := meta.UnsafeGuessKindToResource(extensionGVK(kind))
	return resource.GroupResource().String()
}

func blankCRD() *metav1.PartialObjectMetadata {
	return metadataOf(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
}

// blankExtension is for any of extension.Kinds but DNSProvider, whose types we do not link.
func (c *Cluster) blankExtension(kind extension.Kind) extensionsv1alpha1.Object {
	blank, err := c.cluster.GetScheme().New(extensionGVK(kind))
	utilruntime.Must(err)
	return blank.(extensionsv1alpha1.Object)
}

func (c *Cluster) blankExtensions(kind extension.Kind) client.ObjectList {
	return blankList(c.cluster.GetScheme(), extensionGVK(kind))
}

// extensionsByType indexes the objects of one of extension.Kinds that count on a Seed.
func (c *Cluster) extensionsByType(kind extension.Kind) index[client.Object] {
	byType := index[client.Object]{name: string(kind) + "-by-type", values: typeInUse}
	if kind != extension.DNSProvider {
		byType.blank, byType.list = c.blankExtension(kind), c.blankExtensions(kind)
		return byType
	}
	blank, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	blank.SetGroupVersionKind(extensionGVK(kind))
	list.SetGroupVersionKind(metadataListOf(extensionGVK(kind)).GroupVersionKind())
	byType.blank, byType.list = blank, list
	return byType
}

func typeInUse(o client.Object) []string {
	if provider, ok := o.(*unstructured.Unstructured); ok {
		providerType, _, _ := unstructured.NestedString(provider.Object, "spec", "type") // Without one, it needs no extension.
		return []string{providerType}
	}
	spec := o.(extensionsv1alpha1.Object).GetExtensionSpec()
	if !extension.CountsOnSeed(string(ptr.Deref(spec.GetExtensionClass(), ""))) {
		return nil
	}
	return []string{spec.GetExtensionType()}
}
