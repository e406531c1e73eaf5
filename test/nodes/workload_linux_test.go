package nodes

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

// The garden runs as root here, which its nodes must not.
func TestAShootRunsWorkloads(t *testing.T) {
	nodetest.Need(t, "helm", "kubelet")
	// It must differ from web:1. A kubelet that has pulled an image wants to pull it under each other name too.
	serveOutside(t, nodetest.Image(t, harness.Build(t, "test/nodes/internal/web"), "/bin/true"))
	images, before := webImages(t, t.TempDir()), stateOfHost(t)
	w := connect(t, harness.Up(t, t.TempDir(), "--apply", workers,
		"--node-images", images, "--node-registry", "registry.test="+localRegistry))
	w.installChart(t)
	pods := w.webPods(t)
	first, second := pods[0], pods[1]

	t.Run("the garden reports its nodes", func(t *testing.T) {
		w.garden.Await(t, w.shoot, func(c *assert.CollectT) {
			for _, name := range []string{"EveryNodeReady", "SystemComponentsHealthy"} {
				assert.EqualValues(c, "True", harness.Condition(w.shoot.Status.Conditions, name).Status, name)
			}
		})
		assert.Contains(t, w.garden.Espalier(t, "status").Succeeds(t), "2 of 2 machines Ready")
		explained := w.garden.Espalier(t, "explain", "shoot/work", "-n", "garden-dev").Succeeds(t)
		assert.Regexp(t, `Machine pool-2 +Ready`, explained)
		info := w.Kubectl(t, "get", "cm", "shoot-info", "-n", "kube-system", "-oyaml").Succeeds(t)
		assert.Contains(t, info, "shootName: work")
	})
	t.Run("the chart's hook and webhook work", func(t *testing.T) {
		assert.Contains(t, w.shell(t, first.Name, "cat /data/from-hook").Succeeds(t), "web on pool-")
		err := w.Create(t.Context(), &corev1.LimitRange{ObjectMeta: harness.In("default", "denied")})
		assert.ErrorContains(t, err, "web says no")
	})
	t.Run("logs, cp and port-forward work", func(t *testing.T) {
		assert.Contains(t, w.Kubectl(t, "logs", first.Name).Succeeds(t), "web is serving")
		w.Kubectl(t, "cp", harness.WriteFile(t, "copied"), first.Name+":/copy").Succeeds(t)
		assert.Equal(t, "copied", w.shell(t, first.Name, "cat /copy").Succeeds(t))
		forward := w.Kubectl(t, "port-forward", second.Name, ":80")
		defer forward.Kill()
		address := forward.Prints(t, `127\.0\.0\.1:\d+`)[0]
		assert.Equal(t, "web on "+second.Spec.NodeName, harness.Must(get("http://"+address))(t))
	})
	t.Run("a Service leads to the pods on both nodes", func(t *testing.T) {
		answers := w.shell(t, first.Name, "for i in $(seq 40); do wget -qO- http://web.default; done").Succeeds(t)
		assert.Contains(t, answers, "web on "+first.Spec.NodeName)
		assert.Contains(t, answers, "web on "+second.Spec.NodeName)
	})
	t.Run("the issuer's name leads to the API server", func(t *testing.T) {
		name := w.shoot.Status.TechnicalID + ".espalier.internal"
		address := w.Kubectl(t, "get", "service/kubernetes", "-o=jsonpath={.spec.clusterIP}").Succeeds(t)
		assert.Contains(t, w.shell(t, first.Name, "nslookup -type=a "+name).Succeeds(t), name+"\nAddress: "+address)
		asIssuer := rest.CopyConfig(w.Config)
		asIssuer.ServerName = name
		harness.AwaitUser(t, asIssuer, "admin")
	})
	t.Run("the host reaches a LoadBalancer", func(t *testing.T) {
		url := w.webURL(t)
		assert.Regexp(t, `^http://127\.[\d.]+:80$`, url)
		assert.Contains(t, harness.Must(get(url))(t), "web on pool-")
	})
	t.Run("a pod reaches the outside", func(t *testing.T) {
		answer := w.shell(t, first.Name, "wget -qO- http://outside.test:"+greetingPort).Succeeds(t)
		assert.Equal(t, "hello from outside", answer)
	})
	t.Run("images come from the outside, from a named registry, and from a folder", func(t *testing.T) {
		nodetest.Save(t, images, "late:1", nodetest.Image(t))
		for name, image := range map[string]string{"hub": "nginx", "named": "registry.test/library/nginx", "late": "late:1"} {
			w.Kubectl(t, "create", "deployment", name, "--image", image, "--replicas", "2").Succeeds(t)
		}
		w.Kubectl(t, "wait", "--for=condition=Available", "--timeout=3m", "deployment", "hub", "named", "late").Succeeds(t)
	})
	t.Run("an archive that is no image is reported", func(t *testing.T) {
		path := filepath.Join(images, "notes.tar")
		require.NoError(t, os.WriteFile(path, []byte("not an image"), 0o600))
		harness.Eventually(t, func(c *assert.CollectT) {
			explained := w.garden.Espalier(t, "explain", "shoot/work", "-n", "garden-dev")
			explained.Wait(t)
			assert.Contains(c, explained.Stdout.String(), "importing notes.tar fails")
		})
		require.NoError(t, os.Remove(path))
	})
	t.Run("a running pod cannot be resized", func(t *testing.T) {
		pod := first.DeepCopy()
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}
		err := w.SubResource("resize").Patch(t.Context(), pod, client.StrategicMergeFrom(&first))
		assert.ErrorContains(t, err, "node without support for resize")
	})
	t.Run("a node is isolated", func(t *testing.T) { w.assertIsolation(t, before) })
	t.Run("a node reads only its pods' Secrets", w.assertNodeAuthorizer)
	t.Run("no volume deletes the host's files", w.assertNoHostPathDeleter)
	t.Run("a stock kubelet joins", func(t *testing.T) { w.assertStockKubeletJoins(t, images) })
}
