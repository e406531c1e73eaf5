package bench

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

const idleImage = "idle:1"

// gardenForNodes returns a garden with the idleImage, and a Shoot with one node that is yet to be created.
func gardenForNodes(b *testing.B) (*harness.Garden, *gardenv1beta1.Shoot) {
	images := b.TempDir()
	nodetest.Save(b, images, idleImage, nodetest.Image(b))
	g := harness.Up(b, b.TempDir(), "--node-images", images)
	namespace := *g.ReadyProject(b).Spec.Namespace
	g.MustCreate(b, &corev1.Secret{ObjectMeta: harness.In(namespace, "local")})
	g.MustCreate(b, harness.BindingTo(namespace, "local"))
	return g, shootWithNode(b, namespace)
}

func shootWithNode(t testing.TB, namespace string) *gardenv1beta1.Shoot {
	return harness.ShootWith(t, namespace, `spec: {secretBindingName: local, networking: {type: local},
		provider: {type: local, workers: [{name: pool, minimum: 1, maximum: 1, machine: {type: local}}]}}`)
}

// BenchmarkFirstPod takes turns between the bare servers and a Shoot with one node, and reports the medians.
func BenchmarkFirstPod(b *testing.B) {
	nodetest.Need(b)
	var bareTimes, podTimes []time.Duration
	for len(bareTimes) < 5 {
		g, s := gardenForNodes(b)
		time.Sleep(2 * time.Second) // The garden's controller manager is still starting.
		servers := startBare(b, g)
		servers.stop()
		bareTimes = append(bareTimes, servers.took)

		began := time.Now()
		require.NoError(b, g.Create(b.Context(), s))
		runPod(b, harness.Must(client.New(usableConfig(b, g, s), client.Options{}))(b))
		podTimes = append(podTimes, time.Since(began))
		g.Signal(b, syscall.SIGTERM)
	}
	report(b, map[string]float64{"bare-s": median(bareTimes), "first-pod-s": median(podTimes)})
}

func runPod(b *testing.B, cluster client.Client) {
	pod := &corev1.Pod{ObjectMeta: harness.In("default", "first")}
	pod.Spec.Containers = []corev1.Container{{Name: "idle", Image: idleImage}}
	// A new cluster refuses pods until it has its default ServiceAccount.
	until(b, 100*time.Millisecond, func() bool { return cluster.Create(b.Context(), pod) == nil })
	until(b, 50*time.Millisecond, func() bool {
		require.NoError(b, cluster.Get(b.Context(), client.ObjectKeyFromObject(pod), pod))
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	})
}

func BenchmarkIdleNode(b *testing.B) {
	nodetest.Need(b)
	g, s := gardenForNodes(b)
	require.NoError(b, g.Create(b.Context(), s))
	g.AwaitHealthy(b, s)
	time.Sleep(idleAfter)

	byParent := harness.Processes(b)
	var total func(processes []harness.Child, name string) float64
	total = func(processes []harness.Child, name string) (sum float64) {
		for _, p := range processes {
			if strings.Contains(p.Args, name) {
				sum += memoryOf(p.PID) + total(byParent[p.PID], "")
			} else {
				sum += total(byParent[p.PID], name)
			}
		}
		return sum
	}
	node := total(g.Children(b), "espalier-machine")
	require.NotZero(b, node)
	figures := map[string]float64{"node-MiB": node, "network-MiB": total(g.Children(b), "espalier-network") - node}
	for _, c := range g.ProcessesOf(b, s) {
		figures["control-plane-MiB"] += memoryOf(c.PID)
	}
	report(b, figures)
}
