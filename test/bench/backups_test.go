package bench

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

const valueSize = 16 << 10

// filledGarden has a Shoot with data, and a store that its backups can be switched to.
type filledGarden struct {
	*harness.Garden
	store, key string
}

func forEachSize(b *testing.B, measure func(b *testing.B, mebibytes int)) {
	for _, mebibytes := range []int{50, 500} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) { measure(b, mebibytes) })
	}
}

// newFilledGarden fills the Shoot with random bytes, which cannot be compressed. They are outside of Kubernetes' keys,
// so that the API server's start does not hide the time that the data take.
func newFilledGarden(b *testing.B, mebibytes int) *filledGarden {
	g := &filledGarden{store: filepath.Join(b.TempDir(), "store"), key: filepath.Join(b.TempDir(), "key")}
	g.Garden = harness.Up(b, b.TempDir(), "--apply", harness.Quickstart)
	etcd := etcdOfDemo(b, g.Garden)
	times(b, mebibytes*mebibyte/valueSize, func(i int) error {
		value := make([]byte, valueSize)
		_, _ = rand.Read(value) // It never fails.
		_, err := etcd.Put(b.Context(), fmt.Sprint("/bench/", i), string(value))
		return err
	})
	return g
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
	forEachSize(b, func(b *testing.B, mebibytes int) {
		g := newFilledGarden(b, mebibytes)
		figures := map[string]float64{"s-etcdutl": timeEtcdsOwnRestore(b, etcdOfDemo(b, g.Garden)).Seconds()}
		measure := func(name string, do func()) {
			syscall.Sync()
			peak := "MiB-" + name
			stop := harness.Repeat(20*time.Millisecond, func() {
				figures[peak] = max(figures[peak], memoryOf(g.Command.Process.Pid))
			})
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
