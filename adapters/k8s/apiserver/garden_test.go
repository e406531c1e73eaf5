package apiserver

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"sigs.k8s.io/yaml"
)

// Objects in tests are YAML without an apiVersion. Those of a namespaced kind are in garden-dev unless they say so.
const (
	localProfile = `
kind: CloudProfile
metadata: {name: local}
spec:
  type: local
  regions: [{name: local}]
  kubernetes:
    versions:
    - {version: 1.37.3, classification: preview}
    - {version: 1.37.2}
    - {version: 1.37.0}
    - {version: 1.36.0, expirationDate: "2020-01-01T00:00:00Z"}
    - {version: 1.35.1}
    - {version: 1.35.0}
    - {version: 1.34.0}
    - {version: 1.20.0}
  machineTypes: [{name: local, cpu: 1, gpu: 0, memory: 8Gi}]
  machineImages: [{name: local, versions: [{version: 1.0.0}, {version: 1.0.1}, {version: 2.0.0}]}]`
	devProject = `{kind: Project, metadata: {name: dev}, spec: {namespace: garden-dev}}`

	confirmDeletion = `metadata: {annotations: {confirmation.gardener.cloud/deletion: "true"}}`
)

// testGarden sends requests through the server's own decoding, admission, strategies
// and stores, as its HTTP handlers do, but in memory.
type testGarden struct {
	t        *testing.T
	etcd     *memoryEtcd
	kube     memoryKube
	stores   *stores
	admitter *admitter
	routes   map[string]rest.Storage

	caller      user.Info
	subresource string
}

// newGarden returns a garden with localProfile, devProject and the given objects. Its caller is a cluster admin.
func newGarden(t *testing.T, objects ...string) testGarden {
	t.Helper()
	g := emptyGarden(t)
	for _, o := range slices.Concat([]string{localProfile, devProject}, objects) {
		g.add(o)
	}
	return g
}

func emptyGarden(t *testing.T) testGarden {
	t.Helper()
	auth := authorizer.AuthorizerFunc(authorizeByGroup)
	g := testGarden{
		t:    t,
		etcd: &memoryEtcd{values: map[string][]byte{}},
		kube: memoryKube{
			secrets:    map[types.NamespacedName]*corev1.Secret{},
			configMaps: map[types.NamespacedName]*corev1.ConfigMap{},
		},
		stores: newStores(),
		routes: map[string]rest.Storage{},
	}.as("admin", "*")
	g.admitter = &admitter{stores: g.stores, kube: g.kube, auth: auth}
	groups, err := g.stores.build(g.etcd, auth)
	require.NoError(t, err)
	for _, group := range groups {
		for _, routes := range group.VersionedResourcesStorageMap {
			maps.Copy(g.routes, routes)
		}
	}
	return g
}

// add creates an object that the test needs. It may also be a Secret or a ConfigMap.
func (g testGarden) add(manifest string) {
	g.t.Helper()
	o := unstructured.Unstructured{Object: parse(g.t, manifest)}
	key := types.NamespacedName{Namespace: cmp.Or(o.GetNamespace(), "garden-dev"), Name: o.GetName()}
	switch o.GetKind() {
	case "Secret":
		g.kube.secrets[key] = &corev1.Secret{}
		require.NoError(g.t, yaml.UnmarshalStrict([]byte(manifest), g.kube.secrets[key]))
	case "ConfigMap":
		g.kube.configMaps[key] = &corev1.ConfigMap{}
		require.NoError(g.t, yaml.UnmarshalStrict([]byte(manifest), g.kube.configMaps[key]))
	default:
		g.create(manifest).must(accepted)
	}
}

// as makes requests as another user, whose rights are in the form of authorizeByGroup.
func (g testGarden) as(name string, rights ...string) testGarden {
	g.caller = &user.DefaultInfo{Name: name, Groups: rights}
	return g
}

// via sends requests to a subresource.
func (g testGarden) via(subresource string) testGarden {
	g.subresource = subresource
	return g
}

// create creates the object with the patches merged into it.
func (g testGarden) create(manifest string, patches ...string) response {
	g.t.Helper()
	r := g.newRequest(merged(g.t, manifest, patches...))
	created, err := r.post(r.decode(r.manifest), &metav1.CreateOptions{})
	return r.respond(created, err)
}

// patch sends a merge patch for the stored object that the manifest names.
func (g testGarden) patch(manifest, patch string) response {
	g.t.Helper()
	r := g.newRequest(manifest)
	old := r.get()
	o := r.decode(merged(g.t, r.encode(old), patch))
	updated, err := r.update(o, old, &metav1.UpdateOptions{})
	answer := r.respond(updated, err)
	answer.generationBefore = old.(apiObject).GetGeneration()
	return answer
}

// delete deletes the stored object that the manifest names.
func (g testGarden) delete(manifest string) response {
	g.t.Helper()
	r := g.newRequest(manifest)
	validate := rest.AdmissionToValidateObjectDeleteFunc(g.admitter, r.attributes(admission.Delete, nil, nil), nil)
	_, _, err := r.route().(rest.GracefulDeleter).Delete(r.ctx, r.name, validate, &metav1.DeleteOptions{})
	return r.respond(nil, err)
}

// testRequest is one request about the object of a manifest.
type testRequest struct {
	testGarden
	ctx             context.Context
	manifest        string
	kind            kind
	namespace, name string
	warnings        []string
}

func (g testGarden) newRequest(manifest string) *testRequest {
	g.t.Helper()
	o := unstructured.Unstructured{Object: parse(g.t, manifest)}
	r := &testRequest{testGarden: g, name: o.GetName()}
	i := slices.IndexFunc(kinds(), func(k kind) bool { return k.name() == o.GetKind() })
	require.NotEqual(g.t, -1, i, "the kind %q is not served", o.GetKind())
	r.kind = kinds()[i]
	if r.kind.namespaced {
		r.namespace = cmp.Or(o.GetNamespace(), "garden-dev")
	}
	o.SetNamespace(r.namespace)
	o.SetAPIVersion(r.kind.versions[0].String())
	r.manifest = toJSON(g.t, o.Object)

	r.ctx = context.WithValue(g.t.Context(), lookupsKey{}, &lookups{})
	r.ctx = request.WithUser(request.WithNamespace(r.ctx, r.namespace), g.caller)
	r.ctx = warning.WithWarningRecorder(r.ctx, r)
	return r
}

func (r *testRequest) AddWarning(_, text string) { r.warnings = append(r.warnings, text) }

func (r *testRequest) route() rest.Storage {
	return r.routes[strings.TrimSuffix(r.kind.plural+"/"+r.subresource, "/")]
}

func (r *testRequest) attributes(operation admission.Operation, o, old runtime.Object) admission.Attributes {
	version := r.kind.versions[0]
	return admission.NewAttributesRecord(o, old, version.WithKind(r.kind.name()), r.namespace, r.name,
		version.WithResource(r.kind.plural), r.subresource, operation, nil, false, r.caller)
}

func (r *testRequest) get() runtime.Object {
	r.t.Helper()
	stored, err := r.routes[r.kind.plural].(rest.Getter).Get(r.ctx, r.name, &metav1.GetOptions{})
	require.NoError(r.t, err)
	return stored
}

func (r *testRequest) post(o runtime.Object, options *metav1.CreateOptions) (runtime.Object, error) {
	attributes := r.attributes(admission.Create, o, nil)
	if err := r.admitter.Admit(r.ctx, attributes, nil); err != nil {
		return nil, err
	}
	validate := rest.AdmissionToValidateObjectFunc(r.admitter, attributes, nil)
	if subresource, ok := r.route().(rest.NamedCreater); ok {
		return subresource.Create(r.ctx, r.name, o, validate, options)
	}
	store := r.route().(rest.Creater) //nolint:misspell // Kubernetes spells it so.
	return store.Create(r.ctx, o, validate, options)
}

func (r *testRequest) update(o, old runtime.Object, options *metav1.UpdateOptions) (runtime.Object, error) {
	attributes := r.attributes(admission.Update, o, old)
	if err := r.admitter.Admit(r.ctx, attributes, nil); err != nil {
		return nil, err
	}
	validate := rest.AdmissionToValidateObjectUpdateFunc(r.admitter, attributes, nil)
	update := rest.DefaultUpdatedObjectInfo(o)
	updated, _, err := r.route().(rest.Updater).Update(r.ctx, r.name, update, nil, validate, false, options)
	return updated, err
}

// decode is strict, so that a misspelled field fails the test.
func (r *testRequest) decode(text string) runtime.Object {
	r.t.Helper()
	strict := serializer.NewCodecFactory(r.stores.scheme, serializer.EnableStrict)
	o, err := runtime.Decode(strict.UniversalDecoder(), []byte(text))
	require.NoError(r.t, err)
	return o
}

func (r *testRequest) encode(o runtime.Object) string {
	r.t.Helper()
	text, err := runtime.Encode(r.stores.codecs.LegacyCodec(r.kind.versions[0]), o)
	require.NoError(r.t, err)
	return string(text)
}

func (r *testRequest) respond(o runtime.Object, err error) response {
	answer := response{t: r.t, err: err, warnings: r.warnings}
	if err == nil && o != nil {
		answer.object = parse(r.t, r.encode(o))
	}
	return answer
}

// document is a parsed YAML or JSON object.
type document = map[string]any

func parse(t *testing.T, text string) document {
	t.Helper()
	parsed := document{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &parsed))
	return parsed
}

func toJSON(t *testing.T, d document) string {
	t.Helper()
	text, err := json.Marshal(d)
	require.NoError(t, err)
	return string(text)
}

// merged returns the manifest with merge patches applied: objects merge, null removes, and anything else replaces.
func merged(t *testing.T, manifest string, patches ...string) string {
	t.Helper()
	result := parse(t, manifest)
	for _, patch := range patches {
		result = merge(result, parse(t, patch))
	}
	return toJSON(t, result)
}

func merge(target, patch document) document {
	result := document{}
	maps.Copy(result, target)
	for key, change := range patch {
		switch change := change.(type) {
		case nil:
			delete(result, key)
		case document:
			inner, _ := result[key].(document)
			result[key] = merge(inner, change)
		default:
			result[key] = change
		}
	}
	return result
}
