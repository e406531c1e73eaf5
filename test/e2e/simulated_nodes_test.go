package e2e

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// simulatedShoot is the cluster of examples/cloud.yaml.
type simulatedShoot struct {
	harness.Cluster
	garden *harness.Garden
	shoot  *gardenv1beta1.Shoot
}

func startSimulatedShoot(t *testing.T) simulatedShoot {
	g := harness.Up(t, t.TempDir(), "--simulate", "all", "--apply", "../../examples/cloud.yaml")
	s := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-shop", "prod")}
	return simulatedShoot{g.ShootCluster(t, "shoot/prod", "-n", "garden-shop"), g, s}
}

// awaitOutput repeats a kubectl command until its output matches.
func (s simulatedShoot) awaitOutput(t *testing.T, want, command string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		p := s.Kubectl(t, strings.Fields(command)...)
		p.Wait(t)
		assert.Regexp(c, want, p.Stdout.String())
	})
}

func (s simulatedShoot) run(t *testing.T, command string) string {
	t.Helper()
	return s.Kubectl(t, strings.Fields(command)...).Succeeds(t)
}

// wait runs `espalier wait`, which finds the garden by its directory.
func (s simulatedShoot) wait(t *testing.T, goal string) {
	t.Helper()
	p := harness.Start(t, nil, harness.Binary(t), "wait", "garden-shop/prod", "--dir", s.garden.Dir, "--for", goal)
	assert.Equal(t, "Shoot garden-shop/prod is "+goal+".\n", p.Succeeds(t))
}

func (s simulatedShoot) awaitNodesReady(t *testing.T, want bool) {
	t.Helper()
	s.garden.Await(t, s.shoot, func(c *assert.CollectT) {
		condition := harness.Condition(s.shoot.Status.Conditions, "EveryNodeReady")
		assert.NotEmpty(c, condition.Status)
		assert.Equal(c, want, condition.Status == gardenv1beta1.ConditionTrue, condition.Message)
	})
}

func TestAChartInstallsOnSimulatedNodesAndFollowsTheShootsLife(t *testing.T) {
	suite.Need(t, suite.Chart)
	t.Parallel()
	s := startSimulatedShoot(t)
	s.awaitNodesReady(t, true)
	assert.Regexp(t, `\A(\S+ +Ready .* v1\.36\.2\n){3}\z`, s.run(t, "get nodes --no-headers"))
	node := &corev1.Node{}
	require.NoError(t, s.Get(t.Context(), client.ObjectKey{Name: "general-1"}, node))
	assert.Subset(t, node.Labels, map[string]string{
		"kubernetes.io/arch":                       "amd64",
		"kubernetes.io/hostname":                   "general-1",
		"node.kubernetes.io/instance-type":         "m5.large",
		"topology.kubernetes.io/region":            "eu-west-1",
		"topology.kubernetes.io/zone":              "eu-west-1a",
		"worker.gardener.cloud/pool":               "general",
		"worker.gardener.cloud/kubernetes-version": "1.36.2",
	})
	assert.Equal(t, "2 8Gi", node.Status.Allocatable.Cpu().String()+" "+node.Status.Allocatable.Memory().String())

	env := append(s.Env(), "HOME="+t.TempDir())
	helm := harness.Must(exec.LookPath("helm"))(t)
	harness.Start(t, env, helm, "install", "workloads", "testdata/workloads", "--wait").Succeeds(t)
	assert.Regexp(t, `\A198\.1[89]\.`, s.run(t, "get service web -o jsonpath={.status.loadBalancer.ingress[0].ip}"))
	assert.Equal(t, "Bound Bound", s.run(t, "get pvc -o jsonpath={.items[*].status.phase}"))
	assert.Regexp(t, `\A100\.96\.\S+ 100\.96\.\S+\z`, s.run(t, "get pods -l app=web -o jsonpath={.items[*].status.podIP}"))
	assert.Contains(t, s.run(t, "logs db-0"), "The node is simulated")
	assert.Contains(t, s.Kubectl(t, "exec", "db-0", "--", "ls").Fails(t), "the node is simulated")

	t.Log("A new volume size rolls one pool, and the pods move.")
	const resize = `[{"op":"replace","path":"/spec/provider/workers/0/volume/size","value":"60Gi"}]`
	s.garden.Kubectl(t, "patch", "shoot/prod", "-n", "garden-shop", "--type=json", "-p", resize).Succeeds(t)
	s.wait(t, "ready")
	assert.Equal(t, "node/general-4\nnode/general-5\nnode/sandbox-3\n", s.run(t, "get nodes -o name"))
	s.awaitOutput(t, `\A2\z`, "get statefulset db -o jsonpath={.status.readyReplicas}")

	t.Log("The nodes outlast a restart, and the API answers once the wait is over.")
	s.garden.Signal(t, syscall.SIGTERM)
	s.garden = harness.Up(t, s.garden.Dir)
	s.wait(t, "ready")
	assert.Equal(t, "node/general-4\nnode/general-5\nnode/sandbox-3\n", s.run(t, "get nodes -o name"))
	s.run(t, "delete pod db-0")
	s.awaitOutput(t, "simulated", "logs db-0")

	t.Log("Hibernation takes the nodes, and the workload returns on new ones.")
	require.NoError(t, s.garden.MergePatch(t, s.shoot, harness.Hibernate))
	s.wait(t, "hibernated")
	kubeconfig := s.garden.Espalier(t, "kubeconfig", "garden-shop/prod", "--expiration", "48h")
	kubeconfig.Succeeds(t)
	assert.Regexp(t, `grants less than 48h.*\n.* is hibernated`, kubeconfig.Stderr.String())
	require.NoError(t, s.garden.MergePatch(t, s.shoot, `{"spec":{"hibernation":{"enabled":false}}}`))
	s.wait(t, "ready")
	assert.Equal(t, "node/general-6\nnode/general-7\nnode/sandbox-8\n", s.run(t, "get nodes -o name"))
	s.awaitOutput(t, `\A2\z`, "get statefulset db -o jsonpath={.status.readyReplicas}")

	s.garden.ConfirmAndDelete(t, s.shoot)
	s.wait(t, "deleted")
}

func TestSimulatedNodesScaleAndFailLikeRealOnes(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	s := startSimulatedShoot(t)
	s.KubectlApply(t, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: big}
spec:
  replicas: 7
  selector: {matchLabels: {app: big}}
  template:
    metadata: {labels: {app: big}}
    spec:
      nodeSelector: {worker.gardener.cloud/pool: general}
      containers: [{name: big, image: big, resources: {requests: {cpu: 1500m}}}]`)
	s.awaitOutput(t, `\A5\z`, "get deployment big -o jsonpath={.status.readyReplicas}")
	assert.Equal(t, 6, strings.Count(s.run(t, "get nodes -o name"), "\n"), "the pool's maximum is 5")
	s.run(t, "scale deployment big --replicas 1")
	s.awaitOutput(t, `\A(node/.*\n){3}\z`, "get nodes -o name")

	for name, script := range map[string]string{"crashes": "crash", "fails": "error", "misspelt": "crush"} {
		s.run(t, "run "+name+" --image any --annotations espalier.dev/simulate="+script)
	}
	s.awaitOutput(t, `(?s)crashes +0/1 +CrashLoopBackOff +[1-9].*fails +0/1 +Error.*misspelt +0/1 +CreateContainerConfig`,
		"get pods crashes fails misspelt")
	assert.Contains(t, s.run(t, "describe pod misspelt"), `"crush": the action must be`)
	s.run(t, "annotate pod crashes espalier.dev/simulate-")
	s.awaitOutput(t, `1/1 +Running`, "get pod crashes")
	s.run(t, "delete pods crashes fails misspelt")

	s.awaitNodesReady(t, true)
	s.run(t, "annotate node sandbox-3 espalier.dev/simulate=unhealthy")
	s.awaitOutput(t, "NotReady", "get node sandbox-3")
	s.awaitNodesReady(t, false)
	s.run(t, "annotate node sandbox-3 espalier.dev/simulate-")
	s.awaitNodesReady(t, true)

	t.Log("An operation waits for a node that is slow to join, until the script changes.")
	const grow = `[{"op":"replace","path":"/spec/provider/workers/0/minimum","value":3},
		{"op":"add","path":"/metadata/annotations/espalier.dev~1simulate","value":"Node/general=delay:1h"}]`
	s.garden.Kubectl(t, "patch", "shoot/prod", "-n", "garden-shop", "--type=json", "-p", grow).Succeeds(t)
	s.awaitOutput(t, "simulated to take 1h0m0s to join", "describe nodes")
	assert.Contains(t, s.garden.Espalier(t, "wait", "garden-shop/prod", "--timeout=1s").Fails(t), "is not ready after 1s")
	require.NoError(t, s.garden.MergePatch(t, s.shoot, simulate("")))
	s.wait(t, "ready")
}
