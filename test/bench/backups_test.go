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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

const (
	valueSize = 16 << 10
	// The writers take turns with and without backups, so that both meet the same disk and the same neighbours.
	writerRounds, writerRound = 3, 10 * time.Second
)

// filledGarden has a Shoot with data, and a store that its backups can be switched to.
type filledGarden struct {
	*harness.Garden
	store, key string
}

// forEachSize fills a Shoot with random bytes, which cannot be compressed. They are outside of Kubernetes' keys, so
// that the API server's start does not hide the time that the data take.
func forEachSize(b *testing.B, measure func(*testing.B, *filledGarden)) {
	for _, mebibytes := range []int{50, 500} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			g := &filledGarden{store: filepath.Join(b.TempDir(), "store"), key: filepath.Join(b.TempDir(), "key")}
			g.Garden = harness.Up(b, b.TempDir(), "--apply", harness.Quickstart)
			etcd := etcdOfDemo(b, g.Garden)
			times(b, mebibytes*mebibyte/valueSize, func(i int) error {
				value := make([]byte, valueSize)
				_, _ = rand.Read(value) // It never fails.
				_, err := etcd.Put(b.Context(), fmt.Sprint("/bench/", i), string(value))
				return err
			})
			measure(b, g)
		})
	}
}

// restart takes "" for no backups. With a store, it returns once that has a snapshot.
func (g *filledGarden) restart(b *testing.B, store string) {
	require.Zero(b, g.Signal(b, syscall.SIGTERM))
	g.Garden = harness.Up(b, g.Dir, "--backup", store, "--backup-key", g.key)
	g.Espalier(b, "wait", "garden-dev/demo").Succeeds(b)
	if store != "" {
		g.Moment(b, harness.DemoShoot())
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

// BenchmarkBackupsRestore needs etcdutl. Each figure for memory is the peak of `espalier up` itself.
func BenchmarkBackupsRestore(b *testing.B) {
	forEachSize(b, func(b *testing.B, g *filledGarden) {
		figures := map[string]float64{"s-etcdutl": timeEtcdsOwnRestore(b, etcdOfDemo(b, g.Garden)).Seconds()}
		measure := func(name string, do func()) {
			syscall.Sync()
			peak := "MiB-" + name
			stop := sample(20*time.Millisecond, func() { figures[peak] = max(figures[peak], memoryOf(g.Command.Process.Pid)) })
			took := timed(do)
			stop()
			figures["s-"+name] = took.Seconds()
		}
		g.restart(b, g.store)
		s, demo := harness.DemoShoot(), g.ShootCluster(b, "garden-dev/demo")
		demo.Write(b, "kept")
		var moment string
		measure("snapshot", func() { moment = g.Moment(b, s) })
		g.Change(b, s, harness.Hibernate)
		measure("start", func() {
			require.NoError(b, g.MergePatch(b, s, harness.Wake))
			g.Espalier(b, "wait", "garden-dev/demo").Succeeds(b)
		})
		demo.Write(b, "undone")
		measure("restore", func() {
			restore := g.Espalier(b, "restore", "garden-dev/demo", "--to", moment, "--yes")
			figures["s-serving"] = until(b, 100*time.Millisecond, func() bool {
				undone := client.ObjectKey{Namespace: "default", Name: "undone"}
				return apierrors.IsNotFound(demo.Get(b.Context(), undone, &corev1.Secret{}))
			}).Seconds()
			restore.Succeeds(b)
		})
		demo.AssertWrites(b, "kept")
		report(b, figures)
	})
}

func BenchmarkBackupsWriter(b *testing.B) {
	forEachSize(b, func(b *testing.B, g *filledGarden) {
		var with, without []float64
		for range writerRounds {
			g.restart(b, "")
			without = append(without, writesPerSecond(b, g.Garden))
			g.restart(b, g.store)
			with = append(with, writesPerSecond(b, g.Garden))
		}
		b.Log("writes a second, with backups:", with, "without:", without)
		median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
		report(b, map[string]float64{"writes/s-with": median(with), "writes/s-without": median(without)})
	})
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
