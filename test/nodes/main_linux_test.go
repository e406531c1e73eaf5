package nodes

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// workers is the README's manifest. It has Project dev, a binding and Shoot work.
const workers = harness.Root + "/examples/workers.yaml"

func TestMain(m *testing.M) {
	nodetest.Isolate(suite.Nodes)
	harness.Main(m, harness.RareGC, "PATH=/usr/bin:/bin")
}

// work is the Shoot of examples/workers.yaml, with its garden. Its own methods reach the Shoot's cluster.
type work struct {
	harness.Cluster
	garden *harness.Garden
	shoot  *gardenv1beta1.Shoot
}

func connect(t *testing.T, g *harness.Garden) *work {
	t.Helper()
	w := &work{garden: g, shoot: &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-dev", "work")}}
	g.AwaitHealthy(t, w.shoot)
	w.Cluster = g.ShootCluster(t, "garden-dev/work")
	t.Cleanup(func() {
		if t.Failed() && !g.HasExited() {
			shown := w.Kubectl(t, "get", "nodes,pods,events", "-owide")
			shown.Wait(t)
			t.Log(&shown.Stdout)
		}
	})
	return w
}

// webImages returns a folder for --node-images, with the image web:1.
func webImages(t *testing.T, dir string) string {
	nodetest.Save(t, dir, "web:1", nodetest.Image(t, harness.Build(t, "test/nodes/internal/web")))
	return dir
}

func (w *work) installChart(t *testing.T) {
	t.Helper()
	helm := harness.Must(exec.LookPath("helm"))(t)
	harness.Start(t, w.Env(), helm, "install", "web", "testdata/chart", "--wait", "--timeout", "3m").Succeeds(t)
}

// webPods waits until the chart has two pods, and both are ready.
func (w *work) webPods(t *testing.T) []corev1.Pod {
	t.Helper()
	pods := &corev1.PodList{}
	harness.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, w.List(t.Context(), pods, client.InNamespace("default"), client.MatchingLabels{"app": "web"}))
		require.Len(c, pods.Items, 2)
		for _, pod := range pods.Items {
			require.Nil(c, pod.DeletionTimestamp)
			require.NotEmpty(c, pod.Status.ContainerStatuses)
			require.True(c, pod.Status.ContainerStatuses[0].Ready)
		}
	})
	return pods.Items
}

// webURL returns where the host reaches the chart's Service.
func (w *work) webURL(t *testing.T) (url string) {
	t.Helper()
	service := &corev1.Service{ObjectMeta: harness.In("default", "web")}
	w.Await(t, service, func(c *assert.CollectT) {
		require.Len(c, service.Status.LoadBalancer.Ingress, 1)
		ingress := service.Status.LoadBalancer.Ingress[0]
		url = fmt.Sprintf("http://%s:%d", ingress.IP, ingress.Ports[0].Port)
	})
	return url
}

// shell starts a command in a pod.
func (w *work) shell(t *testing.T, pod, command string) *harness.Program {
	t.Helper()
	return w.Kubectl(t, "exec", pod, "--", "sh", "-c", command)
}

// data returns the path on the host of something in the folder of the Shoot's machines.
func (w *work) data(path ...string) string {
	folder := fmt.Sprint(w.shoot.Status.TechnicalID, "_", w.shoot.UID)
	return filepath.Join(w.garden.Dir, "machines", folder, "data", filepath.Join(path...))
}

// get makes a connection of its own, and fails unless the answer is 200.
func get(url string) (string, error) {
	fresh := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Patience}
	response, err := fresh.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}
