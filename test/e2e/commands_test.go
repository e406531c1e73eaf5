package e2e

import (
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestTheExampleProfileOffersWhatUpOffers(t *testing.T) {
	profile, offered := &gardenv1beta1.CloudProfile{}, []string{}
	require.NoError(t, yaml.UnmarshalStrict(harness.Must(os.ReadFile("../../examples/cloudprofile.yaml"))(t), profile))
	for _, v := range profile.Spec.Kubernetes.Versions {
		offered = append(offered, v.Version)
	}
	assert.Equal(t, controlplane.KubernetesVersions(), offered)
}

func TestKubectlWorksOnTheGardenAndOnAShoot(t *testing.T) {
	g := harness.FullGarden(t)
	for name, c := range map[string]harness.Cluster{"garden": g, "shoot": g.ShootCluster(t, "garden-dev/demo")} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, c.Kubectl(t, "version").Succeeds(t), "Server Version: v"+controlplane.KubernetesVersion)
			assert.Contains(t, c.Kubectl(t, "api-resources").Succeeds(t), "deployments")
			assert.Contains(t, c.Kubectl(t, "explain", "configmap.data").Succeeds(t), "map[string]string")
			c.KubectlApply(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: applied}}")
			assert.Contains(t, c.Kubectl(t, "get", "configmaps").Succeeds(t), "applied")
		})
	}
	g.AwaitHealthy(t, harness.DemoShoot())
	assert.Contains(t, g.Kubectl(t, "explain", "shoot.spec").Succeeds(t), "seedName")
	row := `demo +local +local +local +local +` + controlplane.KubernetesVersion +
		` +Awake +\w+ Succeeded \(100%\) +healthy`
	assert.Regexp(t, row, g.Kubectl(t, "get", "shoots", "-A").Succeeds(t))
	assert.Regexp(t, `dev +garden-dev +Ready +admin +admin`, g.Kubectl(t, "get", "projects").Succeeds(t))
	assert.Contains(t, g.Espalier(t, "version").Succeeds(t), "Kubernetes v"+controlplane.KubernetesVersion)
}

func TestMetricsAndProbesAreServed(t *testing.T) {
	g := harness.LocalGarden(t)

	assert.Equal(t, "ok\n", harness.HTTPGet(t, g.MetricsURL+"/healthz"))
	assert.Equal(t, "ok\n", harness.HTTPGet(t, g.MetricsURL+"/readyz"))
	metrics := harness.HTTPGet(t, g.MetricsURL+"/metrics")
	for _, name := range []string{
		"running_workers", "queue_depth", "oldest_reconcile_age_seconds", "reconcile_errors_total", "scrape_failures_total",
	} {
		assert.Contains(t, metrics, "espalier_controller_"+name+`{controller="shoot"}`)
	}
	assert.Regexp(t, `espalier_controller_reconcile_duration_seconds_count\{controller="project"\} [1-9]`, metrics)
}

func TestMistakesGiveOneLineWithTheCauseAndTheCure(t *testing.T) {
	g := harness.LocalGarden(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, taken.Close()) })
	port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)
	dirWith := func(name, content string) string {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return dir
	}
	gone := httptest.NewServer(nil)
	gone.Close()
	nowhere := harness.WriteFile(t, `
apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "`+gone.URL+`"}}]`)
	upWith := func(manifest string) []string {
		return []string{"up", "--dir", t.TempDir(), "--apply", harness.WriteFile(t, manifest)}
	}

	type mistake struct {
		want string
		args []string
	}
	const project = "{apiVersion: core.gardener.cloud/v1beta1, kind: Project, metadata: {name: a}, "
	mistakes := []mistake{
		{"port " + port + " is not available .* --port", []string{"up", "--dir", t.TempDir(), "--port", port}},
		{"cannot serve metrics .* --metrics-address", []string{"run", "--metrics-address", taken.Addr().String()}},
		{
			"cannot use directory .* not a directory; choose a writable",
			[]string{"up", "--dir", filepath.Join(harness.WriteFile(t, ""), "below")},
		},
		{"in use by another Espalier; stop that one", []string{"up", "--dir", g.Dir}},
		{"has format 99, .* use a newer Espalier", []string{"up", "--dir", dirWith("format", "99\n")}},
		{
			`its "kubeconfig" would be overwritten; choose an empty one`,
			[]string{"up", "--dir", dirWith("kubeconfig", "mine")},
		},
		{
			"cannot read the manifest .* no such file .* --apply",
			[]string{"up", "--dir", t.TempDir(), "--apply", "absent.yaml"},
		},
		{"manifest /dev/zero: it has more than 32 MiB", []string{"up", "--dir", t.TempDir(), "--apply", "/dev/zero"}},
		{
			"document 2: .* line 1: .*; correct the file",
			upWith("{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\nkind: [\n"),
		},
		{`Project a: .* unknown field "spec.namespce"; correct`, upWith(project + "spec: {namespce: b}}")},
		{"cannot reach the cluster .* refused.*; start it", []string{"run", "--kubeconfig", nowhere}},
		{
			"is not a garden: .*; point KUBECONFIG at a garden",
			[]string{"run", "--kubeconfig", g.ShootCluster(t, "garden-dev/demo").Kubeconfig},
		},
		{"there is no Shoot garden-dev/absent; `kubectl get shoots -n ", []string{"kubeconfig", "garden-dev/absent"}},
		{`name the namespace of Shoot "demo", with -n`, []string{"kubeconfig", "demo"}},
		{`name the namespace of Shoot "demo", with -n`, []string{"wait", "shoot/demo", "--for", "deleted"}},
		{`is not in namespace "garden-shop"; leave out -n`, []string{"explain", "garden-dev/demo", "-n", "garden-shop"}},
		{`no garden has been started there`, []string{"status", "--dir", t.TempDir()}},
		{"there is no Shoot garden-dev/absent", []string{"status", "garden-dev/absent"}},
		{"there is no Shoot garden-dev/absent", []string{"plan", "garden-dev/absent"}},
		{"cannot become ready: it does not exist", []string{"wait", "garden-dev/absent"}},
		{`--for "awake" is not ready, hibernated or deleted`, []string{"wait", "garden-dev/demo", "--for", "awake"}},
		{"is not deleted after 1s: ", []string{"wait", "garden-dev/demo", "--for", "deleted", "--timeout", "1s"}},
		{"name an object, as in `espalier wait garden-dev/demo`", []string{"wait"}},
		{"must be at least 600", []string{"kubeconfig", "garden-dev/demo", "--expiration", "1m"}},
		{`there is no controller "shot"; choose from`, []string{"run", "--controllers", "shot"}},
	}
	if suite.Asked(t, suite.Long) { // Only a garden that has started can find this one.
		refused := upWith(project + "spec: {namespace: b}}")
		mistakes = append(mistakes, mistake{`cannot apply Project a: .* spec.namespace: .*; correct`, refused})
	}

	for _, m := range mistakes {
		t.Run(m.want, func(t *testing.T) {
			assert.Regexp(t, `\Aespalier: .*`+m.want+`.*\n\z`, g.Espalier(t, m.args...).Fails(t))
		})
	}
}
