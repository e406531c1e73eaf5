package test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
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
)

const quickMonitor = `{apiVersion: controllermanager.config.gardener.cloud/v1alpha1, kind: ControllerManagerConfiguration,
 gardenClientConnection: {qps: -1}, controllers: {seed: {monitorPeriod: 8s, shootMonitorPeriod: 1s}}}`

func (c cluster) awaitSeed(t testing.TB, name string, ready gardenv1beta1.ConditionStatus) *gardenv1beta1.Seed {
	t.Helper()
	s := &gardenv1beta1.Seed{ObjectMeta: named(name)}
	c.await(t, s, func(c *assert.CollectT) {
		assert.Equal(c, ready, condition(s.Status.Conditions, "GardenletReady").Status)
	})
	return s
}

// addSeed registers a cluster with label team=<name>.
func (c cluster) addSeed(t *testing.T, name, kubeconfig string) *gardenv1beta1.Seed {
	t.Helper()
	s := &gardenv1beta1.Seed{ObjectMeta: named(name), Spec: gardenv1beta1.SeedSpec{Provider: gardenv1beta1.SeedProvider{Type: "local", Region: "local"}}}
	s.Labels = map[string]string{"team": name}
	require.NoError(t, c.Create(t.Context(), &corev1.Secret{ObjectMeta: in("garden", "seed-"+name), StringData: map[string]string{"kubeconfig": kubeconfig}}))
	require.NoError(t, c.Create(t.Context(), s))
	return s
}

func kubeconfigFor(address, user string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
 "clusters": [{"name": "c", "cluster": {"server": "https://%s"}}], "users": [{"name": "u", "user": %s}]}`, address, user)
}

// blackHole accepts connections and never answers.
func blackHole(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	return listener.Addr().String()
}

func goroutines(t require.TestingT, metricsURL string) int {
	return must(strconv.Atoi(regexp.MustCompile(`\ngo_goroutines (\d+)`).FindStringSubmatch(get(t, metricsURL+"/metrics"))[1]))(t)
}

func signalAll(t *testing.T, children []child, signal syscall.Signal) {
	for _, c := range children {
		assert.NoError(t, syscall.Kill(c.pid, signal))
	}
}

func TestSEED1_AShootBecomesASeedHostsAnotherAndGoesAgain(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--simulate", "all", "--config", writeFile(t, quickMonitor), "--metrics-address", "127.0.0.1:0", "--apply", "../examples/seeds.yaml")
	g.register(t, "greeting", "Always", gardenv1.HelmControllerDeployment{RawChart: chartOf(t, settingsChart)})
	host, guest := &gardenv1beta1.Shoot{ObjectMeta: in("garden", "host")}, &gardenv1beta1.Shoot{ObjectMeta: in("garden-dev", "guest")}
	g.awaitHealthy(t, host)
	g.awaitHealthy(t, guest)
	assert.Equal(t, "host", *guest.Spec.SeedName)
	inner, ordered, installed := g.shoot(t, "garden/host"), extensionOf(guest.Status.TechnicalID, "greeting"), installationOn("host", "greeting")
	require.NoError(t, inner.Get(t.Context(), client.ObjectKeyFromObject(ordered), ordered))
	g.awaitGone(t, ordered.DeepCopy())
	g.awaitConditions(t, installed, "Required=True", "Installed=True")
	g.awaitConditions(t, installationOn("local", "greeting"), "Required=False")
	settings := &corev1.ConfigMap{ObjectMeta: in("extension-"+installed.Name, "settings")}
	inner.await(t, settings, func(c *assert.CollectT) { assert.Equal(c, "host", settings.Data["seed"]) })

	t.Log("It cannot be taken from under its guest.")
	made := g.awaitSeed(t, "host", "True")
	require.NoError(t, g.patch(t, host, `{"metadata":{"annotations":{"confirmation.gardener.cloud/deletion":"true"}}}`))
	for _, refused := range []error{g.patch(t, host, hibernate), g.Delete(t.Context(), host), g.Delete(t.Context(), made)} {
		assert.ErrorContains(t, refused, "it hosts Shoots (1, such as garden-dev/guest)")
	}

	t.Log("SEED-4: its API server hangs.")
	frozen := g.planeOf(t, host)
	signalAll(t, frozen, syscall.SIGSTOP)
	resume := sync.OnceFunc(func() { signalAll(t, frozen, syscall.SIGCONT) })
	defer resume()
	require.NoError(t, g.patch(t, guest, request("reconcile")))
	g.awaitSeed(t, "host", "Unknown")
	g.await(t, guest, func(c *assert.CollectT) {
		assert.Equal(c, "StatusUnknown", condition(guest.Status.Conditions, "APIServerAvailable").Reason)
	})
	g.awaitSeed(t, "local", "True")
	assert.Equal(t, "ok\n", get(t, g.metricsURL+"/healthz"))
	resume()
	g.awaitHealthy(t, guest)

	t.Log("Removal in reverse order leaves nothing.")
	g.confirmAndDelete(t, guest)
	g.awaitGone(t, guest)
	inner.awaitGone(t, ordered, &corev1.Namespace{ObjectMeta: named(ordered.Namespace)})
	g.confirmAndDelete(t, host)
	g.awaitGone(t, host, made, installed, &corev1.Secret{ObjectMeta: in("garden", "seed-host")},
		&corev1.Namespace{ObjectMeta: named("seed-host")}, &coordinationv1.Lease{ObjectMeta: in("gardener-system-seed-lease", "host")})
	assert.Len(t, g.children(t), 3)
}

func TestTwoProcessesShareAGardenAndFollowTheirSeeds(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--simulate", "all", "--seed-selector", "name.seed.gardener.cloud/local", "--apply", quickstart)
	g.addSeed(t, "hanging", kubeconfigFor(blackHole(t), "{}"))
	refused := g.addSeed(t, "refused", kubeconfigFor(blackHole(t), `{"exec": {"command": "absent"}}`))
	second := g.addSeed(t, "second", string(must(os.ReadFile(g.shoot(t, "garden-dev/demo").kubeconfig))(t)))
	require.NoError(t, g.patch(t, second, `{"metadata":{"annotations":{"espalier.dev/simulated-types":"all"}}}`))
	dir, config := t.TempDir(), writeFile(t, "{apiVersion: gardenlet.config.gardener.cloud/v1alpha1, kind: GardenletConfiguration, logFormat: text}")
	serve := func() (*program, string) {
		p := g.espalier(t, "run", "--config", config, "--seed-selector", "team", "--control-planes", "process", "--dir", dir, "--metrics-address", "127.0.0.1:0")
		return p, p.prints(t, `metrics=(\S+)/metrics`)[1]
	}
	run, _ := serve()

	t.Log("Seeds that cannot be reached hold up no other.")
	g.awaitEvent(t, refused, "Warning", "Unreachable")
	run.prints(t, `cannot serve Seed .*refused.* has an exec plugin`)
	stuck := func(name, on string) *gardenv1beta1.Shoot {
		s := shootWith(t, "garden-dev", "{metadata: {name: "+name+", annotations: {espalier.dev/simulate: silence}}, spec: {seedName: "+on+", hibernation: {enabled: true}, extensions: [{type: slow}]}}")
		require.NoError(t, g.Create(t.Context(), s))
		g.await(t, s, func(c *assert.CollectT) {
			require.Equal(c, "Create Processing", operation(s))
			assert.Contains(c, s.Status.LastOperation.Description, "Extension slow")
		})
		return s
	}
	ours, theirs := stuck("ours", "local"), stuck("theirs", "second")
	assert.NoDirExists(t, filepath.Join(g.dir, "shoots", theirs.Status.TechnicalID))
	assert.NoDirExists(t, filepath.Join(dir, "shoots", ours.Status.TechnicalID))

	t.Log("A restart aborts only that process's operations.")
	before, killed := ours.Status.DeepCopy(), theirs.Status.Gardener.ID
	run.kill()
	_, metricsURL := serve()
	g.await(t, theirs, func(c *assert.CollectT) { assert.NotEqual(c, killed, theirs.Status.Gardener.ID) })
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(ours), ours))
	assert.Equal(t, []any{before.Gardener, before.LastOperation}, []any{ours.Status.Gardener, ours.Status.LastOperation})

	t.Log("Seeds that stop matching leave no goroutine.")
	unlabel := func(names ...string) {
		for _, name := range names {
			require.NoError(t, g.patch(t, &gardenv1beta1.Seed{ObjectMeta: named(name)}, `{"metadata":{"labels":{"team":null}}}`))
		}
	}
	busy := goroutines(t, metricsURL)
	unlabel("hanging", "refused", "second")
	idle := 0
	eventually(t, func(c *assert.CollectT) {
		last := idle
		idle = goroutines(c, metricsURL)
		assert.True(c, idle == last && idle < busy*2/3, "%d of %d are left", idle, busy)
	})
	lease := &coordinationv1.Lease{ObjectMeta: in("gardener-system-seed-lease", "second")}
	for range 3 {
		began := time.Now()
		for _, name := range []string{"hanging", "second"} {
			require.NoError(t, g.patch(t, &gardenv1beta1.Seed{ObjectMeta: named(name)}, `{"metadata":{"labels":{"team":"back"}}}`))
		}
		g.await(t, lease, func(c *assert.CollectT) { assert.True(c, lease.Spec.RenewTime.After(began)) })
		unlabel("hanging", "second")
		eventually(t, func(c *assert.CollectT) { assert.LessOrEqual(c, goroutines(c, metricsURL), idle) })
	}
}
