package test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
)

func in(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func demoShoot() *gardenv1beta1.Shoot {
	return &gardenv1beta1.Shoot{ObjectMeta: in("garden-dev", "demo")}
}

func operation(s *gardenv1beta1.Shoot) string {
	if op := s.Status.LastOperation; op != nil {
		return string(op.Type) + " " + string(op.State)
	}
	return ""
}

func condition(conditions []gardenv1beta1.Condition, name string) gardenv1beta1.Condition {
	for _, c := range conditions {
		if string(c.Type) == name {
			return c
		}
	}
	return gardenv1beta1.Condition{}
}

func (c cluster) awaitHealthy(t testing.TB, s *gardenv1beta1.Shoot) {
	t.Helper()
	c.await(t, s, func(c *assert.CollectT) {
		assert.Contains(c, operation(s), "Succeeded")
		assert.Equal(c, s.Generation, s.Status.ObservedGeneration)
		assert.Equal(c, "healthy", s.Labels["shoot.gardener.cloud/status"])
		for _, name := range []string{"APIServerAvailable", "ControlPlaneHealthy", "HibernationPossible", "MaintenancePreconditionsSatisfied"} {
			assert.Equal(c, gardenv1beta1.ConditionTrue, condition(append(s.Status.Conditions, s.Status.Constraints...), name).Status, name)
		}
	})
}

func TestAGardensLife(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a garden, with spaces")
	g := up(t, dir, "--apply", quickstart)
	assert.Contains(t, g.stdout.String(), "  Project dev: Ready\n  Secret garden-dev/local: protected\n  Shoot garden-dev/demo: Succeeded\n")
	demo := g.shoot(t, "garden-dev/demo")
	demo.kubectl(t, "create", "namespace", "hello").succeeds(t)
	assert.Contains(t, g.kubectl(t, "get", "namespace", "hello").fails(t), "NotFound", "the Shoot is a separate cluster")
	profile := &gardenv1beta1.CloudProfile{ObjectMeta: named("local")}
	require.NoError(t, g.patch(t, profile, `{"spec":{"regions":[{"name":"local"},{"name":"mine"}]}}`))

	t.Log("A child that dies comes back.")
	for _, c := range g.children(t) {
		require.NoError(t, syscall.Kill(c.pid, syscall.SIGKILL))
	}
	eventually(t, func(c *assert.CollectT) {
		assert.Len(c, g.children(c), 6)
		assert.NoError(c, demo.Get(t.Context(), client.ObjectKey{Name: "hello"}, &corev1.Namespace{}))
		assert.NoError(c, g.Get(t.Context(), client.ObjectKeyFromObject(profile), profile))
	})

	t.Log("However it is stopped, no child is left, and all is back at the next start.")
	kept, err := os.ReadFile(g.kubeconfig)
	require.NoError(t, err)
	first := connect(t, writeFile(t, string(kept)))
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		children := g.children(t)
		require.Len(t, children, 6)
		if code := g.signal(t, signal); signal != syscall.SIGKILL {
			assert.Zero(t, code, "%s", &g.stderr)
			assert.Empty(t, survivors(t, children))
		}
		eventually(t, func(c *assert.CollectT) { assert.Empty(c, survivors(c, children)) })

		if signal == syscall.SIGTERM { // A copy of a stopped directory is a backup.
			original := dir
			dir = filepath.Join(t.TempDir(), "copy")
			require.NoError(t, os.CopyFS(dir, os.DirFS(original)))
			require.NoError(t, os.RemoveAll(original))
		}
		g = up(t, dir, "--apply", quickstart)
		demo.kubectl(t, "get", "namespace", "hello").succeeds(t) // with the old address, CA and certificate
		assert.Contains(t, first.kubectl(t, "get", "cloudprofile", "local", "-o", "yaml").succeeds(t), "mine")
	}
	s := demoShoot()
	g.awaitHealthy(t, s)
	assert.Equal(t, "Create Succeeded", operation(s), "a restart alone is no reason to reconcile")

	t.Log("Deletion leaves nothing.")
	secret, binding := &corev1.Secret{ObjectMeta: in("garden-dev", "local")}, &gardenv1beta1.SecretBinding{ObjectMeta: in("garden-dev", "local")}
	project := &gardenv1beta1.Project{ObjectMeta: named("dev")}
	assert.ErrorContains(t, g.Delete(t.Context(), s), "confirmation.gardener.cloud/deletion=true")
	require.NoError(t, g.Delete(t.Context(), secret))
	require.NoError(t, g.Delete(t.Context(), binding))
	g.confirmAndDelete(t, project)
	g.await(t, project, func(c *assert.CollectT) { assert.Equal(c, gardenv1beta1.ProjectTerminating, project.Status.Phase) })
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(secret), secret), "the Shoot still uses it")
	g.confirmAndDelete(t, s)
	g.awaitGone(t, s, binding, secret, project, &corev1.Namespace{ObjectMeta: named("garden-dev")}, &corev1.Namespace{ObjectMeta: named("shoot--dev--demo")})
	assert.Len(t, g.children(t), 3)
	left, err := os.ReadDir(filepath.Join(dir, "shoots"))
	require.NoError(t, err)
	assert.Empty(t, left)
	eventually(t, func(c *assert.CollectT) {
		roles := &rbacv1.ClusterRoleBindingList{}
		require.NoError(c, g.List(t.Context(), roles))
		for _, role := range roles.Items {
			assert.False(c, strings.HasSuffix(role.Name, ":dev"), role.Name)
		}
	})
}

func TestACreationThatIsCutShortIsAbortedAndThenFinished(t *testing.T) {
	needsUp(t)
	t.Parallel()
	dir := t.TempDir()
	first := start(t, nil, binary(t), "up", "--dir", dir, "--apply", quickstart)
	t.Cleanup(first.kill)
	first.prints(t, "Create Processing")
	first.signal(t, syscall.SIGKILL)

	// The garden comes back without controllers, so that a watch can see every step that `run` then takes.
	g := up(t, dir, "--controllers=")
	api, err := client.NewWithWatch(g.config, client.Options{Scheme: g.Scheme()})
	require.NoError(t, err)
	changes, err := api.Watch(t.Context(), &gardenv1beta1.ShootList{})
	require.NoError(t, err)
	defer changes.Stop()
	run := g.espalier(t, "run", "--control-planes", "process", "--dir", t.TempDir())
	var seen []string
	for !slices.Contains(seen, "Create Succeeded") {
		select {
		case change := <-changes.ResultChan():
			seen = append(seen, operation(change.Object.(*gardenv1beta1.Shoot)))
		case <-time.After(patience):
			require.FailNow(t, "the Shoot did not succeed", "%v\n%s", seen, &run.stderr)
		}
	}

	assert.Equal(t, []string{"Create Processing", "Create Aborted"}, slices.Compact(seen)[:2])
	g.shoot(t, "garden-dev/demo").kubectl(t, "get", "namespaces").succeeds(t)
	children := run.children(t)
	assert.Len(t, children, 3)
	assert.Zero(t, run.signal(t, syscall.SIGTERM))
	assert.Empty(t, survivors(t, children))
}

func TestKubectlWorksOnTheGardenAndOnAShoot(t *testing.T) {
	g := fullGarden(t)
	for name, c := range map[string]cluster{"garden": g, "shoot": g.shoot(t, "garden-dev/demo")} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, c.kubectl(t, "version").succeeds(t), "Server Version: v"+controlplane.KubernetesVersion)
			assert.Contains(t, c.kubectl(t, "api-resources").succeeds(t), "deployments")
			assert.Contains(t, c.kubectl(t, "explain", "configmap.data").succeeds(t), "map[string]string")
			c.apply(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: applied}}")
			assert.Contains(t, c.kubectl(t, "get", "configmaps").succeeds(t), "applied")
		})
	}
	g.awaitHealthy(t, demoShoot())
	assert.Contains(t, g.kubectl(t, "explain", "shoot.spec").succeeds(t), "seedName")
	assert.Regexp(t, `demo +local +local +local +local +`+controlplane.KubernetesVersion+` +Awake +\w+ Succeeded \(100%\) +healthy`, g.kubectl(t, "get", "shoots", "-A").succeeds(t))
	assert.Regexp(t, `dev +garden-dev +Ready +admin +admin`, g.kubectl(t, "get", "projects").succeeds(t))
	assert.Contains(t, g.espalier(t, "version").succeeds(t), "Kubernetes v"+controlplane.KubernetesVersion)
}

func TestAViewerReadsEverythingButSecrets(t *testing.T) {
	viewer := fullGarden(t).shoot(t, "garden-dev/demo", "--viewer", "--expiration", "10m")

	viewer.kubectl(t, "get", "configmaps,deployments,clusterroles", "-A").succeeds(t)
	assert.Contains(t, viewer.kubectl(t, "get", "secrets").fails(t), "Forbidden")
	assert.Contains(t, viewer.kubectl(t, "create", "namespace", "no").fails(t), "Forbidden")
	assert.Equal(t, "no\n", func() string {
		p := viewer.kubectl(t, "auth", "can-i", "get", "pods", "--subresource=exec")
		p.wait(t)
		return p.stdout.String()
	}())
}

func TestOneClustersCredentialsOpenNoOther(t *testing.T) {
	g := localGarden(t)
	clusters := []cluster{g.cluster, g.shoot(t, "garden-dev/demo"), bareGarden(t)}
	for i, target := range clusters {
		for j, holder := range clusters {
			config := rest.CopyConfig(target.config)
			config.CertData, config.KeyData = holder.config.CertData, holder.config.KeyData
			_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
			assert.Equal(t, i != j, apierrors.IsUnauthorized(err), "credentials %d on cluster %d: %v", j, i, err)
		}
	}
}

// ports returns those of the control plane in a directory of the garden's, by component.
func (g *garden) ports(t testing.TB, plane ...string) map[string]int {
	var record struct{ Ports map[string]int }
	require.NoError(t, json.Unmarshal(must(os.ReadFile(filepath.Join(g.dir, filepath.Join(plane...), "controlplane.json")))(t), &record))
	return record.Ports
}

func TestEtcdAnswersOnlyItsOwnAPIServer(t *testing.T) {
	g := localGarden(t)
	port := g.ports(t, "garden")["etcd"]
	ask := func(identity ...string) error {
		config := &tls.Config{InsecureSkipVerify: true} // It is the server's checks that are tested.
		if len(identity) > 0 {
			base := filepath.Join(append([]string{g.dir}, identity...)...)
			pair, err := tls.LoadX509KeyPair(base+".crt", base+".key")
			require.NoError(t, err)
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
		}
		response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: config}}).Get("https://127.0.0.1:" + strconv.Itoa(port) + "/health")
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	assert.NoError(t, ask("garden", "pki", "etcd-client"))
	assert.Error(t, ask())
	assert.Error(t, ask("garden", "pki", "admin"))
	assert.Error(t, ask("shoots", "shoot--dev--demo", "pki", "etcd-client"))
}

func TestSecretsAreEncryptedAndTheDirectoryIsPrivate(t *testing.T) {
	g := localGarden(t)
	hidden, plain := "hidden-"+uniqueName(), "plain-"+uniqueName()
	data := map[string][]byte{"key": []byte(hidden)}
	require.NoError(t, g.Create(t.Context(), &corev1.Secret{ObjectMeta: in("garden", uniqueName()), Data: data}))
	require.NoError(t, g.Create(t.Context(), &gardenv1beta1.InternalSecret{ObjectMeta: in("garden", uniqueName()), Data: data}))
	require.NoError(t, g.Create(t.Context(), &gardenv1.ControllerDeployment{ObjectMeta: named(uniqueName()), Helm: &gardenv1.HelmControllerDeployment{RawChart: []byte(hidden)}}))
	demo := g.shoot(t, "garden-dev/demo")
	require.NoError(t, demo.Create(t.Context(), &corev1.Secret{ObjectMeta: in("default", uniqueName()), Data: data}))
	for _, c := range []cluster{g.cluster, demo} {
		require.NoError(t, c.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: in("default", uniqueName()), Data: map[string]string{"key": plain}}))
	}

	for _, plane := range []string{"garden", "shoots/shoot--dev--demo"} {
		logs, err := filepath.Glob(filepath.Join(g.dir, plane, "etcd/member/wal/*.wal"))
		require.NoError(t, err)
		written, err := os.ReadFile(logs[len(logs)-1])
		require.NoError(t, err)
		assert.True(t, bytes.Contains(written, []byte(plain)), "the test looks in the right place")
		assert.False(t, bytes.Contains(written, []byte(hidden)))
		assert.False(t, bytes.Contains(written, []byte("PRIVATE KEY")))
	}
	info, err := os.Stat(g.dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func get(t require.TestingT, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

func TestMetricsAndProbesAreServed(t *testing.T) {
	g := localGarden(t)

	assert.Equal(t, "ok\n", get(t, g.metricsURL+"/healthz"))
	assert.Equal(t, "ok\n", get(t, g.metricsURL+"/readyz"))
	metrics := get(t, g.metricsURL+"/metrics")
	for _, name := range []string{"running_workers", "queue_depth", "oldest_reconcile_age_seconds", "reconcile_errors_total", "scrape_failures_total"} {
		assert.Contains(t, metrics, "espalier_controller_"+name+`{controller="shoot"}`)
	}
	assert.Regexp(t, `espalier_controller_reconcile_duration_seconds_count\{controller="project"\} [1-9]`, metrics)
}

func TestMistakesGiveOneLineWithTheCauseAndTheCure(t *testing.T) {
	g := localGarden(t)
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
	nowhere := writeFile(t, "{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '"+gone.URL+"'}}]}")
	upWith := func(manifest string) []string {
		return []string{"up", "--dir", t.TempDir(), "--apply", writeFile(t, manifest)}
	}

	for want, args := range map[string][]string{
		"port " + port + " is not available .* --port":                 {"up", "--dir", t.TempDir(), "--port", port},
		"cannot serve metrics .* --metrics-address":                    {"run", "--metrics-address", taken.Addr().String()},
		"cannot use directory .* not a directory; choose a writable":   {"up", "--dir", filepath.Join(writeFile(t, ""), "below")},
		"in use by another Espalier; stop that one":                    {"up", "--dir", g.dir},
		"has format 99, .* use a newer Espalier":                       {"up", "--dir", dirWith("format", "99\n")},
		`its "kubeconfig" would be overwritten; choose an empty one`:   {"up", "--dir", dirWith("kubeconfig", "mine")},
		"cannot read the manifest .* no such file .* --apply":          {"up", "--dir", t.TempDir(), "--apply", "absent.yaml"},
		"manifest /dev/zero: it has more than 32 MiB":                  {"up", "--dir", t.TempDir(), "--apply", "/dev/zero"},
		"document 2: .* line 1: .*; correct the file":                  upWith("{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n---\nkind: [\n"),
		`Project a: .* unknown field "spec.namespce"; correct`:         upWith("{apiVersion: core.gardener.cloud/v1beta1, kind: Project, metadata: {name: a}, spec: {namespce: b}}"),
		`cannot apply Project a: .* spec.namespace: .*; correct`:       upWith("{apiVersion: core.gardener.cloud/v1beta1, kind: Project, metadata: {name: a}, spec: {namespace: b}}"),
		"cannot reach the cluster .* refused.*; start it":              {"run", "--kubeconfig", nowhere},
		"is not a garden: .*; point KUBECONFIG at a garden":            {"run", "--kubeconfig", g.shoot(t, "garden-dev/demo").kubeconfig},
		"there is no Shoot garden-dev/absent; `kubectl get shoots -A`": {"kubeconfig", "garden-dev/absent"},
		`"demo" is not NAMESPACE/SHOOT`:                                {"kubeconfig", "demo"},
		"must be at least 600":                                         {"kubeconfig", "garden-dev/demo", "--expiration", "1m"},
		`there is no controller "shot"; choose from`:                   {"run", "--controllers", "shot"},
	} {
		t.Run(want, func(t *testing.T) {
			assert.Regexp(t, regexp.MustCompile(`\Aespalier: .*`+want+`.*\n\z`), g.espalier(t, args...).fails(t))
		})
	}
}
