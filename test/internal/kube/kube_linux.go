package kube

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/test/internal/harness"
)

// Options describe a cluster. The zero value has one node of the newest Kubernetes.
type Options struct {
	Nodes   int
	Version string
	// WithEspalier offers the images of this checkout's release and of the earlier ones.
	WithEspalier bool
	// Alone runs the test before the package's parallel tests. It is for a test that fails on an overloaded machine.
	Alone bool
}

// Kube is a running cluster.
type Kube struct {
	harness.Cluster `json:"-"`
	// Home has the audit log, and Data the machines' disks and volumes.
	Home, Data string
	// PID is that of `espalier up`, from which all of the cluster's processes descend.
	PID int
}

// host is the Shoot that serves as the cluster. It avoids the default ranges, which the Shoots inside it use.
const host = `
spec:
  secretBindingName: local
  kubernetes:
    version: %s
    kubeAPIServer: {admissionPlugins: [{name: OwnerReferencesPermissionEnforcement}]}
  networking: {type: local, nodes: 10.10.0.0/16, pods: 10.11.0.0/16, services: 10.12.0.0/16}
  provider: {type: local, workers: [{name: pool, minimum: %d, maximum: %[2]d, machine: {type: local}}]}`

// FirstNode is the address of a new cluster's first node.
const FirstNode = "10.10.0.3"

// Start returns a cluster that lasts as long as the test. The test reaches its API and its load balancers.
func Start(t *testing.T, o Options) *Kube {
	t.Helper()
	k := &Kube{Home: t.TempDir()}
	espalier := filepath.Join(k.Home, "espalier")
	harness.Start(t, nil, "/bin/cp", harness.Binary(t), harness.Build(t, "cmd/espalier-node"), k.Home).Succeeds(t)
	registry := serveImages(t, o.WithEspalier)
	g := harness.UpWith(t, []string{espalier}, filepath.Join(k.Home, "garden"),
		"--node-registry", upstreamRegistry+"="+registry, "--node-registry", ownRegistry+"="+registry)
	k.PID = g.Command.Process.Pid
	k.auditChildrenOf(t, espalier)

	g.ApplyAll(t, harness.ParseFile(t, harness.Root+"/examples/workers.yaml")[:1])
	g.AwaitReady(t, &gardenv1beta1.Project{ObjectMeta: harness.Named("dev")})
	g.ApplyAll(t, harness.ParseFile(t, harness.Root+"/examples/workers.yaml")[1:3])
	version := cmp.Or(o.Version, controlplane.KubernetesVersion)
	s := harness.ShootWith(t, "garden-dev", fmt.Sprintf(host, version, max(o.Nodes, 1)))
	g.MustCreate(t, s)
	g.AwaitHealthy(t, s)
	// Like a garden's kubeconfig, this one is that of the user "admin", in the group system:masters.
	k.Cluster = harness.Connect(t, filepath.Join(g.Dir, "shoots", s.Status.TechnicalID, "pki", "admin.kubeconfig"))
	k.Data = filepath.Join(g.Dir, "machines", fmt.Sprint(s.Status.TechnicalID, "_", s.UID), "data")
	t.Cleanup(func() { k.logOnFailure(t, filepath.Join(g.Dir, "shoots", s.Status.TechnicalID, "logs")) })
	return k
}

// processes returns all that run in the cluster.
func (k *Kube) processes(t require.TestingT) []harness.Child { return harness.Descendants(t, k.PID) }

// ProcessOf returns the PID of a pod's program, which must have no children.
func (k *Kube) ProcessOf(t require.TestingT, pod string) int {
	all := k.processes(t)
	i := slices.IndexFunc(all, func(c harness.Child) bool {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", c.PID)) // It may have ended.
		return bytes.Contains(environment, []byte("HOSTNAME="+pod+"\x00"))
	})
	require.GreaterOrEqual(t, i, 0, "pod %s has no process", pod)
	return all[i].PID
}

// ProcessOfNode returns the PID with which all of a node's processes end.
func (k *Kube) ProcessOfNode(t require.TestingT, node string) int {
	all := k.processes(t)
	i := slices.IndexFunc(all, func(c harness.Child) bool { return strings.Contains(c.Args, "espalier-machine "+node) })
	require.GreaterOrEqual(t, i, 0, "node %s has no process", node)
	return all[i].PID
}

// Volume returns the folder that has a claim's files.
func (k *Kube) Volume(t testing.TB, namespace, claim string) string {
	bound := &corev1.PersistentVolumeClaim{}
	require.NoError(t, k.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: claim}, bound))
	require.NotEmpty(t, bound.Spec.VolumeName)
	return filepath.Join(k.Data, "volumes", bound.Spec.VolumeName)
}

// logOnFailure shows the state of the cluster, and the end of the logs of its containers and its control plane, if the
// test has failed.
func (k *Kube) logOnFailure(t testing.TB, controlPlaneLogs string) {
	if !t.Failed() {
		return
	}
	logs := slices.Concat(
		harness.Must(filepath.Glob(filepath.Join(k.Data, "disks/*/log/pods/*/*/*.log")))(t),
		harness.Must(filepath.Glob(filepath.Join(controlPlaneLogs, "*.log")))(t),
	)
	for _, path := range logs {
		log, _ := os.ReadFile(path) // Its pod may just have gone.
		t.Logf("%s:\n%s", strings.TrimPrefix(path, k.Data), log[max(0, len(log)-2000):])
	}
	for _, args := range [][]string{
		{"events", "--field-selector=type=Warning"},
		{"nodes,pods", "-owide"},
		{"namespaces", "--field-selector=status.phase=Terminating", "-oyaml"},
	} {
		shown := k.Kubectl(t, append([]string{"get", "--all-namespaces"}, args...)...)
		shown.Wait(t)
		t.Log("\n", &shown.Stdout, &shown.Stderr)
	}
}
