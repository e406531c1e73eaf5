package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/espalier-project/espalier/adapters/internal/cached"
)

// serveWithoutEvents returns a cluster that lets Namespace "new" be created, and tells no watch of it.
func serveWithoutEvents(t *testing.T) *Cluster {
	const created = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"new","resourceVersion":"2"}}`
	const list = `{"apiVersion":"v1","kind":"NamespaceList","metadata":{"resourceVersion":"1"},"items":[%s]}`
	var exists atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer := fmt.Sprintf(list, "")
		switch {
		case r.URL.Query().Has("sendInitialEvents"):
			w.WriteHeader(http.StatusBadRequest) // The cache then lists.
		case r.URL.Query().Has("watch"):
			<-r.Context().Done()
		case r.Method == http.MethodPost, r.URL.Path == "/api/v1/namespaces/new":
			exists.Store(true)
			answer = created
		case exists.Load():
			answer = fmt.Sprintf(list, created)
		}
		_, _ = fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)

	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	caches, err := cluster.New(&rest.Config{Host: server.URL}, func(o *cluster.Options) {
		o.Scheme = NewScheme()
		o.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil }
	})
	require.NoError(t, err)
	everyone := func(client.Object) []string { return []string{"yes"} }
	require.NoError(t, caches.GetFieldIndexer().IndexField(t.Context(), &corev1.Namespace{}, "indexed", everyone))
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { assert.NoError(t, caches.Start(t.Context())) })
	require.True(t, caches.GetCache().WaitForCacheSync(t.Context()))
	c, err := NewCluster(caches)
	require.NoError(t, err)
	return c
}

func TestAWriteWhoseEventNeverComesBlocksNoRead(t *testing.T) {
	c, isCached := serveWithoutEvents(t).Cached.(cached.Client)
	require.True(t, isCached)
	c.Patience = time.Millisecond
	require.NoError(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "new"}}))

	assert.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: "new"}, &corev1.Namespace{}))
	all, indexed := &corev1.NamespaceList{}, &corev1.NamespaceList{}
	require.NoError(t, c.List(t.Context(), all))
	assert.Len(t, all.Items, 1)
	require.NoError(t, c.List(t.Context(), indexed, client.MatchingFields{"indexed": "yes"}))
	assert.Empty(t, indexed.Items)

	ended, end := context.WithCancel(t.Context())
	end()
	assert.ErrorIs(t, c.List(ended, indexed, client.MatchingFields{"indexed": "yes"}), context.Canceled)
}
