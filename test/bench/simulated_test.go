package bench

import (
	"cmp"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

const simulatedNodes = 1000

var otherEspalier = flag.String("espalier", "", "another program for ShootsWithoutPools to measure")

func withNodes(n int) string {
	const format = `{"spec":{"networking":{"type":"local"},"provider":{"type":"local",
		"workers":[{"name":"pool","minimum":%d,"maximum":%d,"machine":{"type":"local"}}]}}}`
	return fmt.Sprintf(format, n, n)
}

// BenchmarkSimulatedNodes grows a pool to 1,000 nodes, starts pods on them, and hibernates the Shoot.
func BenchmarkSimulatedNodes(b *testing.B) {
	for _, pods := range []int{1000, 10000} {
		b.Run(fmt.Sprint(pods, "Pods"), func(b *testing.B) {
			g := harness.Up(b, b.TempDir(), "--simulate", "all")
			s := harness.ShootWith(b, *g.ReadyProject(b).Spec.Namespace, withNodes(1))
			g.MustCreate(b, s)
			g.AwaitHealthy(b, s)
			cluster := g.ShootCluster(b, s.Namespace+"/"+s.Name)
			figures := map[string]float64{}

			measurePhase(b, g, s, figures, "nodes", simulatedNodes, func() { change(b, g, s, withNodes(simulatedNodes)) })
			time.Sleep(10 * time.Second) // kube-controller-manager is still taking taints off.
			figures["idle-espalier-cpu-ms/s"] = idleCost(b, g)
			measurePhase(b, g, s, figures, "pods", pods, func() { startPods(b, cluster, pods) })
			figures["hibernate-s"] = change(b, g, s, harness.Hibernate).Seconds()
			report(b, figures)
		})
	}
}

// idleCost returns the milliseconds of processor time that Espalier takes in each second.
func idleCost(b *testing.B, g *harness.Garden) float64 {
	const window = 30 * time.Second // Each Lease is renewed once.
	before := cpuOf(b, g.Command.Process.Pid)
	time.Sleep(window)
	return float64((cpuOf(b, g.Command.Process.Pid) - before).Milliseconds()) / window.Seconds()
}

// change returns how long the patch takes to take effect.
func change(b *testing.B, g *harness.Garden, s *gardenv1beta1.Shoot, patch string) time.Duration {
	require.NoError(b, g.MergePatch(b, s, patch))
	return awaitSuccess(b, g, s)
}

func awaitSuccess(b *testing.B, g *harness.Garden, s *gardenv1beta1.Shoot) time.Duration {
	return until(b, 100*time.Millisecond, func() bool {
		require.NoError(b, g.Get(b.Context(), client.ObjectKeyFromObject(s), s))
		return s.Status.ObservedGeneration == s.Generation && strings.HasSuffix(harness.LastOperation(s), " Succeeded")
	})
}

// startPods makes ReplicaSets of one size. The work of their controller grows with the square of a set's pods.
func startPods(b *testing.B, cluster harness.Cluster, n int) {
	const size = 100
	const format = `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web%[1]d, namespace: default}, spec: {
		replicas: %[2]d, selector: {matchLabels: {app: web%[1]d}},
		template: {metadata: {labels: {app: web%[1]d}}, spec: {containers: [{name: web, image: web}]}}}}`
	for i := range n / size {
		require.NoError(b, cluster.Create(b.Context(), harness.Parse(b, fmt.Sprintf(format, i, size))[0]))
	}
	sets := cachedReader(b, cluster)
	until(b, 200*time.Millisecond, func() bool {
		all := &appsv1.ReplicaSetList{}
		require.NoError(b, sets.List(b.Context(), all))
		return count(all.Items, func(s *appsv1.ReplicaSet) bool { return s.Status.ReadyReplicas == size }) == n/size
	})
}

// measurePhase adds the rate, the processor time of Espalier and of the Shoot's servers, and Espalier's peak memory.
func measurePhase(
	b *testing.B, g *harness.Garden, s *gardenv1beta1.Shoot, figures map[string]float64, what string, n int, run func(),
) {
	own := g.Command.Process.Pid
	cpu := func() (espalier, servers time.Duration) {
		for _, c := range g.ProcessesOf(b, s) {
			servers += cpuOf(b, c.PID)
		}
		return cpuOf(b, own), servers
	}
	espalierBefore, serversBefore := cpu()
	var peak float64
	stop := harness.Repeat(100*time.Millisecond, func() { peak = max(peak, memoryOf(own)) })
	began, fixedWork := time.Now(), timeFixedWork()
	run()
	figures[what+"-fixed-work-ms"] = 1000 * fixedWork()
	figures[what+"/s"] = float64(n) / time.Since(began).Seconds()
	stop()
	espalier, servers := cpu()
	figures[what+"-espalier-cpu-s"] = (espalier - espalierBefore).Seconds()
	figures[what+"-servers-cpu-s"] = (servers - serversBefore).Seconds()
	figures[what+"-espalier-MiB"] = peak
}

// BenchmarkShootsWithoutPools creates simulated Shoots that have no nodes, one after the other, and leaves them idle.
func BenchmarkShootsWithoutPools(b *testing.B) {
	const shoots = 5
	g := harness.UpWith(b, []string{cmp.Or(*otherEspalier, harness.Binary(b))}, b.TempDir(), "--simulate", "all")
	namespace := *g.ReadyProject(b).Spec.Namespace
	own := g.Command.Process.Pid
	cpuBefore := cpuOf(b, own)
	var created []time.Duration
	var servers []int
	for i := range shoots {
		s := harness.MinimalShoot(namespace, fmt.Sprint("demo", i))
		g.MustCreate(b, s)
		created = append(created, awaitSuccess(b, g, s))
		for _, c := range g.ProcessesOf(b, s) {
			servers = append(servers, c.PID)
		}
	}
	figures := map[string]float64{
		"create-s":              median(created),
		"create-espalier-cpu-s": (cpuOf(b, own) - cpuBefore).Seconds() / shoots,
		"processes":             float64(len(servers)) / shoots,
	}
	figures["idle-espalier-cpu-ms/s"] = idleCost(b, g)
	figures["espalier-MiB"] = memoryOf(own)
	figures["servers-MiB"] = memoryOf(servers...) / shoots
	report(b, figures)
}
