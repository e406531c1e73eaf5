package bench

import (
	"crypto/rand"
	"math"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// A machine's speed drifts by more than backups cost. So two gardens take short turns, one with backups and one
// without, and each is frozen during the other's turn.
const turns, turn = 50, time.Second

func BenchmarkBackupsWriter(b *testing.B) {
	forEachSize(b, func(b *testing.B, mebibytes int) {
		one, other := newFilledGarden(b, mebibytes), newFilledGarden(b, mebibytes)
		var with, without, ratios []float64
		for range 2 { // The gardens change places, in case one is faster.
			one.restart(b, one.store)
			other.restart(b, "")
			backedUp, plain := newWriters(b, one.Garden), newWriters(b, other.Garden)
			syscall.Sync()
			backedUp.signal(syscall.SIGSTOP)
			plain.signal(syscall.SIGSTOP)
			for range turns {
				slower, faster := backedUp.takeTurn(), plain.takeTurn()
				with, without, ratios = append(with, slower), append(without, faster), append(ratios, slower/faster)
			}
			backedUp.signal(syscall.SIGCONT)
			plain.signal(syscall.SIGCONT)
			one.AwaitBackup(b, harness.DemoShoot(), "Recording")
			one, other = other, one
		}
		report(b, map[string]float64{
			"writes/s-with": mean(with), "writes/s-without": mean(without),
			"%-kept": 100 * mean(with) / mean(without), "%-margin": 100 * marginOfMean(ratios),
		})
	})
}

// writers update a ConfigMap of 1 KiB each, as fast as they can.
type writers struct {
	b         *testing.B
	demo      harness.Cluster
	objects   [4]corev1.ConfigMap
	processes []harness.Child
}

func newWriters(b *testing.B, g *harness.Garden) *writers {
	w := &writers{b: b, demo: g.ShootCluster(b, "garden-dev/demo")}
	w.processes = append(g.Children(b), harness.Child{PID: g.Command.Process.Pid})
	b.Cleanup(func() { // A frozen server would not notice that `up` has ended.
		for _, process := range harness.Survivors(b, w.processes) {
			_ = syscall.Kill(process.PID, syscall.SIGCONT)
		}
	})
	for i := range w.objects {
		w.objects[i].ObjectMeta = harness.In("default", harness.UniqueName())
		w.demo.MustCreate(b, &w.objects[i])
	}
	return w
}

func (w *writers) signal(signal syscall.Signal) {
	for _, process := range w.processes {
		require.NoError(w.b, syscall.Kill(process.PID, signal))
	}
}

// takeTurn returns the writes per second.
func (w *writers) takeTurn() float64 {
	w.signal(syscall.SIGCONT)
	defer w.signal(syscall.SIGSTOP)
	var written atomic.Int64
	began := time.Now()
	times(w.b, len(w.objects), func(i int) error {
		for time.Since(began) < turn {
			w.objects[i].Data = map[string]string{"value": strings.Repeat(rand.Text(), 40)}
			if err := w.demo.Update(w.b.Context(), &w.objects[i]); err != nil {
				return err
			}
			written.Add(1)
		}
		return nil
	})
	return float64(written.Load()) / time.Since(began).Seconds()
}

func mean(samples []float64) (result float64) {
	for _, sample := range samples {
		result += sample / float64(len(samples))
	}
	return result
}

// marginOfMean returns two standard errors, which is about half of a 95% confidence interval.
func marginOfMean(samples []float64) float64 {
	n, centre, squares := float64(len(samples)), mean(samples), 0.0
	for _, sample := range samples {
		squares += (sample - centre) * (sample - centre)
	}
	return 2 * math.Sqrt(squares/(n-1)/n)
}
