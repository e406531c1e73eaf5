package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/test/internal/harness"
)

// countedWrite is one ConfigMap. The cluster has taken it at some time between the two.
type countedWrite struct{ sent, acknowledged time.Time }

type counter struct {
	b      *testing.B
	demo   harness.Cluster
	writes []countedWrite
}

func nameOfWrite(n int) string { return fmt.Sprintf("write-%06d", n) }

// writeNext repeats the write until it is acknowledged.
func (c *counter) writeNext() {
	sent := time.Now()
	until(c.b, 50*time.Millisecond, func() bool {
		next := &corev1.ConfigMap{ObjectMeta: harness.In("default", nameOfWrite(len(c.writes)))}
		next.Labels = map[string]string{"counted": "true"}
		return client.IgnoreAlreadyExists(c.demo.Create(c.b.Context(), next)) == nil
	})
	c.writes = append(c.writes, countedWrite{sent: sent, acknowledged: time.Now()})
}

// found returns how many writes the cluster has. They must be the first ones.
func (c *counter) found() int {
	all := &corev1.ConfigMapList{}
	harness.Eventually(c.b, func(collect *assert.CollectT) {
		assert.NoError(collect, c.demo.List(c.b.Context(), all, client.HasLabels{"counted"}))
	})
	for n, o := range all.Items {
		require.Equal(c.b, nameOfWrite(n), o.Name)
	}
	return len(all.Items)
}

// BenchmarkBackupsMoments restores random moments from around a compaction, a restart and an upgrade of Kubernetes.
// It reports how many lack no write, and how long before its moment the oldest missing write was acknowledged.
func BenchmarkBackupsMoments(b *testing.B) {
	const momentsPerEvent, pause, margin = 5, 20 * time.Millisecond, 2 * time.Second
	g := &filledGarden{store: b.TempDir(), key: b.TempDir() + "/key"}
	versions := controlplane.KubernetesVersions()
	g.Garden = harness.Up(b, b.TempDir(), "--backup", g.store, "--backup-key", g.key)
	const region = "  region: local\n"
	onOlder := fmt.Sprintf("%s  kubernetes: {version: %s}\n", region, versions[1])
	g.ApplyAll(b, harness.Parse(b, harness.ReadFile(b, harness.Quickstart), region, onOlder))
	s := harness.DemoShoot()
	g.AwaitHealthy(b, s)
	require.Equal(b, versions[1], s.Spec.Kubernetes.Version)
	g.AwaitBackup(b, s, "Recording")

	c := &counter{b: b, demo: g.ShootCluster(b, "garden-dev/demo")}
	var moments []time.Time
	for _, event := range []func(){
		func() {},
		func() {
			etcd := etcdOfDemo(b, g.Garden)
			revision := harness.Must(etcd.Get(b.Context(), "any"))(b).Header.Revision
			harness.Must(etcd.Compact(b.Context(), revision, clientv3.WithCompactPhysical()))(b)
		},
		func() { g.restart(b, g.store) },
		func() { g.Change(b, s, harness.ToVersion(versions[0])) },
	} {
		began := time.Now()
		stop := harness.Repeat(pause, c.writeNext)
		time.Sleep(margin)
		event()
		time.Sleep(margin)
		stop()
		for range momentsPerEvent {
			moments = append(moments, began.Add(rand.N(time.Since(began))))
		}
	}

	figures := map[string]float64{"writes": float64(len(c.writes)), "moments": float64(len(moments))}
	for _, moment := range moments {
		g.Espalier(b, "restore", "garden-dev/demo", "--to", moment.Format(time.RFC3339Nano), "--yes").Succeeds(b)
		found := c.found()
		isLater := func(w countedWrite) bool { return w.sent.After(moment) }
		require.False(b, slices.ContainsFunc(c.writes[:found], isLater), "a write after %v is there", moment)
		if found == len(c.writes) || c.writes[found].acknowledged.After(moment) {
			figures["exact"]++
			continue
		}
		// The backup sees a write shortly after the cluster has acknowledged it.
		late := moment.Sub(c.writes[found].acknowledged)
		require.Less(b, late, pause, "write %d is missing at %v", found, moment)
		figures["ms-late"] = max(figures["ms-late"], 1000*late.Seconds())
	}
	report(b, figures)
}
