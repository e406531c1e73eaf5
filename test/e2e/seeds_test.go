package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const quickMonitor = `
apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
gardenClientConnection: {qps: -1}
controllers: {seed: {monitorPeriod: 8s, shootMonitorPeriod: 1s}}`

// addSeed registers a cluster with label team=<name>.
func addSeed(t *testing.T, c harness.Cluster, name, kubeconfig string) *gardenv1beta1.Seed {
	t.Helper()
	s := &gardenv1beta1.Seed{
		ObjectMeta: harness.Named(name),
		Spec:       gardenv1beta1.SeedSpec{Provider: gardenv1beta1.SeedProvider{Type: "local", Region: "local"}},
	}
	s.Labels = map[string]string{"team": name}
	secret := &corev1.Secret{
		ObjectMeta: harness.In("garden", "seed-"+name),
		StringData: map[string]string{"kubeconfig": kubeconfig},
	}
	require.NoError(t, c.Create(t.Context(), secret))
	require.NoError(t, c.Create(t.Context(), s))
	return s
}

func kubeconfigFor(address, user string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c",
 "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
 "clusters": [{"name": "c", "cluster": {"server": "https://%s"}}],
 "users": [{"name": "u", "user": %s}]}`, address, user)
}

// blackHole accepts connections and never answers.
func blackHole(t *testing.T) string {
	listener := harness.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	return listener.Addr().String()
}

func goroutines(t require.TestingT, metricsURL string) int {
	return int(harness.Metric(t, metricsURL, "go_goroutines"))
}

func signalAll(t *testing.T, children []harness.Child, signal syscall.Signal) {
	for _, c := range children {
		assert.NoError(t, syscall.Kill(c.PID, signal))
	}
}

func TestAShootBecomesASeedHostsAnotherAndGoesAgain(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--simulate", "all", "--config", harness.WriteFile(t, quickMonitor),
		"--metrics-address", "127.0.0.1:0", "--apply", "../../examples/seeds.yaml")
	g.Register(t, "greeting", "Always", gardenv1.HelmControllerDeployment{
		RawChart: harness.ChartOf(t, harness.SettingsChart),
	})
	host := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden", "host")}
	guest := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-dev", "guest")}
	g.AwaitHealthy(t, host)
	g.AwaitHealthy(t, guest)
	assert.Equal(t, "host", *guest.Spec.SeedName)
	inner := g.ShootCluster(t, "garden/host")
	ordered := harness.ExtensionOf(guest.Status.TechnicalID, "greeting")
	installed := harness.InstallationOn("host", "greeting")
	require.NoError(t, inner.Get(t.Context(), client.ObjectKeyFromObject(ordered), ordered))
	g.AwaitGone(t, ordered.DeepCopy())
	g.AwaitConditions(t, installed, "Required=True", "Installed=True")
	g.AwaitConditions(t, harness.InstallationOn("local", "greeting"), "Required=False")
	settings := &corev1.ConfigMap{ObjectMeta: harness.In("extension-"+installed.Name, "settings")}
	inner.Await(t, settings, func(c *assert.CollectT) { assert.Equal(c, "host", settings.Data["seed"]) })

	t.Log("It cannot be taken from under its guest.")
	made := g.AwaitSeed(t, "host", "True")
	require.NoError(t, g.MergePatch(t, host, harness.ConfirmDeletion))
	for _, refused := range []error{
		g.MergePatch(t, host, harness.Hibernate), g.Delete(t.Context(), host), g.Delete(t.Context(), made),
	} {
		assert.ErrorContains(t, refused, "it hosts Shoots (1, such as garden-dev/guest)")
	}

	t.Log("Its API server hangs.")
	frozen := g.ProcessesOf(t, host)
	signalAll(t, frozen, syscall.SIGSTOP)
	resume := sync.OnceFunc(func() { signalAll(t, frozen, syscall.SIGCONT) })
	defer resume()
	require.NoError(t, g.MergePatch(t, guest, harness.RequestOperation("reconcile")))
	g.AwaitSeed(t, "host", "Unknown")
	g.Await(t, guest, func(c *assert.CollectT) {
		assert.Equal(c, "StatusUnknown", harness.Condition(guest.Status.Conditions, "APIServerAvailable").Reason)
	})
	g.AwaitSeed(t, "local", "True")
	assert.Equal(t, "ok\n", harness.HTTPGet(t, g.MetricsURL+"/healthz"))
	resume()
	g.AwaitHealthy(t, guest)

	t.Log("Removal in reverse order leaves nothing.")
	g.ConfirmAndDelete(t, guest)
	g.AwaitGone(t, guest)
	inner.AwaitGone(t, ordered, &corev1.Namespace{ObjectMeta: harness.Named(ordered.Namespace)})
	g.ConfirmAndDelete(t, host)
	g.AwaitGone(t, host, made, installed,
		&corev1.Secret{ObjectMeta: harness.In("garden", "seed-host")},
		&corev1.Namespace{ObjectMeta: harness.Named("seed-host")},
		&coordinationv1.Lease{ObjectMeta: harness.In("gardener-system-seed-lease", "host")},
	)
	assert.Len(t, g.Children(t), 3)
}

func TestTwoProcessesShareAGardenAndFollowTheirSeeds(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--simulate", "all", "--seed-selector", "name.seed.gardener.cloud/local",
		"--apply", harness.Quickstart)
	addSeed(t, g.Cluster, "hanging", kubeconfigFor(blackHole(t), "{}"))
	refused := addSeed(t, g.Cluster, "refused", kubeconfigFor(blackHole(t), `{"exec": {"command": "absent"}}`))
	second := addSeed(t, g.Cluster, "second", harness.ReadFile(t, g.ShootCluster(t, "garden-dev/demo").Kubeconfig))
	require.NoError(t, g.MergePatch(t, second, `{"metadata":{"annotations":{"espalier.dev/simulated-types":"all"}}}`))
	dir := t.TempDir()
	config := harness.WriteFile(t,
		"{apiVersion: gardenlet.config.gardener.cloud/v1alpha1, kind: GardenletConfiguration, logFormat: text}")
	serve := func() (*harness.Program, string) {
		p := g.Espalier(t, "run", "--config", config, "--seed-selector", "team", "--control-planes", "process", "--dir", dir,
			"--metrics-address", "127.0.0.1:0")
		return p, p.Prints(t, `metrics=(\S+)/metrics`)[1]
	}
	run, _ := serve()

	t.Log("Seeds that cannot be reached hold up no other.")
	g.AwaitEvent(t, refused, "Warning", "Unreachable")
	run.Prints(t, `cannot serve Seed .*refused.* has an exec plugin`)
	stuck := func(name, on string) *gardenv1beta1.Shoot {
		s := harness.ShootWith(t, "garden-dev", `
metadata: {name: `+name+`, annotations: {espalier.dev/simulate: silence}}
spec: {seedName: `+on+`, hibernation: {enabled: true}, extensions: [{type: slow}]}`)
		require.NoError(t, g.Create(t.Context(), s))
		g.Await(t, s, func(c *assert.CollectT) {
			require.Equal(c, "Create Processing", harness.LastOperation(s))
			assert.Contains(c, s.Status.LastOperation.Description, "Extension slow")
		})
		return s
	}
	ours, theirs := stuck("ours", "local"), stuck("theirs", "second")
	assert.NoDirExists(t, filepath.Join(g.Dir, "shoots", theirs.Status.TechnicalID))
	assert.NoDirExists(t, filepath.Join(dir, "shoots", ours.Status.TechnicalID))

	t.Log("A restart aborts only that process's operations.")
	before, killed := ours.Status.DeepCopy(), theirs.Status.Gardener.ID
	run.Kill()
	_, metricsURL := serve()
	g.Await(t, theirs, func(c *assert.CollectT) { assert.NotEqual(c, killed, theirs.Status.Gardener.ID) })
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(ours), ours))
	assert.Equal(t, []any{before.Gardener, before.LastOperation}, []any{ours.Status.Gardener, ours.Status.LastOperation})

	t.Log("Seeds that stop matching leave no goroutine.")
	unlabel := func(names ...string) {
		for _, name := range names {
			seed := &gardenv1beta1.Seed{ObjectMeta: harness.Named(name)}
			require.NoError(t, g.MergePatch(t, seed, `{"metadata":{"labels":{"team":null}}}`))
		}
	}
	busy := goroutines(t, metricsURL)
	unlabel("hanging", "refused", "second")
	idle := 0
	harness.Eventually(t, func(c *assert.CollectT) {
		last := idle
		idle = goroutines(c, metricsURL)
		assert.True(c, idle == last && idle < busy*2/3, "%d of %d are left", idle, busy)
	})
	lease := &coordinationv1.Lease{ObjectMeta: harness.In("gardener-system-seed-lease", "second")}
	for range 3 {
		began := time.Now()
		for _, name := range []string{"hanging", "second"} {
			require.NoError(t, g.MergePatch(t, &gardenv1beta1.Seed{
				ObjectMeta: harness.Named(name),
			}, `{"metadata":{"labels":{"team":"back"}}}`))
		}
		g.Await(t, lease, func(c *assert.CollectT) { assert.True(c, lease.Spec.RenewTime.After(began)) })
		unlabel("hanging", "second")
		harness.Eventually(t, func(c *assert.CollectT) { assert.LessOrEqual(c, goroutines(c, metricsURL), idle) })
	}
}
