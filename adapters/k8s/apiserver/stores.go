package apiserver

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	authenticationinstall "github.com/gardener/gardener/pkg/apis/authentication/install"
	"github.com/gardener/gardener/pkg/apis/core"
	coreinstall "github.com/gardener/gardener/pkg/apis/core/install"
	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/security"
	securityinstall "github.com/gardener/gardener/pkg/apis/security/install"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/storage/names"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// stores turns the list of kinds into REST storage.
type stores struct {
	scheme *runtime.Scheme
	codecs serializer.CodecFactory
	// byType is filled by build, before the first request. Its keys are pointers to the internal types.
	byType map[reflect.Type]storedKind
	// onlyReplica and host are as in Config.
	onlyReplica bool
	host        Host
	// cluster is the one that the server is aggregated into.
	cluster corev1client.CoreV1Interface
	// running ends when the server is told to stop.
	running context.Context
}

type storedKind struct {
	kind    kind
	store   *registry.Store
	written *written
}

// kindOf returns false for nil, and for an object that is not stored, such as a request for a kubeconfig.
func (s *stores) kindOf(o apiObject) (kind, bool) {
	found, stored := s.byType[reflect.TypeOf(o)]
	return found.kind, stored
}

func newStores() *stores {
	scheme := runtime.NewScheme()
	coreinstall.Install(scheme)
	securityinstall.Install(scheme)
	authenticationinstall.Install(scheme)
	// Clients that do not ask for a version get v1 where it exists, as from Gardener.
	utilruntime.Must(scheme.SetVersionPriority(gardenv1.SchemeGroupVersion, gardenv1beta1.SchemeGroupVersion))
	unversioned := schema.GroupVersion{Version: "v1"}
	metav1.AddToGroupVersion(scheme, unversioned)
	scheme.AddUnversionedTypes(unversioned,
		&metav1.Status{}, &metav1.APIVersions{}, &metav1.APIGroupList{}, &metav1.APIGroup{}, &metav1.APIResourceList{})
	return &stores{scheme: scheme, codecs: serializer.NewCodecFactory(scheme), byType: map[reflect.Type]storedKind{}}
}

func (s *stores) build(
	etcd generic.RESTOptionsGetter,
	auth authorizer.Authorizer,
) ([]*genericserver.APIGroupInfo, error) {
	groups := map[string]*genericserver.APIGroupInfo{}
	for _, name := range []string{core.GroupName, security.GroupName} {
		groups[name] = new(genericserver.NewDefaultAPIGroupInfo(name, s.scheme, metav1.ParameterCodec, s.codecs))
	}
	for _, k := range kinds() {
		store, err := s.newStore(k, etcd)
		if err != nil {
			return nil, fmt.Errorf("storing %s: %w", k.plural, err)
		}
		written := &written{Interface: store.Storage.Storage}
		store.Storage.Storage = written
		s.byType[reflect.PointerTo(k.goType)] = storedKind{kind: k, store: store, written: written}
		for _, version := range k.versions {
			served := groups[version.Group].VersionedResourcesStorageMap
			if served[version.Version] == nil {
				served[version.Version] = map[string]rest.Storage{}
			}
			maps.Copy(served[version.Version], s.routes(k, store, auth))
		}
	}
	return slices.Collect(maps.Values(groups)), nil
}

func (s *stores) routes(k kind, store *registry.Store, auth authorizer.Authorizer) map[string]rest.Storage {
	routes := map[string]rest.Storage{k.plural: resource{Store: store, shortNames: k.shortNames}}
	if k.hasStatus() {
		routes[k.plural+"/status"] = newSubresource(store, copyStatus, "spec")
	}
	if k.subresources != nil {
		for name, route := range k.subresources(s, store, auth) {
			routes[k.plural+"/"+name] = route
		}
	}
	return routes
}

func (s *stores) newStore(k kind, etcd generic.RESTOptionsGetter) (*registry.Store, error) {
	internal := schema.GroupVersion{Group: k.resource().Group, Version: runtime.APIVersionInternal}
	blankList, err := s.scheme.New(internal.WithKind(k.name() + "List"))
	if err != nil {
		return nil, err
	}
	for _, version := range k.versions {
		if err := s.scheme.AddFieldLabelConversionFunc(version.WithKind(k.name()), k.checkSelector); err != nil {
			return nil, err
		}
	}
	writes := strategy{ObjectTyper: s.scheme, NameGenerator: names.SimpleNameGenerator, kind: k}
	store := &registry.Store{
		NewFunc:                   func() runtime.Object { return k.blank() },
		NewListFunc:               blankList.DeepCopyObject,
		DefaultQualifiedResource:  k.resource(),
		SingularQualifiedResource: schema.GroupResource{Group: internal.Group, Resource: strings.ToLower(k.name())},
		CreateStrategy:            writes,
		UpdateStrategy:            writes,
		DeleteStrategy:            writes,
		ResetFieldsStrategy:       writes,
		TableConvertor:            k,
	}
	encoder := protobuf.NewSerializer(s.scheme, s.scheme)
	codec := s.codecs.CodecForVersions(encoder, s.codecs.UniversalDeserializer(), k.versions[0], internal)
	options := &generic.StoreOptions{RESTOptions: storedAs{etcd, codec}, AttrFunc: k.selectable}
	return store, store.CompleteWithOptions(options)
}

// storedAs gives one kind its own storage version.
type storedAs struct {
	generic.RESTOptionsGetter
	codec runtime.Codec
}

func (s storedAs) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := s.RESTOptionsGetter.GetRESTOptions(resource, example)
	if err == nil {
		options.StorageConfig.Codec = s.codec
	}
	return options, err
}

func (k kind) selectable(stored runtime.Object) (labels.Set, fields.Set, error) {
	o := stored.(apiObject)
	set := fields.Set{"metadata.name": o.GetName(), "metadata.namespace": o.GetNamespace()}
	for name, read := range k.fields {
		set[name] = read(o)
	}
	return o.GetLabels(), set, nil
}

func (k kind) checkSelector(name, value string) (string, string, error) {
	if k.fields[name] != nil {
		return name, value, nil
	}
	return runtime.DefaultMetaV1FieldSelectorConversion(name, value)
}

// resource is a kind's main route.
type resource struct {
	*registry.Store
	shortNames []string
}

func (r resource) ShortNames() []string { return r.shortNames }

// Create releases the locks that the object's review has taken only once the object is stored.
func (r resource) Create(
	ctx context.Context,
	o runtime.Object,
	check rest.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (runtime.Object, error) {
	ctx, end := beginWrite(ctx)
	defer end()
	return r.Store.Create(ctx, o, check, options)
}

// Update holds locks for as long as Create does.
func (r resource) Update(
	ctx context.Context,
	name string,
	update rest.UpdatedObjectInfo,
	checkCreate rest.ValidateObjectFunc,
	checkUpdate rest.ValidateObjectUpdateFunc,
	createIfAbsent bool,
	options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	ctx, end := beginWrite(ctx)
	defer end()
	return r.Store.Update(ctx, name, update, checkCreate, checkUpdate, createIfAbsent, options)
}

// subresource is a route that reads a whole object and writes one part of it.
type subresource struct {
	rest.Getter
	rest.TableConvertor
	rest.ResetFieldsStrategy
	store *registry.Store
}

func newSubresource(main *registry.Store, take func(to, from apiObject), ignored string) subresource {
	writes := subresourceStrategy{strategy: main.UpdateStrategy.(strategy), take: take, ignored: ignored}
	store := *main
	store.UpdateStrategy, store.ResetFieldsStrategy = writes, writes
	return subresource{Getter: &store, TableConvertor: &store, ResetFieldsStrategy: &store, store: &store}
}

func (s subresource) New() runtime.Object { return s.store.New() }

// Destroy leaves the shared storage to the main route.
func (subresource) Destroy() {}

func (s subresource) Update(
	ctx context.Context,
	name string,
	update rest.UpdatedObjectInfo,
	checkCreate rest.ValidateObjectFunc,
	checkUpdate rest.ValidateObjectUpdateFunc,
	_ bool,
	options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	const createIfAbsent = false
	return s.store.Update(ctx, name, update, checkCreate, checkUpdate, createIfAbsent, options)
}
