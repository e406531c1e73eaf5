// Package clusterobjects follows what a garden of the chart keeps in its cluster and not in its own etcd: the
// Projects' namespaces with their Secrets, and the like.
package clusterobjects

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

// resources are in the order in which they can be applied.
var resources = []schema.GroupVersionResource{
	corev1.SchemeGroupVersion.WithResource("namespaces"),
	corev1.SchemeGroupVersion.WithResource("secrets"),
	corev1.SchemeGroupVersion.WithResource("configmaps"),
	corev1.SchemeGroupVersion.WithResource("serviceaccounts"),
	rbacv1.SchemeGroupVersion.WithResource("roles"),
	rbacv1.SchemeGroupVersion.WithResource("rolebindings"),
	corev1.SchemeGroupVersion.WithResource("resourcequotas"),
}

type follower struct {
	encryption object.Key
	stores     []cache.Store

	mu sync.Mutex
	// list is the JSON that render has last made. A change empties it.
	list string
}

// Follow waits for its caches, and returns a function that gives the objects as a List in JSON. The List has the
// Projects' objects, the ConfigMap with the garden's identity, and the Secret with the garden's encryption key.
func Follow(ctx context.Context, cluster *rest.Config, encryption object.Key) (func() (string, error), error) {
	api, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	f := &follower{encryption: encryption}
	informers := dynamicinformer.NewDynamicSharedInformerFactory(api, 0)
	for _, resource := range resources {
		informer := informers.ForResource(resource).Informer()
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: f.noteChange, DeleteFunc: f.noteChange, UpdateFunc: func(_, o any) { f.noteChange(o) },
		})
		if err = errors.Join(err, informer.SetTransform(f.strip)); err != nil {
			return nil, err
		}
		f.stores = append(f.stores, informer.GetStore())
	}
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())
	return f.render, ctx.Err()
}

func (f *follower) noteChange(any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.list = ""
}

// strip leaves an object that is not the garden's with nothing but its name, and so without a kind.
func (f *follower) strip(item any) (any, error) {
	o, is := item.(*unstructured.Unstructured)
	if !is || f.belongsToGarden(o) {
		return item, nil
	}
	blank := &unstructured.Unstructured{}
	blank.SetNamespace(o.GetNamespace())
	blank.SetName(o.GetName())
	blank.SetResourceVersion(o.GetResourceVersion())
	return blank, nil
}

func isProjectNamespace(namespace string) bool {
	return namespace == project.GardenNamespace || strings.HasPrefix(namespace, project.GardenNamespace+"-")
}

func (f *follower) belongsToGarden(o *unstructured.Unstructured) bool {
	kind, key := object.Kind(o.GetKind()), object.Key{Namespace: o.GetNamespace(), Name: o.GetName()}
	secretType, _, _ := unstructured.NestedString(o.Object, "type")
	switch {
	case kind == object.Namespace:
		return isProjectNamespace(key.Name)
	case kind == object.Secret && key == f.encryption, kind == object.ConfigMap && key == object.Key(kube.IdentityKey):
		return true
	case secretType == string(corev1.SecretTypeServiceAccountToken), key.Name == "kube-root-ca.crt":
		return false
	}
	own := f.encryption.Namespace
	isOfRelease := o.GetAnnotations()["meta.helm.sh/release-namespace"] == own ||
		key.Namespace == own && strings.HasPrefix(secretType, "helm.sh/")
	return isProjectNamespace(key.Namespace) && !isOfRelease
}

func (f *follower) render() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.list != "" {
		return f.list, nil
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("List"))
	for _, store := range f.stores {
		byKey := map[string]unstructured.Unstructured{}
		for _, item := range store.List() {
			if o := item.(*unstructured.Unstructured); o.GetKind() != "" {
				portable := o.DeepCopy()
				kube.KeepPortable(portable)
				byKey[cache.MetaObjectToName(o).String()] = *portable
			}
		}
		for _, key := range slices.Sorted(maps.Keys(byKey)) {
			list.Items = append(list.Items, byKey[key])
		}
	}
	text, err := json.Marshal(list)
	f.list = string(text)
	return f.list, err
}
