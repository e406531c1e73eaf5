package chart

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

const (
	writeInterval = 50 * time.Millisecond
	// A write that has had no answer for this long is overtaken by further ones, over new connections.
	writePatience = time.Second
	writeTimeout  = 30 * time.Second
)

// writer creates ConfigMaps in a Shoot, and remembers each that the API server has acknowledged. It repeats none.
type writer struct {
	cluster harness.Cluster
	sent    int

	mu           sync.Mutex
	acknowledged []string
	latest       time.Time
	result       writes
}

// writes sums up one period of steady writes.
type writes struct {
	count      int
	failures   []error
	longestGap time.Duration
}

func (w writes) String() string {
	const format = "%d writes acknowledged, %d failed, longest gap %v"
	return fmt.Sprintf(format, w.count, len(w.failures), w.longestGap.Round(10*time.Millisecond))
}

func (w *writer) start(t *testing.T) (stop func() writes) {
	w.result, w.latest = writes{}, time.Now()
	ctx, cancel := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	api := w.connect()
	writing.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			w.sent++
			name, through, succeeded := fmt.Sprint("write-", w.sent), api, make(chan bool, 1)
			writing.Go(func() { succeeded <- w.write(t.Context(), through, name) })
			select {
			case ok := <-succeeded:
				if ok {
					return
				}
			case <-time.After(writePatience):
			}
			api = w.connect()
		}, writeInterval)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.noteGap() // An outage that has not ended counts too.
	})
	return func() writes {
		cancel()
		writing.Wait()
		return w.result
	}
}

// connect returns a client with a connection of its own, which client-go gives to one that has its own dialer.
func (w *writer) connect() coreclient.ConfigMapInterface {
	config := rest.CopyConfig(w.cluster.Config)
	config.Dial, config.Timeout = (&net.Dialer{}).DialContext, writeTimeout
	return coreclient.NewForConfigOrDie(config).ConfigMaps("default")
}

func (w *writer) write(ctx context.Context, api coreclient.ConfigMapInterface, name string) (succeeded bool) {
	_, err := api.Create(ctx, &corev1.ConfigMap{ObjectMeta: harness.Named(name)}, metav1.CreateOptions{})
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.result.failures = append(w.result.failures, err)
		return false
	}
	w.acknowledged = append(w.acknowledged, name)
	w.result.count++
	w.noteGap()
	return true
}

func (w *writer) noteGap() {
	w.result.longestGap = max(w.result.longestGap, time.Since(w.latest))
	w.latest = time.Now()
}

func (w *writer) assertNothingLost(t *testing.T) {
	t.Helper()
	w.mu.Lock()
	missing := sets.New(w.acknowledged...)
	w.mu.Unlock()
	require.NotEmpty(t, missing)
	stored := &corev1.ConfigMapList{}
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, w.cluster.List(t.Context(), stored, client.InNamespace("default")))
	})
	for _, o := range stored.Items {
		missing.Delete(o.Name)
	}
	assert.Empty(t, missing)
}
