package e2e

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// obstacles are a webhook whose server is down, a policy, and an APIService that nothing serves.
const obstacles = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.gone.example.test}
spec:
  group: gone.example.test
  version: v1
  groupPriorityMinimum: 1
  versionPriority: 1
  service: {namespace: default, name: gone}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-classes}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [scheduling.k8s.io], apiVersions: [v1], resources: ["*"], operations: ["*"]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-classes}
spec: {policyName: no-classes, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: down}
webhooks:
- name: down.example.test
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig: {url: "https://%s/"}
  rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [CREATE, UPDATE]}]
`

// hangsUp returns the address of a server that closes every connection.
func hangsUp(t *testing.T) net.Addr {
	listener := harness.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = connection.Close() // The caller is to fail in any case.
		}
	}()
	return listener.Addr()
}

func TestAGardenStartsDespiteWhatItHoldsAndFinishesInstallingOnceThatIsGone(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	dir := t.TempDir()
	g := harness.Up(t, dir)
	role := &rbacv1.ClusterRole{ObjectMeta: harness.Named("gardener.cloud:system:project-creation")}
	require.NoError(t, g.Delete(t.Context(), role))
	inTheWay := fmt.Sprintf(obstacles, hangsUp(t))
	g.KubectlApply(t, inTheWay)
	require.Zero(t, g.Signal(t, syscall.SIGTERM))

	g = harness.Up(t, dir)
	assert.Regexp(t, `The garden is ready.\n(.*\n)*  Trouble: roles and CRDs: .*webhook "down.example.test"`,
		g.Stdout.String())
	assert.Contains(t, g.Kubectl(t, "get", "seeds").Succeeds(t), "local", "the garden's own API is served")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `! Seed +local +Failing`, g.Espalier(t, "status").Succeeds(t))
	})

	g.Kubectl(t, "delete", "-f", harness.WriteFile(t, inTheWay)).Succeeds(t)
	for _, part := range []string{"APIServices", "roles and CRDs", "admission policies"} {
		g.Prints(t, "Ready again: "+part)
	}
	assert.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(role), role))
}

const twoSleepers = `
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: {name: dev}
spec: {namespace: garden-dev}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: demo, namespace: garden-dev}
spec: {cloudProfile: {name: local}, region: local, provider: {type: local}, kubernetes: {version: %s},
  hibernation: {enabled: true}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: later, namespace: garden-dev}
spec: {cloudProfile: {name: local}, region: local, provider: {type: local}, hibernation: {enabled: true}}
`

func TestARefusedManifestDoesNotStopAUsersRestartAndFlagsAreRemembered(t *testing.T) {
	suite.Need(t, suite.Long)
	harness.NeedUp(t)
	t.Parallel()
	dir := t.TempDir()
	failedStart := func(args ...string) string {
		p := harness.Start(t, nil, harness.Binary(t), append([]string{"up", "--dir", dir}, args...)...)
		t.Cleanup(p.Kill)
		return p.Fails(t)
	}
	unknownVersion := harness.WriteFile(t, fmt.Sprintf(twoSleepers, "1.2.3"))
	for range 2 {
		assert.Contains(t, failedStart("--apply", unknownVersion), "cannot apply Shoot garden-dev/demo")
	}

	versions := controlplane.KubernetesVersions()
	manifest := harness.WriteFile(t, fmt.Sprintf(twoSleepers, versions[1]))
	g := harness.Up(t, dir, "--apply", manifest, "--simulate", "aws,calico", "--external-extension", "mine")
	demo, later := harness.DemoShoot(), &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-dev", "later")}
	require.NoError(t, g.MergePatch(t, demo, `{"spec":{"kubernetes":{"version":"`+versions[0]+`"}}}`))
	g.ConfirmAndDelete(t, later)
	g.AwaitGone(t, later)
	require.Zero(t, g.Signal(t, syscall.SIGTERM))

	assert.Contains(t, failedStart("--apply", manifest, "--port", "0"), "cannot go back from "+versions[0])

	g = harness.Up(t, dir, "--apply", manifest, "--external-extension=")
	_, banner, _ := strings.Cut(g.Stdout.String(), "The garden is ready.")
	assert.Regexp(t, `Trouble: cannot apply Shoot garden-dev/demo: .*cannot go back from `+versions[0], banner)
	assert.Contains(t, banner, "Shoot garden-dev/later: hibernated", "the rest is applied")
	assert.Contains(t, banner, "\nSimulated: aws,calico ")
	assert.NotContains(t, banner, "Run by hand")
	seed := &gardenv1beta1.Seed{}
	require.NoError(t, g.Get(t.Context(), client.ObjectKey{Name: "local"}, seed))
	assert.Equal(t, "aws,calico", seed.Annotations[k8s.SimulatedTypes])
	assert.NotContains(t, seed.Annotations, k8s.ExternalExtensions)
}
