package bench

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// BenchmarkSharedPort asks one Shoot by turns on its own port and through the shared one, so both have the same noise.
func BenchmarkSharedPort(b *testing.B) {
	const smallRequests, lists, items, itemSize = 5000, 40, 2000, 10 << 10
	g := harness.Up(b, b.TempDir(), "--apply", harness.Quickstart, "--listen", "127.0.0.1:0")
	shared := usableConfig(b, g, harness.DemoShoot())
	direct := rest.CopyConfig(shared)
	direct.Host = fmt.Sprint("https://127.0.0.1:", g.Ports(b, "shoots", "shoot--dev--demo")["kube-apiserver"])
	var clients []rest.Interface
	for _, config := range []*rest.Config{direct, shared} {
		config.DisableCompression = true
		clients = append(clients, kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient())
	}
	configMaps := kubernetes.NewForConfigOrDie(direct).CoreV1().ConfigMaps("default")
	times(b, items, func(i int) error {
		item := &corev1.ConfigMap{ObjectMeta: harness.Named(fmt.Sprint("item-", i))}
		item.Data = map[string]string{"a": strings.Repeat("x", itemSize)}
		_, err := configMaps.Create(b.Context(), item, metav1.CreateOptions{})
		return err
	})
	// medians returns the seconds that a request takes directly, and through the shared port.
	medians := func(path string, n int) (float64, float64) {
		var took [2][]float64
		for i := range 2 * n {
			began := time.Now()
			body := harness.Must(clients[i%2].Get().AbsPath(path).Stream(b.Context()))(b)
			_, err := io.Copy(io.Discard, body)
			require.NoError(b, errors.Join(err, body.Close()))
			took[i%2] = append(took[i%2], time.Since(began).Seconds())
		}
		return slices.Sorted(slices.Values(took[0]))[n/2], slices.Sorted(slices.Values(took[1]))[n/2]
	}

	smallDirect, smallShared := medians("/api/v1/namespaces/default/serviceaccounts/default", smallRequests)
	listDirect, listShared := medians("/api/v1/namespaces/default/configmaps", lists)

	report(b, map[string]float64{
		"small-direct-ms":   1000 * smallDirect,
		"small-added-%":     100 * (smallShared/smallDirect - 1),
		"list-direct-MiB/s": items * itemSize / listDirect / (1 << 20),
		"list-kept-%":       100 * listDirect / listShared,
	})
}
