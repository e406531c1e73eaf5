package managedresources

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/target"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

var _ ports.Garbage = port{}

// An object refers to another of its namespace by an annotation that begins with the prefix, and holds the name.
var referencePrefixes = map[object.Kind]string{
	object.Secret:    "reference.resources.gardener.cloud/secret-",
	object.ConfigMap: "reference.resources.gardener.cloud/configmap-",
}

// referrers are the kinds on which extensions put such annotations, besides ManagedResources.
var referrers = []schema.GroupVersionKind{
	{Group: "apps", Version: "v1", Kind: "Deployment"},
	{Group: "apps", Version: "v1", Kind: "StatefulSet"},
	{Group: "apps", Version: "v1", Kind: "DaemonSet"},
	{Group: "batch", Version: "v1", Kind: "Job"},
	{Group: "batch", Version: "v1", Kind: "CronJob"},
	{Group: "monitoring.coreos.com", Version: "v1", Kind: "Prometheus"},
	{Version: "v1", Kind: "Pod"},
}

func (p port) Collectables(ctx context.Context) (all []managed.Collectable, err error) {
	for _, kind := range []object.Kind{object.Secret, object.ConfigMap} {
		labelled := client.MatchingLabels{target.CollectableLabel: "true"}
		found, err := kube.List[client.Object](ctx, p.cluster.Live, kube.MetadataList(kind), labelled)
		if err != nil {
			return nil, err
		}
		for _, o := range found {
			all = append(all, managed.Collectable{Kind: kind, Meta: convert.Meta(o)})
		}
	}
	return all, nil
}

func (p port) References(ctx context.Context) (map[object.Ref]bool, error) {
	found := references{}
	for _, kind := range referrers {
		objects, err := kube.List[client.Object](ctx, p.cluster.Live, kube.MetadataListOf(kind))
		if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("finding the Secrets and ConfigMaps that are in use: %w", err)
		}
		for _, o := range objects {
			found.addAnnotated(o)
		}
	}
	blank := &resourcesv1alpha1.ManagedResourceList{}
	resources, err := kube.List[*resourcesv1alpha1.ManagedResource](ctx, p.cluster.Live, blank)
	for _, m := range resources {
		found.addAnnotated(m)
		for _, secret := range m.Spec.SecretRefs {
			found.add(object.Secret, m.Namespace, secret.Name)
		}
		for _, held := range m.Status.Resources {
			found.add(object.Kind(held.Kind), cmp.Or(held.Namespace, metav1.NamespaceDefault), held.Name)
		}
	}
	return found, err
}

type references map[object.Ref]bool

func (r references) add(kind object.Kind, namespace, name string) {
	r[object.Ref{Kind: kind, Key: object.Key{Namespace: namespace, Name: name}}] = true
}

func (r references) addAnnotated(o client.Object) {
	for key, name := range o.GetAnnotations() {
		for kind, prefix := range referencePrefixes {
			if strings.HasPrefix(key, prefix) {
				r.add(kind, o.GetNamespace(), name)
			}
		}
	}
}

func (p port) Collect(ctx context.Context, c managed.Collectable) error {
	return client.IgnoreNotFound(kube.DeleteAsSeen(ctx, p.cluster.Live, kube.Metadata(c.Kind), c.Meta))
}
