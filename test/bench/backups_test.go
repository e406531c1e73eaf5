package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
)

const (
	valueSize = 16 << 10
	// The writers take turns with and without backups, so that both meet the same disk and the same neighbours.
	writerRounds, writerRound = 3, 10 * time.Second
)

// BenchmarkBackups needs etcdutl. Its data are random bytes, which cannot be compressed. They are outside of
// Kubernetes' keys, so that the API server's start does not hide the time that the data take.
func BenchmarkBackups(b *testing.B) {
	for _, mebibytes := range []int{50, 500} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			g := harness.Up(b, b.TempDir(), "--apply", harness.Quickstart)
			etcd := etcdOfDemo(b, g)
			times(b, mebibytes*mebibyte/valueSize, func(i int) error {
				value := make([]byte, valueSize)
				_, _ = rand.Read(value) // It never fails.
				_, err := etcd.Put(b.Context(), fmt.Sprint("/bench/", i), string(value))
				return err
			})
			etcdutl := timeEtcdsOwnRestore(b, etcd)
			figures := measureRestore(b, g)
			figures["s-etcdutl"] = etcdutl.Seconds()
			figures["x-restore"] = figures["s-restore"] / (figures["s-etcdutl"] + figures["s-start"])
			report(b, figures)
		})
	}
}

func etcdOfDemo(b *testing.B, g *harness.Garden) harness.Etcd {
	const name = "shoot--dev--demo"
	file := func(base string) []byte {
		return harness.Must(os.ReadFile(filepath.Join(g.Dir, "shoots", name, "pki", base)))(b)
	}
	address := fmt.Sprint("127.0.0.1:", g.Ports(b, "shoots", name)["etcd"])
	return harness.ConnectEtcd(b, address, file("ca-etcd.crt"), file("etcd-client.crt"), file("etcd-client.key"))
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func timeEtcdsOwnRestore(b *testing.B, etcd harness.Etcd) time.Duration {
	snapshot := harness.Must(os.Create(filepath.Join(b.TempDir(), "snapshot")))(b)
	harness.Must(io.Copy(snapshot, harness.Must(etcd.Snapshot(b.Context()))(b)))(b)
	require.NoError(b, snapshot.Close())
	syscall.Sync()
	return timed(func() {
		harness.Start(b, nil, harness.Must(exec.LookPath("etcdutl"))(b), "snapshot", "restore", snapshot.Name(),
			"--data-dir", b.TempDir(), "--bump-revision", "1000000000", "--mark-compacted").Succeeds(b)
	})
}

// measureRestore switches backups on. Each figure for memory is the peak of `espalier up` itself.
func measureRestore(b *testing.B, g *harness.Garden) map[string]float64 {
	store := filepath.Join(b.TempDir(), "store")
	key := filepath.Join(b.TempDir(), "key")
	figures, s := map[string]float64{}, harness.DemoShoot()
	restart := func(store string) {
		require.Zero(b, g.Signal(b, syscall.SIGTERM))
		g = harness.Up(b, g.Dir, "--backup", store, "--backup-key", key)
		g.Espalier(b, "wait", "garden-dev/demo").Succeeds(b)
	}
	watchMemory := func(unit string) (stop func()) {
		return sample(20*time.Millisecond, func() { figures[unit] = max(figures[unit], memoryOf(g.Command.Process.Pid)) })
	}
	restart(store)
	g.Moment(b, s)
	g.ShootCluster(b, "garden-dev/demo").Write(b, "change")
	stop := watchMemory("MiB-snapshot")
	took := timed(func() { g.Moment(b, s) })
	stop()
	figures["s-snapshot"] = took.Seconds()

	g.Change(b, s, harness.Hibernate)
	figures["s-start"] = timed(func() {
		require.NoError(b, g.MergePatch(b, s, harness.Wake))
		g.Espalier(b, "wait", "garden-dev/demo").Succeeds(b)
	}).Seconds()
	syscall.Sync()
	stop = watchMemory("MiB-restore")
	took = timed(func() { g.Espalier(b, "restore", "garden-dev/demo", "--yes").Succeeds(b) })
	stop()
	figures["s-restore"] = took.Seconds()

	var with, without []float64
	for range writerRounds {
		restart("")
		without = append(without, writesPerSecond(b, g))
		restart(store)
		g.Moment(b, s)
		with = append(with, writesPerSecond(b, g))
	}
	b.Log("writes a second, with backups:", with, "without:", without)
	figures["writes/s-with"] = slices.Sorted(slices.Values(with))[writerRounds/2]
	figures["writes/s-without"] = slices.Sorted(slices.Values(without))[writerRounds/2]
	return figures
}

// writesPerSecond has four writers update a ConfigMap of 1 KiB each, as fast as they can.
func writesPerSecond(b *testing.B, g *harness.Garden) float64 {
	demo := g.ShootCluster(b, "garden-dev/demo")
	ctx, cancel := context.WithTimeout(b.Context(), writerRound)
	defer cancel()
	var written atomic.Int64
	var writers sync.WaitGroup
	for range 4 {
		o := &corev1.ConfigMap{ObjectMeta: harness.In("default", harness.UniqueName())}
		demo.MustCreate(b, o)
		writers.Go(func() {
			for ctx.Err() == nil {
				o.Data = map[string]string{"value": strings.Repeat(rand.Text(), 40)}
				if demo.Update(ctx, o) == nil {
					written.Add(1)
				}
			}
		})
	}
	writers.Wait()
	return float64(written.Load()) / writerRound.Seconds()
}
