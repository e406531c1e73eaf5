package nodes

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

const nobody = 65534

// ordinaryUser is "nobody", with subordinate IDs and a home that has copies of the programs.
type ordinaryUser struct{ home string }

func newOrdinaryUser(t *testing.T, programs ...string) ordinaryUser {
	home := harness.Must(os.MkdirTemp("", "espalier-user"))(t) //nolint:usetesting // Only root may enter t.TempDir.
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	harness.Start(t, nil, "/bin/cp", append(programs, home)...).Succeeds(t)
	require.NoError(t, os.Chown(home, nobody, nobody))
	for _, file := range []string{"/etc/subuid", "/etc/subgid"} {
		mountOver(t, file, harness.WriteFile(t, "nobody:2000000:65536\n"))
	}
	return ordinaryUser{home}
}

func (u ordinaryUser) up(t *testing.T, args ...string) *harness.Garden {
	espalier := []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", filepath.Join(u.home, "espalier")}
	return harness.UpWith(t, espalier, filepath.Join(u.home, "garden"), args...)
}

// manifest writes examples/workers.yaml with a Kubernetes version, and returns its path.
func (u ordinaryUser) manifest(t *testing.T, version string) string {
	path := filepath.Join(u.home, "workers.yaml")
	text := harness.ReadFile(t, workers) + "  kubernetes: {version: " + version + "}\n"
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// steadyRequests asks again and again until the returned function is called. That returns the answers and the failures.
func steadyRequests(t *testing.T, url string) (stop func() (answers []string, failures []error)) {
	ctx, cancel := context.WithCancel(t.Context())
	var answers []string
	var failures []error
	var asking sync.WaitGroup
	asking.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			if answer, err := get(url); err != nil {
				failures = append(failures, err)
			} else {
				answers = append(answers, answer)
			}
		}, 20*time.Millisecond)
	})
	return func() ([]string, []error) {
		cancel()
		asking.Wait()
		return answers, failures
	}
}

// awaitNodes waits until the cluster has just these nodes, all of one version.
func (w *work) awaitNodes(t *testing.T, version string, names ...string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		nodes := &corev1.NodeList{}
		require.NoError(c, w.List(t.Context(), nodes))
		var found []string
		for _, node := range nodes.Items {
			found = append(found, node.Name)
			assert.Equal(c, "v"+version, node.Status.NodeInfo.KubeletVersion)
		}
		assert.Equal(c, names, found)
	})
}

// awaitWorkload waits until the chart answers, and has what was written to its volume.
func (w *work) awaitWorkload(t *testing.T) {
	t.Helper()
	url := w.webURL(t)
	harness.Eventually(t, func(c *assert.CollectT) { harness.Must(get(url + "/peer"))(c) })
	harness.Eventually(t, func(c *assert.CollectT) {
		read := w.shell(t, w.webPods(t)[0].Name, "cat /data/kept")
		read.Wait(t)
		assert.Equal(c, "precious\n", read.Stdout.String(), "%s", &read.Stderr)
	})
}

func TestAnOrdinaryUsersWorkloadOutlivesItsNodes(t *testing.T) {
	node := nodetest.Need(t, "helm", "setpriv")
	user := newOrdinaryUser(t, harness.Binary(t), node)
	versions := controlplane.KubernetesVersions()
	newest, older := versions[0], versions[1]
	images := "--node-images=" + webImages(t, user.home)
	libraries := harness.WriteFile(t, harness.ReadFile(t, "/etc/ld.so.cache"))
	mountOver(t, "/etc/ld.so.cache", libraries)
	w := connect(t, user.up(t, "--apply", user.manifest(t, older), images,
		"--backup", filepath.Join(user.home, "store"), "--backup-key", filepath.Join(user.home, "key")))
	w.awaitNodes(t, older, "pool-1", "pool-2")
	w.installChart(t)
	w.shell(t, w.webPods(t)[0].Name, "echo precious > /data/kept").Succeeds(t)
	w.assertKubeletsFollowARestore(t)
	beforeTheUpgrade := w.garden.Moment(t, w.shoot)

	t.Log("A rolling upgrade loses no request, even after `go install` and ldconfig have replaced their files.")
	harness.Start(t, nil, "/usr/bin/install", node, user.home).Succeeds(t)
	require.NoError(t, os.Remove(libraries))
	stop := steadyRequests(t, w.webURL(t)+"/peer")
	w.garden.Change(t, w.shoot, harness.ToVersion(newest))
	w.awaitNodes(t, newest, "pool-3", "pool-4")
	answers, failures := stop()
	assert.Empty(t, failures)
	assert.Subset(t, answers, []string{"web on pool-1", "web on pool-2", "web on pool-3"})
	t.Logf("%d requests were answered.", len(answers))

	t.Log("A restore brings back the Nodes of before the upgrade. The present ones take their place and their pods.")
	w.restore(t, beforeTheUpgrade)
	w.awaitNodes(t, newest, "pool-3", "pool-4")
	w.awaitWorkload(t)

	t.Log("A killed node is replaced.")
	processes := w.machineProcesses(t)
	victim := slices.IndexFunc(processes, func(c harness.Child) bool {
		return strings.Contains(c.Args, "espalier-machine pool-3")
	})
	require.NoError(t, syscall.Kill(processes[victim].PID, syscall.SIGKILL))
	w.awaitNodes(t, newest, "pool-4", "pool-5")
	w.awaitWorkload(t)

	t.Log("Hibernation ends every process, and the workload returns.")
	w.garden.Change(t, w.shoot, harness.Hibernate)
	assert.Empty(t, w.machineProcesses(t))
	w.garden.Change(t, w.shoot, harness.Wake)
	w.awaitNodes(t, newest, "pool-6", "pool-7")
	w.awaitWorkload(t)
	assert.NotContains(t, w.Kubectl(t, "get", "events").Succeeds(t), "OutOf", "a new node rejects no pod")
	for _, machine := range []string{"pool-6", "pool-7"} {
		log := harness.ReadFile(t, w.data("disks", machine, "log", "kubelet.log"))
		assert.NotContains(t, log, "Certificate rotation detected", "that ends the watch of its Node")
		assert.NotContains(t, log, "Node does not have NodeReady condition", "pods are then bound too early")
	}

	t.Log("SIGKILL ends every process, and the workload returns on the same nodes.")
	processes = w.machineProcesses(t)
	w.garden.Kill()
	harness.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, harness.Survivors(c, processes)) })
	w = connect(t, user.up(t, images))
	w.awaitWorkload(t)
	w.awaitNodes(t, newest, "pool-6", "pool-7")

	t.Log("The volume outlives the Worker.")
	w.garden.Kubectl(t, "delete", "worker/work", "-n", w.shoot.Status.TechnicalID).Succeeds(t)
	assert.Empty(t, w.machineProcesses(t))
	w.garden.Kubectl(t, "annotate", "shoot/work", "-n", "garden-dev", "gardener.cloud/operation=reconcile").Succeeds(t)
	w.awaitNodes(t, newest, "pool-1", "pool-2")
	w.awaitWorkload(t)
	w.garden.AwaitHealthy(t, w.shoot)

	t.Log("Deletion leaves no process, mount or file.")
	processes = w.machineProcesses(t)
	folder := filepath.Dir(w.data())
	require.DirExists(t, folder)
	w.garden.ConfirmAndDelete(t, w.shoot)
	w.garden.AwaitGone(t, w.shoot)
	assert.Empty(t, harness.Survivors(t, processes))
	assert.NotContains(t, harness.ReadFile(t, "/proc/self/mounts"), user.home)
	assert.NoDirExists(t, folder)

	t.Log("The deletion is undone. The Shoot gets new machines, which run pods.")
	w.garden.Espalier(t, "restore", "garden-dev/work").Succeeds(t)
	w.awaitNodes(t, newest, "pool-1", "pool-2")
	w.startSleeper(t, "7003")
}

func TestWhatTheHostLacksIsInTheShootsStatusWithItsCure(t *testing.T) {
	node := nodetest.Need(t, "setpriv")
	user := newOrdinaryUser(t, harness.Binary(t))
	versions := slices.Sorted(slices.Values(controlplane.KubernetesVersions()))
	oldest, next := versions[0], versions[1]
	g := user.up(t)
	for _, o := range harness.ParseFile(t, user.manifest(t, oldest)) {
		g.MustCreate(t, o)
	}
	s := harness.MinimalShoot("garden-dev", "work")
	g.Await(t, s, func(c *assert.CollectT) {
		require.NotEmpty(c, s.Status.LastErrors)
		assert.Contains(c, s.Status.LastErrors[0].Description, "go install ./cmd/...")
	})

	t.Log("Once it is installed, the oldest Kubernetes version gets its nodes.")
	harness.Start(t, nil, "/usr/bin/install", node, user.home).Succeeds(t)
	w := connect(t, g)
	w.awaitNodes(t, oldest, "pool-1", "pool-2")

	t.Log("So does the next one.")
	g.Change(t, w.shoot, harness.ToVersion(next))
	w.awaitNodes(t, next, "pool-3", "pool-4")
}
