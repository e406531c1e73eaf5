package bench

import (
	"cmp"
	"flag"
	"fmt"
	"reflect"
	"syscall"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

var (
	sleepers   = flag.Int("sleepers", 10_000, "the larger number of Shoots in BenchmarkSleepers")
	sleeperDir = flag.String("sleepers-dir", "", "`DIR` in which BenchmarkSleepers keeps its garden (default: a new one)")
)

const shootsPerProject = 10

// BenchmarkSleepers restarts one garden without Shoots, with a tenth of the sleeping Shoots, and with all of them.
func BenchmarkSleepers(b *testing.B) {
	dir, have := cmp.Or(*sleeperDir, b.TempDir()), 0
	for _, total := range []int{0, *sleepers / 10, *sleepers} {
		b.Run(fmt.Sprint(total), func(b *testing.B) {
			g := harness.Up(b, dir)
			began := time.Now()
			addSleepers(b, g, have, total)
			setup := time.Since(began)
			have = total
			namespace, before := *g.ReadyProject(b).Spec.Namespace, listShoots(b, g)
			g.Signal(b, syscall.SIGTERM)

			figures := measureRestart(b, dir, namespace, before)
			figures["setup-s"] = setup.Seconds()
			report(b, figures)
		})
	}
}

// addSleepers creates Shoots that wake on request, and returns once all have settled.
func addSleepers(b *testing.B, g *harness.Garden, have, total int) {
	const batch = 100 * shootsPerProject
	for ; have < total; have += batch {
		first, projects := have/shootsPerProject, min(batch, total-have)/shootsPerProject
		times(b, projects, func(i int) error {
			return client.IgnoreAlreadyExists(g.Create(b.Context(), benchProject(first+i)))
		})
		for i := range projects {
			p := benchProject(first + i)
			g.AwaitReady(b, p)
			times(b, shootsPerProject, func(i int) error {
				s := harness.MinimalShoot(*p.Spec.Namespace, fmt.Sprint("s", i))
				s.Annotations = map[string]string{"espalier.dev/asleep-since": time.Now().Format(time.RFC3339)}
				s.Spec.Hibernation = &gardenv1beta1.Hibernation{Enabled: new(true)}
				return client.IgnoreAlreadyExists(g.Create(b.Context(), s))
			})
		}
		until(b, 10*time.Second, func() bool {
			return count(listShoots(b, g), func(s *gardenv1beta1.Shoot) bool { return !hasSettled(s) }) == 0
		})
	}
}

func hasSettled(s *gardenv1beta1.Shoot) bool {
	return s.Status.IsHibernated && harness.Condition(s.Status.Conditions, "APIServerAvailable").Status == "True"
}

func listShoots(b *testing.B, g *harness.Garden) []gardenv1beta1.Shoot {
	all := &gardenv1beta1.ShootList{}
	require.NoError(b, g.List(b.Context(), all))
	return all.Items
}

func measureRestart(b *testing.B, dir, namespace string, before []gardenv1beta1.Shoot) map[string]float64 {
	const watched = 70 * time.Second // Each Shoot has a health check in a minute.
	began := time.Now()
	g := harness.Up(b, dir)
	defer g.Signal(b, syscall.SIGTERM)
	figures, pid := map[string]float64{"start-s": time.Since(began).Seconds()}, g.Command.Process.Pid

	fresh := harness.MinimalShoot(namespace, "fresh")
	began = time.Now()
	require.NoError(b, g.Create(b.Context(), fresh))
	until(b, 50*time.Millisecond, func() bool {
		require.NoError(b, g.Get(b.Context(), client.ObjectKeyFromObject(fresh), fresh))
		return harness.LastOperation(fresh) == "Create Succeeded"
	})
	figures["new-shoot-s"] = time.Since(began).Seconds()
	g.ConfirmAndDelete(b, fresh)
	g.AwaitGone(b, fresh)

	began = time.Now()
	g.Espalier(b, "status").Succeeds(b)
	figures["status-s"] = time.Since(began).Seconds()

	cpu := cpuOf(b, pid)
	time.Sleep(watched)
	figures["idle-cpu-%"] = 100 * (cpuOf(b, pid) - cpu).Seconds() / watched.Seconds()
	figures["espalier-MiB"] = memoryOf(pid)
	for _, server := range g.Children(b) {
		figures["servers-MiB"] += memoryOf(server.PID)
	}
	figures["written-shoots"] = 0
	for i, s := range listShoots(b, g) {
		isReconciled := !reflect.DeepEqual(s.Status.LastOperation, before[i].Status.LastOperation)
		isMaintained := !reflect.DeepEqual(s.Status.LastMaintenance, before[i].Status.LastMaintenance)
		if s.ResourceVersion != before[i].ResourceVersion && !isReconciled && !isMaintained {
			figures["written-shoots"]++
		}
	}
	figures["disk-MiB"] = diskOf(b, dir)
	return figures
}
