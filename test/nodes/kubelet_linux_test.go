package nodes

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

// assertStockKubeletJoins runs the kubelet of PATH in a pod, which keeps it from the host. It reaches the API server as
// any pod does, by the name kubernetes.default.
func (w *work) assertStockKubeletJoins(t *testing.T, images string) {
	kubelet := harness.Must(exec.LookPath("kubelet"))(t)
	nodetest.Save(t, images, "kubelet:1", nodetest.Image(t, kubelet))
	w.Kubectl(t, "apply", "-f", "testdata/stock-kubelet.yaml").Succeeds(t)

	node := &corev1.Node{ObjectMeta: harness.Named("stock")}
	w.Await(t, node, func(c *assert.CollectT) { assert.NotEmpty(c, node.Status.NodeInfo.KubeletVersion) })
	w.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=3m", "node/stock").Succeeds(t)
	assert.Contains(t, harness.Start(t, nil, kubelet, "--version").Succeeds(t), node.Status.NodeInfo.KubeletVersion)
}
