package e2e

import (
	"encoding/json"
	"path"
	"slices"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// revisions returns the resourceVersion of every object that the garden's controllers might write, by "Kind
// namespace/name".
func revisions(t *testing.T, c harness.Cluster) map[string]string {
	const kinds = "projects,namespaces,clusterroles,clusterrolebindings,rolebindings,resourcequotas,secrets," +
		"secretbindings,credentialsbindings,quotas.core.gardener.cloud," +
		"shoots,seeds,controllerregistrations,controllerdeployments,controllerinstallations"
	list, all := &metav1.PartialObjectMetadataList{}, map[string]string{}
	require.NoError(t, json.Unmarshal([]byte(c.Kubectl(t, "get", kinds, "-A", "-o", "json").Succeeds(t)), list))
	for _, o := range list.Items {
		all[o.Kind+" "+path.Join(o.Namespace, o.Name)] = o.ResourceVersion
	}
	return all
}

// plannedWrites returns "action Kind namespace/name" for each object that a plan touches.
func plannedWrites(t *testing.T, c harness.Cluster, args ...string) (code int, writes []string) {
	var plan struct {
		Passes []struct {
			Changes []struct{ Action, Kind, Namespace, Name string }
		}
	}
	p := c.Espalier(t, append([]string{"plan", "-o", "json"}, args...)...)
	code = p.Wait(t)
	if code == 2 {
		return code, []string{p.Stderr.String()}
	}
	require.NoError(t, json.Unmarshal([]byte(p.Stdout.String()), &plan))
	for _, pass := range plan.Passes {
		for _, c := range pass.Changes {
			writes = append(writes, c.Action+" "+c.Kind+" "+path.Join(c.Namespace, c.Name))
		}
	}
	slices.Sort(writes)
	return code, slices.Compact(writes)
}

const drift = `
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: {name: new, labels: {tier: trial}}
spec: {namespace: garden-new}
---
{apiVersion: core.gardener.cloud/v1beta1, kind: ControllerRegistration, metadata: {name: always},
 spec: {deployment: {policy: Always}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "gardener.cloud:system:project-viewer:dev"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "gardener.cloud:system:project-viewer:dev"}
subjects: [{kind: Group, name: strangers}]
`

func TestAPlanIsWhatTheControllersThenDo(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g, config := harness.Up(t, t.TempDir(), "--controllers="), harness.WriteFile(t, harness.QuotaConfig)
	run := func() *harness.Program {
		return g.Espalier(t, "run", "--config", config, "--leader-elect=false", "--metrics-address", "127.0.0.1:0")
	}
	reader := g.ActingAs(t, "reader", "")
	settle := func() {
		harness.Eventually(t, func(c *assert.CollectT) {
			code, writes := plannedWrites(t, reader, "--config", config)
			assert.Zero(c, code, writes)
		})
	}
	code, refusal := plannedWrites(t, reader)
	assert.Equal(t, 2, code)
	assert.Contains(t, refusal[0], "you may not read: ")
	assert.Equal(t, 2, reader.Espalier(t, "plan", "--at", "soon").Wait(t))

	controllers := run()
	g.Kubectl(t, "apply", "-f", "../../deploy/plan-reader.yaml").Succeeds(t)
	g.Kubectl(t, "create", "clusterrolebinding", "reader", "--clusterrole=espalier:plan-reader",
		"--user=reader").Succeeds(t)
	for _, o := range harness.ParseFile(t, harness.Quickstart)[:3] {
		g.MustCreate(t, o)
	}
	settle()
	awaitGolden(t, reader, "plan-settled", "No changes", "plan")
	awaitGolden(t, reader, "plan-outlook", "dev +stale", "plan --at 45d")
	outlook := reader.Espalier(t, "plan", "--at", "121d")
	outlook.Wait(t)
	assert.Regexp(t, `dev +deleted`, outlook.Stdout.String())
	assert.Contains(t, reader.Espalier(t, "plan", "--at", "29d").Succeeds(t), "No Project is stale")

	t.Log("The garden drifts while no controller runs.")
	assert.Zero(t, controllers.Signal(t, syscall.SIGTERM))
	g.KubectlApply(t, drift)
	g.Kubectl(t, "delete", "-n", "garden-dev", "rolebinding/gardener.cloud:system:project-member", "secretbinding/local",
		"--wait=false").Succeeds(t)
	project := &gardenv1beta1.Project{ObjectMeta: harness.Named("dev")}
	require.NoError(t, g.MergePatch(t, project, `{"spec":{"description":"edited"}}`))
	before := revisions(t, g.Cluster)
	awaitGolden(t, reader, "plan-drift", "to create", "plan -n garden-dev")
	code, planned := plannedWrites(t, reader, "--config", config)
	assert.Equal(t, 1, code)
	assert.Equal(t, before, revisions(t, g.Cluster), "a plan writes nothing")

	run()
	settle()
	var written []string
	after := revisions(t, g.Cluster)
	for o, revision := range after {
		if before[o] == "" {
			written = append(written, "create "+o)
		} else if before[o] != revision {
			written = append(written, "change "+o)
		}
	}
	for o := range before {
		if after[o] == "" { // It went with its finalizer.
			written = append(written, "change "+o)
		}
	}
	assert.ElementsMatch(t, planned, written)
}
