package kit_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	sources "k8s.io/client-go/tools/cache/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

func TestMain(m *testing.M) {
	controllerlog.SetLogger(logr.Discard())
	goleak.VerifyTestMain(m)
}

const patience = time.Minute

type key = types.NamespacedName

// rig is a real manager and real informers over in-memory sources.
type rig struct {
	manager.Manager
	t    testing.TB
	stop context.CancelFunc
	// ended gets the manager's result.
	ended chan error
	// seen gets the key of each pass of the controller that record has started.
	seen chan key

	mu      sync.Mutex
	sources map[string]*sources.FakeControllerSource
	logs    bytes.Buffer
}

func newRig(t testing.TB) *rig {
	r := &rig{
		t:       t,
		ended:   make(chan error, 1),
		seen:    make(chan key, 100),
		sources: map[string]*sources.FakeControllerSource{},
	}
	var err error
	r.Manager, err = manager.New(&rest.Config{Host: "unused.invalid"}, manager.Options{
		Metrics: metricsserver.Options{BindAddress: "0"},
		Logger:  logr.FromSlogHandler(slog.NewTextHandler(r, nil)),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			return testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme), nil
		},
		Cache: cache.Options{NewInformer: r.newInformer},
	})
	require.NoError(t, err)
	return r
}

func (r *rig) newInformer(
	_ toolscache.ListerWatcher,
	o runtime.Object,
	resync time.Duration,
	indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	return toolscache.NewSharedIndexInformer(r.source(o), o, resync, indexers)
}

func (r *rig) source(o runtime.Object) *sources.FakeControllerSource {
	r.mu.Lock()
	defer r.mu.Unlock()
	kind := fmt.Sprintf("%T", o)
	if r.sources[kind] == nil {
		r.sources[kind] = sources.NewFakeControllerSource()
		r.t.Cleanup(r.sources[kind].Broadcaster.Shutdown)
	}
	return r.sources[kind]
}

func (r *rig) add(objects ...client.Object) {
	for _, o := range objects {
		r.source(o).Add(o)
	}
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logs.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logs.String()
}

// run starts a controller and the manager.
func (r *rig) run(options kit.Options[key], watches ...kit.Watch[key]) *kit.Controller[key] {
	c, err := kit.New(r.Manager, options, watches...)
	require.NoError(r.t, err)
	r.start()
	return c
}

func (r *rig) start() {
	var ctx context.Context
	ctx, r.stop = context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.ended <- r.Start(ctx) })
	r.t.Cleanup(running.Wait)
}

// record starts a controller whose passes send their keys to seen.
func (r *rig) record(watches ...kit.Watch[key]) *kit.Controller[key] {
	c := r.run(kit.Options[key]{Reconcile: func(_ context.Context, k key) (kit.Result, error) {
		r.seen <- k
		return kit.Result{}, nil
	}}, watches...)
	receive(r.t, c.Started())
	return c
}

// next returns the next n keys. One worker takes keys in the order in which they
// were queued, so a test shows that nothing was queued by what comes next.
func (r *rig) next(n int) []string {
	r.t.Helper()
	var keys []string
	for range n {
		keys = append(keys, receive(r.t, r.seen).String())
	}
	return keys
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		require.FailNow(t, "nothing arrived")
	}
	return value
}

// keys returns a watch that queues the names once.
func keys(names ...string) kit.Watch[key] {
	return kit.Func(func(_ context.Context, enqueue func(key)) {
		for _, name := range names {
			enqueue(key{Name: name})
		}
	})
}
