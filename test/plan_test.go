package test

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// revisions has that of every object that the garden's controllers might write, by "Kind namespace/name".
func (c cluster) revisions(t *testing.T) map[string]string {
	const kinds = "projects,namespaces,clusterroles,clusterrolebindings,rolebindings,resourcequotas,secrets,secretbindings,credentialsbindings,quotas.core.gardener.cloud," +
		"shoots,seeds,controllerregistrations,controllerdeployments,controllerinstallations"
	list, all := &metav1.PartialObjectMetadataList{}, map[string]string{}
	require.NoError(t, json.Unmarshal([]byte(c.kubectl(t, "get", kinds, "-A", "-o", "json").succeeds(t)), list))
	for _, o := range list.Items {
		all[o.Kind+" "+path.Join(o.Namespace, o.Name)] = o.ResourceVersion
	}
	return all
}

// planned returns "action Kind namespace/name" for each object that a plan touches.
func (c cluster) planned(t *testing.T, args ...string) (code int, writes []string) {
	var plan struct {
		Passes []struct {
			Changes []struct{ Action, Kind, Namespace, Name string }
		}
	}
	p := c.espalier(t, append([]string{"plan", "-o", "json"}, args...)...)
	if code = p.wait(t); code == 2 {
		return code, []string{p.stderr.String()}
	}
	require.NoError(t, json.Unmarshal([]byte(p.stdout.String()), &plan))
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
{apiVersion: core.gardener.cloud/v1beta1, kind: ControllerRegistration, metadata: {name: always}, spec: {deployment: {policy: Always}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "gardener.cloud:system:project-viewer:dev"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "gardener.cloud:system:project-viewer:dev"}
subjects: [{kind: Group, name: strangers}]
`

func TestAPlanIsWhatTheControllersThenDo(t *testing.T) {
	t.Parallel()
	g, config := up(t, t.TempDir(), "--controllers="), writeFile(t, landscapeConfig)
	run := func() *program {
		return g.espalier(t, "run", "--config", config, "--leader-elect=false", "--metrics-address", "127.0.0.1:0")
	}
	reader := g.actingAs(t, "reader", "")
	settle := func() {
		eventually(t, func(c *assert.CollectT) {
			code, writes := reader.planned(t, "--config", config)
			assert.Zero(c, code, writes)
		})
	}
	code, refusal := reader.planned(t)
	assert.Equal(t, 2, code)
	assert.Contains(t, refusal[0], "you may not read: ")
	assert.Equal(t, 2, reader.espalier(t, "plan", "--at", "soon").wait(t))

	controllers := run()
	g.kubectl(t, "apply", "-f", "../deploy/plan-reader.yaml").succeeds(t)
	g.kubectl(t, "create", "clusterrolebinding", "reader", "--clusterrole=espalier:plan-reader", "--user=reader").succeeds(t)
	for _, o := range parse(t, string(must(os.ReadFile(quickstart))(t)))[:3] {
		g.mustCreate(t, o)
	}
	settle()
	reader.shows(t, "plan-settled", "No changes", "plan")
	reader.shows(t, "plan-outlook", "dev +stale", "plan --at 45d")
	assert.Regexp(t, `dev +deleted`, func() string { p := reader.espalier(t, "plan", "--at", "121d"); p.wait(t); return p.stdout.String() }())
	assert.Contains(t, reader.espalier(t, "plan", "--at", "29d").succeeds(t), "No Project is stale")

	t.Log("The garden drifts while no controller runs.")
	assert.Zero(t, controllers.signal(t, syscall.SIGTERM))
	g.apply(t, drift)
	g.kubectl(t, "delete", "-n", "garden-dev", "rolebinding/gardener.cloud:system:project-member", "secretbinding/local", "--wait=false").succeeds(t)
	require.NoError(t, g.patch(t, &gardenv1beta1.Project{ObjectMeta: named("dev")}, `{"spec":{"description":"edited"}}`))
	before := g.revisions(t)
	reader.shows(t, "plan-drift", "to create", "plan -n garden-dev")
	code, planned := reader.planned(t, "--config", config)
	assert.Equal(t, 1, code)
	assert.Equal(t, before, g.revisions(t), "a plan writes nothing")

	run()
	settle()
	var written []string
	after := g.revisions(t)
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
