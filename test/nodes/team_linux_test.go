package nodes

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

const teamProject = `
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: {name: dev}
spec:
  namespace: garden-dev
  members: [{kind: User, name: vera, role: viewer}, {kind: User, name: alice, role: admin}]`

func TestAMemberWorksFromAnotherMachineUntilSheIsRemoved(t *testing.T) {
	nodetest.Need(t, "helm", "nsenter")
	serveOutside(t, nodetest.Image(t))
	l := newLaptop(t)
	mountOver(t, "/etc/hosts", harness.WriteFile(t, "127.0.0.1 localhost\n"+serverAddress+" garden.test\n"))
	provider := harness.StartOIDC(t, serverAddress)
	flags := []string{
		"--listen", serverAddress + ":6443", "--external-host", "garden.test", "--node-projects", "dev",
		"--authentication-config", harness.WriteFile(t, provider.AuthenticationConfig()),
		"--node-images", webImages(t, t.TempDir()),
	}
	g := harness.Up(t, t.TempDir(), append(flags, "--apply", harness.WriteFile(t, teamProject))...)
	blank := g.Espalier(t, "kubeconfig", "--garden", "-n", "garden-dev").Succeeds(t)
	alice, vera := l.logIn(t, provider, blank, "alice"), l.logIn(t, provider, blank, "vera")
	stranger := l.logIn(t, provider, blank, "stranger")

	t.Log("A member creates a Shoot, and uses it.")
	_, withoutProject, _ := strings.Cut(harness.ReadFile(t, workers), "---\n")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Zero(c, alice.kubectl("apply", "-f", harness.WriteFile(t, withoutProject)).Wait(t))
	})
	alice.espalier("wait", "work").Succeeds(t)
	hers := alice.inShoot("work", "--expiration", "24h")
	watch := alice.inShoot("work", "--exec").kubectl("get", "pods", "--watch")
	hers.run(harness.Must(exec.LookPath("helm"))(t), "install", "web", "testdata/chart", "--wait").Succeeds(t)
	watch.Prints(t, `web-\S+ +1/1 +Running`)
	watch.Kill()
	inPod := func(command string) *harness.Program {
		return hers.kubectl("exec", "deploy/web", "--", "sh", "-c", command)
	}
	inPod("echo precious > /data/kept").Succeeds(t)
	hers.kubectl("create", "serviceaccount", "backdoor").Succeeds(t)
	token := strings.TrimSpace(hers.kubectl("create", "token", "backdoor", "--duration=87600h").Succeeds(t))

	t.Log("Her pods reach public addresses and no private one, and she reaches no other port.")
	assert.Equal(t, "hello from outside", inPod("wget -qO- http://"+outsideAddress+":"+greetingPort).Succeeds(t))
	inPod("wget -qO- http://" + serverAddress + ":" + greetingPort).Fails(t)
	w := connect(t, g)
	for _, plane := range []string{"garden", "shoots/shoot--dev--work"} {
		for name, port := range g.Ports(t, plane) {
			_, err := l.dial(t.Context(), "tcp", fmt.Sprint(serverAddress, ":", port))
			assert.ErrorIs(t, err, syscall.ECONNREFUSED, name)
		}
	}

	t.Log("A viewer only reads, and a stranger gets nothing.")
	viewing := vera.inShoot("work", "--viewer")
	viewing.kubectl("get", "pods").Succeeds(t)
	for _, refused := range []*harness.Program{
		viewing.kubectl("get", "secrets"), viewing.kubectl("exec", "deploy/web", "--", "ps"),
		vera.espalier("logs", "work"), vera.kubectl("get", "secrets"),
		stranger.kubectl("get", "shoots"), stranger.espalier("kubeconfig", "work", "--viewer"),
	} {
		assert.Contains(t, refused.Fails(t), "forbidden")
	}
	assert.Contains(t, vera.espalier("kubeconfig", "work").Fails(t), "--viewer")
	g.AwaitAudit(t, "alice create shoots work 201", "alice create shoots/adminkubeconfig work 201",
		"vera create shoots/viewerkubeconfig work 201", "vera create shoots/adminkubeconfig work 403",
		"stranger list shoots  403")

	t.Log("She is removed, and the Shoot's credentials are rotated. The workload loses no request.")
	version, old := w.shoot.Spec.Kubernetes.Version, harness.Connect(t, hers.kubeconfig)
	stop := steadyRequests(t, w.webURL(t)+"/peer")
	g.Kubectl(t, "patch", "project/dev", "--type=json", `-p=[{"op":"remove","path":"/spec/members/1"}]`).Succeeds(t)
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotZero(c, alice.espalier("kubeconfig", "work").Wait(t)) })
	g.Change(t, w.shoot, harness.RequestOperation("rotate-credentials-start"))
	w = connect(t, g)
	w.awaitNodes(t, version, "pool-3", "pool-4")
	inPod("ps").Succeeds(t)
	harness.AwaitUser(t, old.WithToken(token), ":backdoor$")
	g.Change(t, w.shoot, harness.RequestOperation("rotate-credentials-complete"))
	w.awaitWorkload(t)
	answers, failures := stop()
	assert.Empty(t, failures)
	harness.Report(t, "%d requests were answered during a rotation.", len(answers))
	assert.Contains(t, hers.kubectl("get", "pods").Fails(t), "unknown authority")
	harness.AwaitUser(t, w.WithCertificateOf(old), harness.Nobody)
	harness.AwaitUser(t, w.WithToken(token), harness.Nobody)
	w.Kubectl(t, "scale", "deploy/web", "--replicas=0").Succeeds(t)
	w.Kubectl(t, "scale", "deploy/web", "--replicas=2").Succeeds(t)
	w.Kubectl(t, "rollout", "status", "deploy/web").Succeeds(t)
	w.awaitWorkload(t)

	t.Log("SIGKILL in each phase of another rotation, and hibernation between them, lose nothing.")
	killWhile := func(operation, step string) {
		require.NoError(t, g.MergePatch(t, w.shoot, harness.RequestOperation(operation)))
		g.Await(t, w.shoot, func(c *assert.CollectT) { assert.Contains(c, w.shoot.Status.LastOperation.Description, step) })
		g.Kill()
		g = harness.Up(t, g.Dir, flags...)
		w = connect(t, g)
	}
	old = w.Cluster
	killWhile("rotate-credentials-start", "Worker")
	g.Change(t, w.shoot, harness.Hibernate)
	g.Change(t, w.shoot, harness.Wake)
	killWhile("rotate-credentials-complete", "Removing the old keys")
	w.awaitWorkload(t)
	harness.AwaitUser(t, w.WithCertificateOf(old), harness.Nobody)
}
