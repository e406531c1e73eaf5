package apiserver

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

// memoryEtcd stands in for etcd. It keeps objects encoded, so that each read decodes and defaults them anew.
type memoryEtcd struct {
	mu       sync.Mutex
	values   map[string][]byte
	revision uint64
}

// snapshot returns a function that undoes all later writes.
func (e *memoryEtcd) snapshot() (restore func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	saved := maps.Clone(e.values)
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.values = saved
	}
}

func (e *memoryEtcd) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	return generic.RESTOptions{
		StorageConfig:  &storagebackend.ConfigForResource{GroupResource: resource},
		ResourcePrefix: resource.String(),
		Decorator:      e.newStorage,
	}, nil
}

func (e *memoryEtcd) newStorage(
	config *storagebackend.ConfigForResource,
	_ string,
	_ func(runtime.Object) (string, error),
	newObject, _ func() runtime.Object,
	_ storage.AttrFunc,
	_ storage.IndexerFuncs,
	_ *cache.Indexers,
) (storage.Interface, factory.DestroyFunc, error) {
	return memoryStorage{etcd: e, codec: config.Codec, newObject: newObject}, func() {}, nil
}

// memoryStorage stores one kind. It has only the methods that a request needs, and takes one writer at a time.
type memoryStorage struct {
	storage.Interface
	etcd      *memoryEtcd
	codec     runtime.Codec
	newObject func() runtime.Object
}

func (memoryStorage) Versioner() storage.Versioner { return storage.APIObjectVersioner{} }

func (s memoryStorage) Get(_ context.Context, key string, _ storage.GetOptions, into runtime.Object) error {
	s.etcd.mu.Lock()
	defer s.etcd.mu.Unlock()
	encoded, found := s.etcd.values[key]
	if !found {
		return storage.NewKeyNotFoundError(key, 0)
	}
	return runtime.DecodeInto(s.codec, encoded, into)
}

func (s memoryStorage) GetList(_ context.Context, prefix string, o storage.ListOptions, into runtime.Object) error {
	s.etcd.mu.Lock()
	defer s.etcd.mu.Unlock()
	var items []runtime.Object
	for _, key := range slices.Sorted(maps.Keys(s.etcd.values)) {
		if !strings.HasPrefix(key, prefix+"/") {
			continue
		}
		item, err := runtime.Decode(s.codec, s.etcd.values[key])
		if err != nil {
			return err
		}
		matches, err := o.Predicate.Matches(item)
		if err != nil {
			return err
		}
		if matches {
			items = append(items, item)
		}
	}
	return meta.SetList(into, items)
}

func (s memoryStorage) Create(ctx context.Context, key string, o, into runtime.Object, _ uint64) error {
	if s.Get(ctx, key, storage.GetOptions{}, s.newObject()) == nil {
		return storage.NewKeyExistsError(key, 0)
	}
	return s.put(key, o, into)
}

func (s memoryStorage) GuaranteedUpdate(
	ctx context.Context,
	key string,
	into runtime.Object,
	_ bool,
	_ *storage.Preconditions,
	update storage.UpdateFunc,
	_ runtime.Object,
) error {
	stored := s.newObject()
	if err := s.Get(ctx, key, storage.GetOptions{}, stored); err != nil {
		return err
	}
	updated, _, err := update(stored, storage.ResponseMeta{})
	if err != nil {
		return err
	}
	return s.put(key, updated, into)
}

func (s memoryStorage) Delete(
	ctx context.Context,
	key string,
	into runtime.Object,
	_ *storage.Preconditions,
	validate storage.ValidateObjectFunc,
	_ runtime.Object,
	_ storage.DeleteOptions,
) error {
	if err := s.Get(ctx, key, storage.GetOptions{}, into); err != nil {
		return err
	}
	if err := validate(ctx, into); err != nil {
		return err
	}
	s.etcd.mu.Lock()
	defer s.etcd.mu.Unlock()
	delete(s.etcd.values, key)
	return nil
}

func (s memoryStorage) put(key string, o, into runtime.Object) error {
	s.etcd.mu.Lock()
	defer s.etcd.mu.Unlock()
	s.etcd.revision++
	if err := s.Versioner().UpdateObject(o, s.etcd.revision); err != nil {
		return err
	}
	encoded, err := runtime.Encode(s.codec, o)
	if err != nil {
		return err
	}
	s.etcd.values[key] = encoded
	return runtime.DecodeInto(s.codec, encoded, into)
}

// memoryKube stands in for kube-apiserver. Beside the objects that a test puts in, every namespace has the Secret
// "cloud", and the Secret "deleted", which waits for a finalizer.
type memoryKube struct {
	secrets    map[types.NamespacedName]*corev1.Secret
	configMaps map[types.NamespacedName]*corev1.ConfigMap
}

func (k memoryKube) Secrets(namespace string) corev1client.SecretInterface {
	return memorySecrets{kube: k, namespace: namespace}
}

func (k memoryKube) ConfigMaps(namespace string) corev1client.ConfigMapInterface {
	return memoryConfigMaps{kube: k, namespace: namespace}
}

type memorySecrets struct {
	corev1client.SecretInterface
	kube      memoryKube
	namespace string
}

func (s memorySecrets) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Secret, error) {
	if stored, found := s.kube.secrets[types.NamespacedName{Namespace: s.namespace, Name: name}]; found {
		return stored, nil
	}
	switch name {
	case "cloud":
		return &corev1.Secret{}, nil
	case "deleted":
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}, nil
	}
	return &corev1.Secret{}, apierrors.NewNotFound(corev1.Resource("secrets"), name)
}

type memoryConfigMaps struct {
	corev1client.ConfigMapInterface
	kube      memoryKube
	namespace string
}

func (c memoryConfigMaps) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ConfigMap, error) {
	if stored, found := c.kube.configMaps[types.NamespacedName{Namespace: c.namespace, Name: name}]; found {
		return stored, nil
	}
	return &corev1.ConfigMap{}, apierrors.NewNotFound(corev1.Resource("configmaps"), name)
}

// authorizeByGroup stands in for RBAC. A user's groups are their rights, such
// as "get secrets" or "update shoots/binding", and "*" is every right.
func authorizeByGroup(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	right := strings.TrimSuffix(a.GetVerb()+" "+a.GetResource()+"/"+a.GetSubresource(), "/")
	if rights := a.GetUser().GetGroups(); slices.Contains(rights, right) || slices.Contains(rights, "*") {
		return authorizer.DecisionAllow, "", nil
	}
	return authorizer.DecisionNoOpinion, "", nil
}
