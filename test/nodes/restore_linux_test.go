package nodes

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
)

var sleeper = regexp.MustCompile(` sleep (700\d)\n`)

// startSleeper runs a pod whose process the host can tell from all others, by its number of seconds.
func (w *work) startSleeper(t *testing.T, seconds string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: harness.In("default", "sleep-"+seconds)}
	pod.Spec.Containers = []corev1.Container{{Name: "sleep", Image: "web:1", Command: []string{"sleep", seconds}}}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(1))
	w.MustCreate(t, pod)
	w.awaitSleepers(t, seconds)
	return pod
}

// awaitSleepers waits until the nodes run exactly these.
func (w *work) awaitSleepers(t *testing.T, want ...string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		var running []string
		for _, process := range w.machineProcesses(t) {
			if found := sleeper.FindStringSubmatch(process.Args); found != nil {
				running = append(running, found[1])
			}
		}
		assert.Equal(c, want, running)
	})
}

func (w *work) kubelets(t *testing.T) []harness.Child {
	isOther := func(c harness.Child) bool { return !strings.Contains(c.Args, "kubelet") }
	return slices.DeleteFunc(w.machineProcesses(t), isOther)
}

func (w *work) restore(t *testing.T, moment string) {
	t.Helper()
	w.garden.Espalier(t, "restore", "garden-dev/work", "--to", moment, "--yes").Succeeds(t)
}

// assertKubeletsFollowARestore leaves the cluster with the pods that it had.
func (w *work) assertKubeletsFollowARestore(t *testing.T) {
	t.Log("Kubelets that keep running through a restore start a pod that returns, and stop one that is younger.")
	deleted := w.startSleeper(t, "7001")
	moment := w.garden.Moment(t, w.shoot)
	w.Kubectl(t, "delete", "pod", deleted.Name).Succeeds(t)
	w.startSleeper(t, "7002")
	kubelets := w.kubelets(t)
	require.Len(t, kubelets, 2)

	w.restore(t, moment)

	w.awaitSleepers(t, "7001")
	assert.Len(t, harness.Survivors(t, kubelets), len(kubelets))
	w.Kubectl(t, "delete", "pod", deleted.Name).Succeeds(t)
	w.awaitWorkload(t)
}
