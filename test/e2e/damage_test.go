package e2e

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
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

var startForEach = flag.Bool("start-for-each", false,
	"in the suite long, start `up` once for each lost file that it can make again, and not once for all of them")

// damagedGarden is a garden and a Shoot whose files a test damages.
// Both are reached with the kubeconfigs of their first start.
type damagedGarden struct {
	*harness.Garden
	t                   *testing.T
	s                   *gardenv1beta1.Shoot
	clusters            []harness.Cluster
	gardenDir, shootDir string
	secrets             []string
}

func newDamagedGarden(t *testing.T) *damagedGarden {
	v := &damagedGarden{t: t, Garden: harness.Up(t, t.TempDir(), "--apply", harness.Quickstart), s: harness.DemoShoot()}
	v.gardenDir, v.shootDir = filepath.Join(v.Dir, "garden"), filepath.Join(v.Dir, "shoots", "shoot--dev--demo")
	v.clusters = []harness.Cluster{v.Cluster, v.ShootCluster(t, "garden-dev/demo")}
	v.AwaitHealthy(t, v.s)
	// kube-controller-manager is healthy before it has read its key files, and exits if they are gone by then.
	// Its controllers run only after that, and one of them writes this ConfigMap.
	for _, c := range v.clusters {
		c.Await(t, &corev1.ConfigMap{ObjectMeta: harness.In("default", "kube-root-ca.crt")}, func(*assert.CollectT) {})
	}
	v.write()
	return v
}

// write adds a Secret to both clusters.
func (v *damagedGarden) write() {
	v.t.Helper()
	name := harness.UniqueName()
	for _, c := range v.clusters {
		harness.Eventually(v.t, func(collect *assert.CollectT) {
			ctx, cancel := context.WithTimeout(v.t.Context(), 10*time.Second)
			defer cancel()
			secret := &corev1.Secret{ObjectMeta: harness.In("default", name), StringData: map[string]string{"name": name}}
			assert.NoError(collect, client.IgnoreAlreadyExists(c.Create(ctx, secret)))
		})
	}
	v.secrets = append(v.secrets, name)
}

// hasAllData checks that both clusters take a write, and can decrypt all that was written before.
func (v *damagedGarden) hasAllData() {
	v.t.Helper()
	v.write()
	for _, c := range v.clusters {
		harness.Eventually(v.t, func(collect *assert.CollectT) {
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
func (v *damagedGarden) health(pattern string) {
	v.t.Helper()
	v.Await(v.t, v.s, func(c *assert.CollectT) {
		found := harness.Condition(v.s.Status.Conditions, "ControlPlaneHealthy")
		assert.Regexp(c, "^"+pattern, fmt.Sprint(found.Status, ": ", found.Message))
	})
}

// seedReports awaits what the garden's own Seed says about the garden's files.
func (v *damagedGarden) seedReports(pattern string) {
	v.t.Helper()
	local := &gardenv1beta1.Seed{ObjectMeta: harness.Named("local")}
	v.Await(v.t, local, func(c *assert.CollectT) {
		assert.Regexp(c, pattern, harness.Condition(local.Status.Conditions, "healthy.espalier.dev/garden-files").Message)
	})
}

// printsFromNowOn returns a function that awaits output of `up` which has not been printed yet.
func (v *damagedGarden) printsFromNowOn() func(pattern string) {
	seen := len(v.Stdout.String())
	return func(pattern string) {
		v.t.Helper()
		harness.Eventually(v.t, func(c *assert.CollectT) { assert.Regexp(c, pattern, v.Stdout.String()[seen:]) })
	}
}

func (v *damagedGarden) stop() {
	v.t.Helper()
	require.Zero(v.t, v.Signal(v.t, syscall.SIGTERM))
}

func (v *damagedGarden) start() {
	v.t.Helper()
	v.Garden = harness.Up(v.t, v.Dir)
}

func (v *damagedGarden) signalEtcd(signal syscall.Signal) {
	for _, c := range v.Children(v.t) {
		if strings.Contains(c.Args, "child etcd") {
			require.NoError(v.t, syscall.Kill(c.PID, signal))
		}
	}
}

func TestLostAndDamagedFiles(t *testing.T) {
	suite.Need(t, suite.Long)
	// These are the package's longest tests, so they run before the parallel ones, not after them.
	run := func(name string, part func(*testing.T, *damagedGarden)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part(t, newDamagedGarden(t))
		})
	}
	run("running clusters outlive the loss of each file but those of etcd", damageRunningClusters)
	run("running clusters stop without each file of etcd and go on with it", damageRunningEtcds)
	run("stopped clusters refuse to start without each file that they need", damageStoppedClusters)
}

func damageRunningClusters(t *testing.T, v *damagedGarden) {
	children := v.Children(t)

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

	harmless := harmsOf(t, func(h harm) bool { return !h.isFatal() }, v.gardenDir, v.shootDir)
	for _, h := range harmless {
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
		harness.Eventually(t, func(c *assert.CollectT) {
			for path, content := range want {
				assert.Equal(c, content, harness.ReadFile(c, path), path)
			}
		})
		v.hasAllData()
	}

	assert.Len(t, harness.Survivors(t, children), serversWithOneShoot, "none has been restarted")
	v.stop()
	v.start()
	v.hasAllData()
}

func damageRunningEtcds(t *testing.T, v *damagedGarden) {
	for _, h := range harmsOf(t, harm.losesData, v.gardenDir, v.shootDir) {
		t.Log(h)
		prints := v.printsFromNowOn()
		v.signalEtcd(syscall.SIGSTOP) // A backup is taken at one moment.
		putBackGarden, putBackShoot := h.do(t, v.gardenDir), h.do(t, v.shootDir)
		v.signalEtcd(syscall.SIGCONT)

		prints("Trouble: .*" + h.complaint(v.gardenDir))
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Empty(c, v.Children(c), "nothing is acknowledged that would be lost")
		})
		putBackGarden()
		putBackShoot()
		v.hasAllData()
	}
}

func damageStoppedClusters(t *testing.T, v *damagedGarden) {
	v.AwaitHealthy(t, v.s)
	v.Change(t, v.s, harness.Hibernate)
	before := contentOf(t, v.shootDir)

	t.Log("The Shoot sleeps, and up runs.")
	for _, h := range harmsOf(t, harm.isFatal, v.shootDir) {
		t.Log(h)
		putBack := h.do(t, v.shootDir)
		v.health("False: " + h.complaint(v.shootDir))
		if h.part == "." {
			assert.Regexp(t, `! Shoot +garden-dev/demo +Unhealthy`, v.Espalier(t, "status").Succeeds(t))
			assert.Regexp(t, h.complaint(v.shootDir), v.Espalier(t, "status", "-o", "json").Succeeds(t))
		}
		putBack()
		v.health("True")
		require.Equal(t, before, contentOf(t, v.shootDir))
	}

	t.Log("It is woken without its folder, and has its data once that is back.")
	putBack := harm{part: "."}.do(t, v.shootDir)
	require.NoError(t, v.MergePatch(t, v.s, harness.Wake))
	v.Await(t, v.s, func(c *assert.CollectT) {
		assert.Equal(c, "Reconcile Error", harness.LastOperation(v.s))
		assert.Contains(c, v.s.Status.LastOperation.Description, v.shootDir+" is missing")
	})
	putBack()
	v.AwaitHealthy(t, v.s)
	v.hasAllData()

	t.Log("Up is stopped.")
	v.stop()
	before = contentOf(t, v.Dir)
	needed := func(h harm) bool { return h.isFatal() || h.part == recordPart }
	ofFormat := []harm{{part: "../format"}, {part: "../format", truncate: true}}
	for _, h := range append(harmsOf(t, needed, v.gardenDir), ofFormat...) {
		t.Log(h)
		putBack := h.do(t, v.gardenDir)
		if h.part == "../format" && h.truncate {
			require.NoError(t, os.Truncate(filepath.Join(v.Dir, "format"), 0)) // Half of it is the whole number.
		}
		assert.Regexp(t, h.complaint(v.gardenDir), harness.Start(t, nil, harness.Binary(t), "up", "--dir", v.Dir).Fails(t))
		putBack()
		require.Equal(t, before, contentOf(t, v.Dir))
	}
	for _, h := range harmsOf(t, needed, v.shootDir) {
		t.Log(h)
		putBack := h.do(t, v.shootDir)
		v.hostRefuses(h.complaint(v.shootDir))
		putBack()
		require.Equal(t, before, contentOf(t, v.Dir))
	}

	t.Log("Up starts without the Shoot's folder, and starts the Shoot once that is back.")
	putBack = harm{part: "."}.do(t, v.shootDir)
	v.start()
	assert.Contains(t, v.Stdout.String(), "Shoot garden-dev/demo: "+v.shootDir+" is missing")
	v.health("False: " + harm{part: "."}.complaint(v.shootDir))
	putBack()
	v.hasAllData()

	t.Log("What can be made again costs nothing.")
	spare := harmsOf(t, func(h harm) bool { return !needed(h) }, v.gardenDir, v.shootDir)
	spare = append(spare,
		harm{part: "../kubeconfig"},
		harm{part: "../kubeconfig", truncate: true},
		harm{part: "../lock"},
		harm{part: "../logs"},
	)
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
func (v *damagedGarden) hostRefuses(complaint string) {
	t := v.t
	t.Helper()
	dir := harness.Must(process.Open(t.Context(), v.Dir, harness.Binary(t), "child"))(t)
	host := process.NewHost(dir, 1, slog.New(slog.DiscardHandler))
	spec := shoot.ControlPlaneSpec{
		Established:       true,
		KubernetesVersion: v.s.Spec.Kubernetes.Version,
		ID: shoot.ControlPlaneID{
			Name:  shoot.TechnicalID(v.s.Status.TechnicalID),
			Shoot: object.Key(client.ObjectKeyFromObject(v.s)),
			UID:   object.UID(v.s.UID),
		},
	}
	assert.Empty(t, host.RestoreFor([]shoot.ControlPlaneSpec{spec}))
	assert.Regexp(t, complaint, harness.Must(host.Observe(t.Context(), spec.ID))(t).Damage)
	assert.Regexp(t, complaint, fmt.Sprint(host.Ensure(t.Context(), spec)))
	host.Stop()
	require.NoError(t, dir.Close())
}

func TestAFrozenServerIsRestartedAndItsShootCanBeHibernated(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	v := newDamagedGarden(t)
	freeze := func(component shoot.Component) []harness.Child {
		frozen := slices.DeleteFunc(v.ProcessesOf(t, v.s), func(c harness.Child) bool {
			return !strings.Contains(c.Args, "child "+string(component))
		})
		require.Len(t, frozen, 1)
		require.NoError(t, syscall.Kill(frozen[0].PID, syscall.SIGSTOP))
		t.Cleanup(func() {
			for _, c := range harness.Survivors(t, frozen) { // A stopped process does not notice that its parent is gone.
				_ = syscall.Kill(c.PID, syscall.SIGKILL)
			}
		})
		return frozen
	}

	frozen := freeze(shoot.Etcd)
	v.health("False: etcd is not ready")
	harness.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, harness.Survivors(c, frozen)) })
	v.hasAllData()
	v.health("True")

	freeze(shoot.APIServer)
	v.health("False: kube-apiserver is not ready")
	v.Change(t, v.s, harness.Hibernate)
	assert.Empty(t, v.ProcessesOf(t, v.s))
}
