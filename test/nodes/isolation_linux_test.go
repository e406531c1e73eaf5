package nodes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// stateOfHost returns what a kubelet, a runtime or kube-proxy would change if it ran on the host.
func stateOfHost(t *testing.T) map[string]string {
	state := map[string]string{
		"firewall":   harness.Start(t, nil, "/usr/sbin/nft", "list", "ruleset").Succeeds(t),
		"interfaces": fmt.Sprint(harness.Must(filepath.Glob("/proc/sys/net/ipv4/conf/*"))(t)),
	}
	for _, path := range []string{
		"self/mounts", "net/route",
		"sys/net/ipv4/ip_forward", "sys/vm/overcommit_memory", "sys/kernel/panic", "sys/kernel/keys/root_maxkeys",
	} {
		state[path] = harness.ReadFile(t, "/proc/"+path)
	}
	return state
}

// privilegedPod has all that a cluster's admin can ask for.
const privilegedPod = `
apiVersion: v1
kind: Pod
metadata: {name: privileged, namespace: default}
spec:
  hostNetwork: true
  hostPID: true
  containers:
  - {name: main, image: "web:1", command: [sleep, inf], securityContext: {privileged: true},
     volumeMounts: [{name: node, mountPath: /node}]}
  volumes: [{name: node, hostPath: {path: /}}]
`

func (w *work) assertIsolation(t *testing.T, before map[string]string) {
	w.KubectlApply(t, privilegedPod)
	w.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=3m", "pod/privileged").Succeeds(t)
	inPod := func(command string) *harness.Program { return w.shell(t, "privileged", command) }

	assert.Equal(t, before, stateOfHost(t))
	processes := w.machineProcesses(t)
	require.NotEmpty(t, processes)
	for _, p := range processes {
		if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID)); err == nil {
			assert.NotRegexp(t, `(?m)^[UG]id:.*\b0\b`, string(status), p.Args)
		}
		if cgroups, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", p.PID)); err == nil {
			assert.Equal(t, harness.ReadFile(t, "/proc/self/cgroup"), string(cgroups), p.Args)
		}
	}

	assert.Contains(t, inPod("cat /node/etc/os-release").Succeeds(t), "Espalier")
	// The second folder is where other Shoots have their machines.
	for _, dir := range []string{w.garden.Dir, filepath.Join(w.garden.Dir, "machines"), w.data(), w.data("volumes")} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "marker"), nil, 0o644))
	}
	const search = "find /node -name usr -prune -o -name proc -prune -o -name sys -prune -o -name marker -print; true"
	found := inPod(search).Succeeds(t)
	assert.Contains(t, found, "/node/mnt/volumes/marker")
	for path := range strings.Lines(found) {
		assert.Contains(t, path, "/mnt/volumes/marker")
	}
	assert.NotContains(t, inPod("ps").Succeeds(t), "kube-apiserver")

	const gateway = "10.250.0.2"
	fetch := func(host string) *harness.Program { return inPod("wget -qO- http://" + host + ":" + greetingPort) }
	fetch(outsideAddress).Succeeds(t)
	harness.Must(get("http://" + linkLocalAddress + ":" + greetingPort))(t)
	for _, host := range []string{linkLocalAddress, gateway} {
		assert.Contains(t, fetch(host).Fails(t), "Connection refused", host)
	}
}

// machineProcesses returns the supervisors of the garden's machines, and all that is below them.
func (w *work) machineProcesses(t *testing.T) (all []harness.Child) {
	for _, child := range w.garden.Children(t) {
		if strings.Contains(child.Args, "espalier-network") {
			all = append(append(all, child), harness.Descendants(t, child.PID)...)
		}
	}
	return all
}

func (w *work) assertNodeAuthorizer(t *testing.T) {
	w.MustCreate(t, &corev1.Secret{ObjectMeta: harness.In("default", "unused")})
	config := rest.AnonymousClientConfig(w.Config)
	pki := w.data("disks", "pool-1", "lib", "kubelet", "pki")
	// The link's target is a path on the machine.
	target := harness.Must(os.Readlink(filepath.Join(pki, "kubelet-client-current.pem")))(t)
	config.CertFile = filepath.Join(pki, filepath.Base(target))
	config.KeyFile = config.CertFile
	asNode := kubernetes.NewForConfigOrDie(config).CoreV1()

	_, err := asNode.Secrets("default").Get(t.Context(), "web", metav1.GetOptions{})
	assert.NoError(t, err, "one of its pods mounts this one")
	_, err = asNode.Secrets("default").Get(t.Context(), "unused", metav1.GetOptions{})
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
	_, err = asNode.Nodes().Patch(t.Context(), "pool-2", "application/merge-patch+json",
		[]byte(`{"metadata":{"labels":{"a":"b"}}}`), metav1.PatchOptions{})
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
}

// Kubernetes' deleter removes any path below /tmp.
func (w *work) assertNoHostPathDeleter(t *testing.T) {
	dir := harness.Must(os.MkdirTemp("/tmp", "espalier-volume"))(t) //nolint:usetesting // It must be below /tmp.
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	w.KubectlApply(t, `
apiVersion: v1
kind: PersistentVolume
metadata: {name: host}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Delete
  claimRef: {namespace: default, name: gone, uid: gone}
  hostPath: {path: `+dir+`}`)

	volume := &corev1.PersistentVolume{ObjectMeta: harness.Named("host")}
	w.Await(t, volume, func(c *assert.CollectT) { assert.Equal(c, corev1.VolumeFailed, volume.Status.Phase) })
	assert.DirExists(t, dir)
}
