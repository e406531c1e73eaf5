package nodes

import (
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

// extensionChart asks for what the charts of Gardener's providers count on.
const extensionChart = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: controller}, automountServiceAccountToken: false}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: controller},
 rules: [{apiGroups: [machine.sapcloud.io], resources: ["*"], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: controller},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: controller},
 subjects: [{kind: ServiceAccount, name: controller, namespace: "{{ .Release.Namespace }}"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      serviceAccountName: controller
      containers: [{name: controller, image: "kubectl:1", command: [sleep, inf]}]`

// guestPod has the mounts that Gardener's library gives a pod in a Shoot's namespace.
const guestPod = `
apiVersion: v1
kind: Secret
metadata:
  name: shoot-access-agent
  namespace: NS
  labels: {resources.gardener.cloud/purpose: token-requestor, resources.gardener.cloud/class: shoot}
  annotations: {serviceaccount.resources.gardener.cloud/name: agent}
---
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: NS}
spec:
  containers:
  - name: agent
    image: kubectl:1
    command: [sleep, inf]
    volumeMounts:
    - {name: generic, mountPath: /var/run/secrets/gardener.cloud/shoot/generic-kubeconfig}
    - {name: internal, mountPath: /internal}
  volumes:
  - {name: internal, secret: {secretName: gardener-internal}}
  - name: generic
    projected:
      sources:
      - secret: {name: generic-token-kubeconfig, items: [{key: kubeconfig, path: kubeconfig}]}
      - secret: {name: shoot-access-agent, items: [{key: token, path: token}]}`

func TestTheExtensionsOfAShootThatIsASeedReachTheGardenAndItsGuests(t *testing.T) {
	nodetest.Need(t)
	images := t.TempDir()
	nodetest.Save(t, images, "kubectl:1", nodetest.Image(t, harness.Build(t, "test/internal/testkubectl")))
	g := harness.Up(t, t.TempDir(), "--node-images", images, "--apply", harness.Root+"/examples/seed-with-nodes.yaml")
	g.AwaitSeed(t, "host", gardenv1beta1.ConditionTrue)
	seed := g.ShootCluster(t, "garden/host")
	// answers runs kubectl in a pod until it prints the text.
	answers := func(namespace, pod, command, want string) {
		t.Helper()
		harness.Eventually(t, func(c *assert.CollectT) {
			run := seed.Kubectl(t, "exec", "-n", namespace, pod, "--", "sh", "-c", "testkubectl "+command)
			require.Zero(c, run.Wait(t), "%s", &run.Stderr)
			assert.Contains(c, run.Stdout.String(), want)
		})
	}

	g.Register(t, "stock", "Always", gardenv1.HelmControllerDeployment{RawChart: harness.ChartOf(t, extensionChart)})
	installed := harness.InstallationOn("host", "stock")
	g.AwaitConditions(t, installed, "Installed=True", "Healthy=True")
	own := "extension-" + installed.Name
	answers(own, "deploy/controller", "get machines -ojson", `"items": []`)
	answers(own, "deploy/controller", "--kubeconfig $GARDEN_KUBECONFIG auth whoami", "seed-host:"+own)

	guest := harness.ShootWith(t, "garden", "spec: {seedName: host}")
	g.MustCreate(t, guest)
	g.AwaitHealthy(t, guest)
	namespace := guest.Status.TechnicalID
	seed.CreateAll(t, namespace, guestPod)
	const generic = "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig/kubeconfig"
	answers(namespace, "agent", "--kubeconfig "+generic+" auth whoami", "system:serviceaccount:kube-system:agent")
	answers(namespace, "agent", "--kubeconfig /internal/kubeconfig auth whoami", "gardener-internal")
}
