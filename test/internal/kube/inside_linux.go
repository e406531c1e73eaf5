package kube

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// inside, in the environment, tells a test process that it is in a pod's network. It holds a handover as JSON.
const inside = "ESPALIER_TEST_INSIDE"

type handover struct {
	Kube                 *Kube
	Kubeconfig, Resolver string
}

// ClientPod is in the namespace default. Run lends its network to the test.
const ClientPod = "test-client"

// Run gives a top-level test a cluster of its own. It starts the test again in the network of a pod, and calls body
// only there. So body and the programs that it starts reach Services by their names, as any pod does.
func Run(t *testing.T, o Options, body func(*Kube)) {
	t.Helper()
	if text := os.Getenv(inside); text != "" {
		var given handover
		require.NoError(t, json.Unmarshal([]byte(text), &given))
		require.NoError(t, syscall.Mount(given.Resolver, "/etc/resolv.conf", "", syscall.MS_BIND, ""))
		given.Kube.Cluster = harness.Connect(t, given.Kubeconfig)
		body(given.Kube)
		return
	}
	if !o.Alone {
		t.Parallel()
	}
	k := Start(t, o)
	pod := k.startClientPod(t)
	config := harness.Must(clientcmd.LoadFromFile(k.Kubeconfig))(t)
	for _, cluster := range config.Clusters {
		cluster.Server = "https://kubernetes.default.svc"
	}
	given := handover{
		Kube:       k,
		Kubeconfig: harness.WriteFile(t, string(harness.Must(clientcmd.Write(*config))(t))),
		Resolver:   harness.WriteFile(t, harness.ReadFile(t, pod+"/root/etc/resolv.conf")),
	}
	command := exec.CommandContext(t.Context(), "nsenter", "--net="+pod+"/ns/net", harness.Must(os.Executable())(t),
		"-test.v", "-test.timeout=30m", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), harness.Prebuild(t), inside+"="+string(harness.Must(json.Marshal(given))(t)))
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	harness.RunIsolated(t, command)
}

// startClientPod returns the pod's folder in /proc.
func (k *Kube) startClientPod(t *testing.T) string {
	pod := &corev1.Pod{ObjectMeta: harness.In("default", ClientPod)}
	pod.Spec.Containers = []corev1.Container{{Name: "sleep", Image: sleepImage}}
	k.MustCreate(t, pod)
	k.Await(t, pod, func(c *assert.CollectT) { assert.Equal(c, corev1.PodRunning, pod.Status.Phase) })
	return fmt.Sprint("/proc/", k.ProcessOf(t, ClientPod))
}
