// Package extensions knows the kinds of extension objects in a Seed's cluster, and finds out which types are in use.
// Package shootobjects writes a Shoot's extension objects.
package extensions

import (
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/extension"
)

func gvkOf(kind extension.Kind) schema.GroupVersionKind {
	if kind == extension.DNSProvider {
		return schema.GroupVersionKind{Group: "dns.gardener.cloud", Version: "v1alpha1", Kind: string(kind)}
	}
	return extensionsv1alpha1.SchemeGroupVersion.WithKind(string(kind))
}

// CRDName returns the name of the CustomResourceDefinition of a kind.
func CRDName(kind extension.Kind) string {
	plural, _ := meta.UnsafeGuessKindToResource(gvkOf(kind))
	return plural.GroupResource().String()
}

// BlankCRD returns an empty CustomResourceDefinition in the form in which it is cached.
func BlankCRD() *metav1.PartialObjectMetadata {
	return kube.MetadataOf(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
}

// BlankCluster returns an empty Cluster object. Those are large, and so are cached as metadata.
func BlankCluster() *metav1.PartialObjectMetadata {
	return kube.MetadataOf(extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.ClusterResource))
}

// Blank returns an empty object of any of extension.Kinds but DNSProvider, whose Go types Espalier does not link.
func Blank(c *kube.Cluster, kind extension.Kind) extensionsv1alpha1.Object {
	blank, err := c.Runtime.GetScheme().New(gvkOf(kind))
	utilruntime.Must(err)
	return blank.(extensionsv1alpha1.Object)
}

// BlankList returns an empty list of Blank's kind.
func BlankList(c *kube.Cluster, kind extension.Kind) client.ObjectList {
	return kube.BlankList(c.Runtime.GetScheme(), gvkOf(kind))
}

// ByType finds the objects of one of extension.Kinds by TypeInUse.
func ByType(c *kube.Cluster, kind extension.Kind) kube.Index[client.Object] {
	byType := kube.Index[client.Object]{Name: string(kind) + "-by-type", Values: TypeInUse}
	if kind != extension.DNSProvider {
		byType.Blank, byType.List = Blank(c, kind), BlankList(c, kind)
		return byType
	}
	byType.Blank, byType.List = &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	byType.Blank.GetObjectKind().SetGroupVersionKind(gvkOf(kind))
	byType.List.GetObjectKind().SetGroupVersionKind(kube.ListKind(gvkOf(kind)))
	return byType
}

// TypeInUse returns an extension object's type, or none if the object's class needs no extension on the Seed.
func TypeInUse(o client.Object) []string {
	if provider, ok := o.(*unstructured.Unstructured); ok {
		// Without a type, it needs no extension.
		providerType, _, _ := unstructured.NestedString(provider.Object, "spec", "type")
		return []string{providerType}
	}
	spec := o.(extensionsv1alpha1.Object).GetExtensionSpec()
	if !extension.CountsOnSeed(string(ptr.Deref(spec.GetExtensionClass(), ""))) {
		return nil
	}
	return []string{spec.GetExtensionType()}
}
