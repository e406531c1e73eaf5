package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const rolloutBy = `
apiVersion: espalier.dev/v1alpha1
kind: Rollout
metadata: {name: by-hand, namespace: NS}
spec: {selector: env=none, version: "1.36", author: AUTHOR}`

func TestARolloutOnRealProcessesHaltsAndIsResumed(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.LocalGarden(t)
	p := g.ReadyProject(t, harness.Member("ada", "admin"))
	namespace := *p.Spec.Namespace
	ada := g.ActingAs(t, "ada", namespace).AwaitAccess(t, p)
	shoots := map[string]*gardenv1beta1.Shoot{}
	for _, name := range []string{"asleep", "canary", "later"} {
		s := harness.MinimalShoot(namespace, name)
		s.Labels, s.Spec.Kubernetes.Version = map[string]string{"env": "dev"}, "1.35.0"
		s.Spec.Hibernation = &gardenv1beta1.Hibernation{Enabled: new(name == "asleep")}
		g.MustCreate(t, s)
		shoots[name] = s
	}
	for _, s := range shoots {
		g.AwaitHealthy(t, s)
		defer g.ConfirmAndDelete(t, s)
	}
	rollout := func(args ...string) *harness.Program { return ada.Espalier(t, append([]string{"rollout"}, args...)...) }

	waves := rollout("start", "-l", "env=dev", "--to", "1.36", "--dry-run").Succeeds(t)
	assert.Regexp(t, `1 +\S+/canary +Waiting +1.35.0 -> 1.36.0\n2 +\S+/later .*\n3 +\S+/asleep`, waves)
	assert.Contains(t, rollout("status").Succeeds(t), "There are no rollouts.")
	assert.Contains(t, rollout("start", "-l", "env=dev", "--to", "1.99").Fails(t), "does not offer Kubernetes 1.99")

	t.Log("The canary breaks during the soak.")
	rollout("start", "up", "-l", "env=dev", "--to", "1.36", "--soak", "1h").Succeeds(t)
	following := rollout("status", "--wait")
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, following.Stderr.String(), "Wave 1 is done") })
	key := filepath.Join(g.Dir, "shoots", shoots["canary"].Status.TechnicalID, "pki", "ca.key")
	require.NoError(t, os.Rename(key, key+".away"))
	require.NoError(t, g.MergePatch(t, shoots["canary"], harness.RequestOperation("reconcile")))
	assert.Equal(t, 1, following.Wait(t))
	assert.Regexp(t, `is Halted. Shoot \S+/canary was healthy before .*ca.key`, following.Stdout.String())
	assert.Contains(t, following.Stdout.String(), "/later   Waiting")
	assert.Contains(t, ada.Espalier(t, "explain", "rollout/up").Succeeds(t), "espalier rollout resume up")

	require.NoError(t, os.Rename(key+".away", key))
	g.Change(t, shoots["canary"], harness.RequestOperation("reconcile"))
	ada.Kubectl(t, "patch", "rollout/up", "-n", namespace, "--type=merge", "-p", `{"spec":{"soak":"0s"}}`).Succeeds(t)
	rollout("resume").Succeeds(t)
	assert.Contains(t, rollout("status", "--wait").Succeeds(t), "Shoots with Kubernetes 1.36 or later: 3.")
	g.ShootCluster(t, namespace+"/later").AssertVersion(t, "1.36.0")
}

func TestARolloutHasOnlyTheRightsOfWhoeverWritesIt(t *testing.T) {
	t.Parallel()
	g := harness.LocalGarden(t)
	p := g.ReadyProject(t, harness.Member("ada", "admin"))
	namespace := *p.Spec.Namespace
	ada := g.ActingAs(t, "ada", namespace).AwaitAccess(t, p)
	create := func(as harness.Cluster, author string) error {
		return as.Create(t.Context(), harness.Parse(t, rolloutBy, "NS", namespace, "AUTHOR", author)[0], client.DryRunAll)
	}
	assert.ErrorContains(t, create(ada, "{user: admin}"), "the user must be ada")
	assert.ErrorContains(t, create(ada, `{user: ada, groups: ["system:masters"]}`), "the groups must be your own")
	assert.ErrorContains(t, create(ada, "{user: ada}, allNamespaces: true"), "spec.allNamespaces")
	assert.NoError(t, create(ada, "{user: ada}"))

	t.Log("The garden's admin may name any author, and that author's rights count.")
	s := harness.MinimalShoot(namespace, "kept")
	s.Labels, s.Spec.Kubernetes.Version = map[string]string{"env": "none"}, "1.35.0"
	s.Spec.Hibernation = &gardenv1beta1.Hibernation{Enabled: new(true)}
	g.MustCreate(t, s)
	g.MustCreate(t, harness.Parse(t, rolloutBy, "NS", namespace, "AUTHOR", "{user: stranger}")[0])
	status := ada.Espalier(t, "rollout", "status", "by-hand", "--wait")
	assert.Equal(t, 1, status.Wait(t))
	assert.Contains(t, status.Stdout.String(), "the rollout's author may not change it")

	t.Log("A malformed selector halts its rollout, and no other.")
	malformed := strings.NewReplacer("by-hand", "bad", "env=none", "env in dev").Replace(rolloutBy)
	g.MustCreate(t, harness.Parse(t, malformed, "NS", namespace, "AUTHOR", "{user: ada}")[0])
	assert.Equal(t, 1, ada.Espalier(t, "rollout", "status", "bad", "--wait").Wait(t))
	assert.Regexp(t, `bad .* spec.selector is no label selector.*\n.*by-hand`,
		ada.Espalier(t, "rollout", "status").Succeeds(t))
	assert.Contains(t, ada.Espalier(t, "rollout", "start", "-l", "", "--to", "1.36").Fails(t), "by-hand is not over")
}
