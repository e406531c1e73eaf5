package apiserver

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	clientrest "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// comparedServer is one side of the comparison.
type comparedServer interface {
	// put stores an object, and remove takes it away again.
	put(o document)
	remove(o document)
	// tryCreate and tryPatch are dry runs. The patch is a merge patch for the stored subject.
	tryCreate(o document) (document, error)
	tryPatch(subject, patch document) (document, error)
}

var dryRun = []string{metav1.DryRunAll}

// inMemory is Espalier's API server without HTTP and etcd.
type inMemory struct {
	testGarden
	// template is a request about the subject, which spares each of thousands its own set-up.
	template *testRequest
}

func newInMemory(t *testing.T, subject document) inMemory {
	g := emptyGarden(t)
	return inMemory{testGarden: g, template: g.newRequest(toJSON(t, subject))}
}

func (m inMemory) put(o document) {
	if o["kind"] != "Namespace" {
		m.add(toJSON(m.t, o))
	}
}

func (inMemory) remove(document) {}

func (m inMemory) tryCreate(manifest document) (document, error) {
	r := m.request()
	o, err := m.decodeLeniently(manifest)
	if err != nil {
		return nil, err
	}
	r.name = o.(apiObject).GetName()
	return m.documentOf(r.post(o, &metav1.CreateOptions{DryRun: dryRun}))
}

func (m inMemory) tryPatch(_, patch document) (document, error) {
	r := m.request()
	old := r.get()
	stored, _ := m.documentOf(old, nil)
	o, err := m.decodeLeniently(merge(stored, patch))
	if err != nil {
		return nil, err
	}
	return m.documentOf(r.update(o, old, &metav1.UpdateOptions{DryRun: dryRun}))
}

func (m inMemory) request() *testRequest {
	r := *m.template
	r.ctx = context.WithValue(r.ctx, lookupsKey{}, &lookups{})
	return &r
}

// decodeLeniently drops unknown fields, as a server does unless it is asked to be strict.
func (m inMemory) decodeLeniently(manifest document) (runtime.Object, error) {
	return runtime.Decode(m.stores.codecs.UniversalDecoder(), []byte(toJSON(m.t, manifest)))
}

func (m inMemory) documentOf(o runtime.Object, err error) (d document, _ error) {
	if err == nil {
		require.NoError(m.t, json.Unmarshal([]byte(m.template.encode(o)), &d))
	}
	return d, err
}

// remote is a running API server on which no controller runs. Its user must be called admin.
type remote struct {
	t      *testing.T
	client dynamic.Interface
}

func newRemote(t *testing.T, kubeconfig string) remote {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS, config.WarningHandler = -1, clientrest.NoWarnings{}
	return remote{t: t, client: dynamic.NewForConfigOrDie(config)}
}

func (r remote) resourceOf(d document) (dynamic.ResourceInterface, *unstructured.Unstructured) {
	o := &unstructured.Unstructured{Object: d}
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return r.client.Resource(resource).Namespace(o.GetNamespace()), o
}

// put retries, because Gardener's admission reads from caches that may be behind.
func (r remote) put(d document) {
	resource, o := r.resourceOf(d)
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		options := metav1.ApplyOptions{FieldManager: "test", Force: true}
		_, err := resource.Apply(r.t.Context(), o.GetName(), o, options)
		if err == nil && d["status"] != nil {
			_, err = resource.ApplyStatus(r.t.Context(), o.GetName(), o, options)
		}
		assert.NoError(c, err)
	}, time.Minute, time.Second)
}

func (r remote) remove(d document) {
	resource, o := r.resourceOf(d)
	confirm := []byte(toJSON(r.t, parse(r.t, confirmDeletion)))
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		_, err := resource.Patch(r.t.Context(), o.GetName(), types.MergePatchType, confirm, metav1.PatchOptions{})
		if err == nil {
			err = resource.Delete(r.t.Context(), o.GetName(), metav1.DeleteOptions{})
		}
		assert.True(c, apierrors.IsNotFound(err), "%s is still there: %v", o.GetName(), err)
	}, time.Minute, 200*time.Millisecond)
}

func (r remote) tryCreate(d document) (document, error) {
	resource, o := r.resourceOf(d)
	return r.documentOf(resource.Create(r.t.Context(), o, metav1.CreateOptions{DryRun: dryRun}))
}

func (r remote) tryPatch(subject, patch document) (document, error) {
	resource, o := r.resourceOf(subject)
	body, options := []byte(toJSON(r.t, patch)), metav1.PatchOptions{DryRun: dryRun}
	return r.documentOf(resource.Patch(r.t.Context(), o.GetName(), types.MergePatchType, body, options))
}

// documentOf fails the test if the server has not looked at the request. Some requests make a handler of Gardener's
// panic, which arrives as "service unavailable" and counts as a refusal.
func (r remote) documentOf(o *unstructured.Unstructured, err error) (document, error) {
	if err == nil {
		return o.Object, nil
	}
	_, answered := errors.AsType[*apierrors.StatusError](err)
	busy := apierrors.IsTimeout(err) || apierrors.IsTooManyRequests(err)
	require.True(r.t, answered && !busy && !apierrors.IsAlreadyExists(err), "%v", err)
	return nil, err
}
