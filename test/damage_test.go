package test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

var startForEach = flag.Bool("start-for-each", false, "start `up` for each lost file that it can make again, and not once for all")

// victim is a garden and a Shoot whose files a test damages. Both are reached with the kubeconfigs of their first start.
type victim struct {
	*garden
	t                   *testing.T
	s                   *gardenv1beta1.Shoot
	clusters            []cluster
	gardenDir, shootDir string
	secrets             []string
}

func newVictim(t *testing.T) *victim {
	v := &victim{t: t, garden: up(t, t.TempDir(), "--apply", quickstart), s: demoShoot()}
	v.gardenDir, v.shootDir = filepath.Join(v.dir, "garden"), filepath.Join(v.dir, "shoots", "shoot--dev--demo")
	v.clusters = []cluster{v.cluster, v.shoot(t, "garden-dev/demo")}
	v.awaitHealthy(t, v.s)
	v.write()
	return v
}

// write adds a Secret to both clusters.
func (v *victim) write() {
	v.t.Helper()
	name := uniqueName()
	for _, c := range v.clusters {
		eventually(v.t, func(collect *assert.CollectT) {
			ctx, cancel := context.WithTimeout(v.t.Context(), 10*time.Second)
			defer cancel()
			secret := &corev1.Secret{ObjectMeta: in("default", name), StringData: map[string]string{"name": name}}
			assert.NoError(collect, client.IgnoreAlreadyExists(c.Create(ctx, secret)))
		})
	}
	v.secrets = append(v.secrets, name)
}

// hasAllData checks that both clusters take a write, and can decrypt all that was written before.
func (v *victim) hasAllData() {
	v.t.Helper()
	v.write()
	for _, c := range v.clusters {
		eventually(v.t, func(collect *assert.CollectT) {
			list := &corev1.SecretList{}
			require.NoError(collect, c.List(v.t.Context(), list, client.InNamespace("default")))
			var found []string
			for _, secret := range list.Items {
				found = append(found, string(secret.Data["name"]))
			}
			assert.ElementsMatch(collect, v.secrets, found)
		})
	}
}

// health awaits the Shoot's condition ControlPlaneHealthy, as "Status: message".
func (v *victim) health(pattern string) {
	v.t.Helper()
	v.await(v.t, v.s, func(c *assert.CollectT) {
		found := condition(v.s.Status.Conditions, "ControlPlaneHealthy")
		assert.Regexp(c, "^"+pattern, fmt.Sprint(found.Status, ": ", found.Message))
	})
}

// seedReports awaits what the garden's own Seed says about the garden's files.
func (v *victim) seedReports(pattern string) {
	v.t.Helper()
	local := &gardenv1beta1.Seed{ObjectMeta: named("local")}
	v.await(v.t, local, func(c *assert.CollectT) {
		assert.Regexp(c, pattern, condition(local.Status.Conditions, "healthy.espalier.dev/garden-files").Message)
	})
}

// printsFromNowOn returns a function that awaits output of `up` which has not been printed yet.
func (v *victim) printsFromNowOn() func(pattern string) {
	seen := len(v.stdout.String())
	return func(pattern string) {
		v.t.Helper()
		eventually(v.t, func(c *assert.CollectT) { assert.Regexp(c, pattern, v.stdout.String()[seen:]) })
	}
}

func (v *victim) stop() {
	v.t.Helper()
	require.Zero(v.t, v.signal(v.t, syscall.SIGTERM))
}

func (v *victim) start() {
	v.t.Helper()
	v.garden = up(v.t, v.dir)
}

func (v *victim) signalEtcd(signal syscall.Signal) {
	for _, c := range v.children(v.t) {
		if strings.Contains(c.args, "child etcd") {
			require.NoError(v.t, syscall.Kill(c.pid, signal))
		}
	}
}

func TestRunningClustersOutliveTheLossOfEachFileButEtcds(t *testing.T) {
	t.Parallel()
	v := newVictim(t)
	children := v.children(t)

	for _, h := range harmsOf(t, harm.losesKeys, v.gardenDir, v.shootDir) {
		t.Log(h)
		prints := v.printsFromNowOn()
		putBackGarden, putBackShoot := h.do(t, v.gardenDir), h.do(t, v.shootDir)
		prints("Trouble: " + h.complaint(v.gardenDir))
		v.health("False: " + h.complaint(v.shootDir))
		v.seedReports(h.complaint(v.gardenDir))
		v.hasAllData()
		putBackGarden()
		putBackShoot()
		prints("Ready again: the garden's files")
		v.seedReports("^$")
		v.health("True")
	}

	for _, h := range harmsOf(t, func(h harm) bool { return !h.isFatal() }, v.gardenDir, v.shootDir) {
		t.Log(h)
		want := map[string]string{}
		for _, folder := range []string{v.gardenDir, v.shootDir} {
			path := filepath.Join(folder, h.part)
			// Logs and etcd's spare files are not made again, and nothing reads them.
			if content, err := os.ReadFile(path); err == nil && !regexp.MustCompile(`\.(log|tmp|snap)$`).MatchString(path) {
				want[path] = string(content)
			}
			h.do(t, folder)
		}
		eventually(t, func(c *assert.CollectT) {
			for path, content := range want {
				assert.Equal(c, content, string(must(os.ReadFile(path))(c)), path)
			}
		})
		v.hasAllData()
	}

	assert.Len(t, survivors(t, children), 6, "none has been restarted")
	v.stop()
	v.start()
	v.hasAllData()
}

func TestRunningClustersStopWithoutEachOfEtcdsFilesAndGoOnWithIt(t *testing.T) {
	t.Parallel()
	v := newVictim(t)

	for _, h := range harmsOf(t, harm.losesData, v.gardenDir, v.shootDir) {
		t.Log(h)
		prints := v.printsFromNowOn()
		v.signalEtcd(syscall.SIGSTOP) // A backup is taken at one moment.
		putBackGarden, putBackShoot := h.do(t, v.gardenDir), h.do(t, v.shootDir)
		v.signalEtcd(syscall.SIGCONT)

		prints("Trouble: .*" + h.complaint(v.gardenDir))
		eventually(t, func(c *assert.CollectT) { assert.Empty(c, v.children(c), "nothing is acknowledged that would be lost") })
		putBackGarden()
		putBackShoot()
		v.hasAllData()
	}
}

func TestStoppedClustersRefuseToStartWithoutEachFileThatTheyNeed(t *testing.T) {
	t.Parallel()
	v := newVictim(t)
	v.change(t, v.s, hibernate)
	before := contentOf(t, v.shootDir)

	t.Log("The Shoot sleeps, and up runs.")
	for _, h := range harmsOf(t, harm.isFatal, v.shootDir) {
		t.Log(h)
		putBack := h.do(t, v.shootDir)
		v.health("False: " + h.complaint(v.shootDir))
		if h.part == "." {
			assert.Regexp(t, `! Shoot +garden-dev/demo +Unhealthy`, v.espalier(t, "status").succeeds(t))
			assert.Regexp(t, h.complaint(v.shootDir), v.espalier(t, "status", "-o", "json").succeeds(t))
		}
		putBack()
		v.health("True")
		require.Equal(t, before, contentOf(t, v.shootDir))
	}

	t.Log("It is woken without its folder, and has its data once that is back.")
	putBack := harm{part: "."}.do(t, v.shootDir)
	require.NoError(t, v.patch(t, v.s, wake))
	v.await(t, v.s, func(c *assert.CollectT) {
		assert.Equal(c, "Reconcile Error", operation(v.s))
		assert.Contains(c, v.s.Status.LastOperation.Description, v.shootDir+" is missing")
	})
	putBack()
	v.awaitHealthy(t, v.s)
	v.hasAllData()

	t.Log("Up is stopped.")
	v.stop()
	before = contentOf(t, v.dir)
	needed := func(h harm) bool { return h.isFatal() || h.part == recordPart }
	for _, h := range append(harmsOf(t, needed, v.gardenDir), harm{part: "../format"}, harm{part: "../format", truncate: true}) {
		t.Log(h)
		putBack := h.do(t, v.gardenDir)
		if h.part == "../format" && h.truncate {
			require.NoError(t, os.Truncate(filepath.Join(v.dir, "format"), 0)) // Half of it is the whole number.
		}
		assert.Regexp(t, h.complaint(v.gardenDir), start(t, nil, binary(t), "up", "--dir", v.dir).fails(t))
		putBack()
		require.Equal(t, before, contentOf(t, v.dir))
	}
	for _, h := range harmsOf(t, needed, v.shootDir) {
		t.Log(h)
		putBack := h.do(t, v.shootDir)
		v.hostRefuses(h.complaint(v.shootDir))
		putBack()
		require.Equal(t, before, contentOf(t, v.dir))
	}

	t.Log("Up starts without the Shoot's folder, and starts the Shoot once that is back.")
	putBack = harm{part: "."}.do(t, v.shootDir)
	v.start()
	assert.Contains(t, v.stdout.String(), "Shoot garden-dev/demo: "+v.shootDir+" is missing")
	v.health("False: " + harm{part: "."}.complaint(v.shootDir))
	putBack()
	v.hasAllData()

	t.Log("What can be made again costs nothing.")
	spare := harmsOf(t, func(h harm) bool { return !needed(h) }, v.gardenDir, v.shootDir)
	spare = append(spare, harm{part: "../kubeconfig"}, harm{part: "../kubeconfig", truncate: true}, harm{part: "../lock"}, harm{part: "../logs"})
	slices.Reverse(spare) // Files come before their folder.
	rounds := [][]harm{
		slices.DeleteFunc(slices.Clone(spare), func(h harm) bool { return !h.truncate }),
		slices.DeleteFunc(slices.Clone(spare), func(h harm) bool { return h.truncate }),
	}
	if *startForEach {
		rounds = slices.Collect(slices.Chunk(spare, 1))
	}
	for _, round := range rounds {
		t.Log(round)
		v.stop()
		for _, h := range round {
			h.do(t, v.gardenDir)
			h.do(t, v.shootDir)
		}
		v.start()
		v.hasAllData()
	}
}

// hostRefuses restores the Shoots as `up` does, but without the seconds that the garden takes to start.
func (v *victim) hostRefuses(complaint string) {
	t := v.t
	t.Helper()
	dir := must(process.Open(t.Context(), v.dir, binary(t), "child"))(t)
	host := process.NewHost(dir, 1, slog.New(slog.DiscardHandler))
	spec := shoot.ControlPlaneSpec{Established: true, KubernetesVersion: v.s.Spec.Kubernetes.Version, ID: shoot.ControlPlaneID{
		Name: shoot.TechnicalID(v.s.Status.TechnicalID), Shoot: object.Key(client.ObjectKeyFromObject(v.s)), UID: object.UID(v.s.UID),
	}}
	assert.Empty(t, host.RestoreFor([]shoot.ControlPlaneSpec{spec}))
	assert.Regexp(t, complaint, must(host.Observe(t.Context(), spec.ID))(t).Damage)
	assert.Regexp(t, complaint, fmt.Sprint(host.Ensure(t.Context(), spec)))
	host.Stop()
	require.NoError(t, dir.Close())
}

func TestAFrozenServerIsRestartedAndItsShootCanBeHibernated(t *testing.T) {
	t.Parallel()
	v := newVictim(t)
	freeze := func(component shoot.Component) []child {
		frozen := slices.DeleteFunc(v.planeOf(t, v.s), func(c child) bool { return !strings.Contains(c.args, "child "+string(component)) })
		require.Len(t, frozen, 1)
		require.NoError(t, syscall.Kill(frozen[0].pid, syscall.SIGSTOP))
		t.Cleanup(func() {
			for _, c := range survivors(t, frozen) { // A stopped process does not notice that its parent is gone.
				_ = syscall.Kill(c.pid, syscall.SIGKILL)
			}
		})
		return frozen
	}

	frozen := freeze(shoot.Etcd)
	v.health("False: etcd is not ready")
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, survivors(c, frozen)) })
	v.hasAllData()
	v.health("True")

	freeze(shoot.APIServer)
	v.health("False: kube-apiserver is not ready")
	v.change(t, v.s, hibernate)
	assert.Empty(t, v.planeOf(t, v.s))
}
