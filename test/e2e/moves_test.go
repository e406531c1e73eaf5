package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// twoSeeds is a garden whose `up` serves Seed local. Seed second has a process of its own, which the test kills.
type twoSeeds struct {
	*harness.Garden
	t      *testing.T
	second harness.Cluster
	run    *harness.Program
	runDir string
	s      *gardenv1beta1.Shoot
	// writes are those that the Shoot must have.
	writes []string
}

const seedBackup = `{"spec":{"backup":{"provider":"local","providerConfig":{"url":%q},
  "credentialsRef":{"apiVersion":"v1","kind":"Secret","namespace":"garden","name":"backup"}}}}`

func newTwoSeeds(t *testing.T) *twoSeeds {
	g := harness.Up(t, t.TempDir(), "--simulate", "all", "--seed-selector", "name.seed.gardener.cloud/local",
		"--config", harness.WriteFile(t, quickMonitor), "--apply", harness.Quickstart, anyMetricsPort)
	m := &twoSeeds{Garden: g, t: t, second: g.ShootCluster(t, "garden-dev/demo"), runDir: t.TempDir()}
	second := addSeed(t, g.Cluster, "second", harness.ReadFile(t, m.second.Kubeconfig))
	require.NoError(t, g.MergePatch(t, second, `{"metadata":{"annotations":{"espalier.dev/simulated-types":"all"}}}`))
	m.start()
	g.MustCreate(t, harness.BackupSecret(t, "garden"))
	local := &gardenv1beta1.Seed{ObjectMeta: harness.Named("local")}
	require.NoError(t, g.MergePatch(t, local, fmt.Sprintf(seedBackup, "file://"+t.TempDir())))
	require.NoError(t, g.MergePatch(t, second, fmt.Sprintf(seedBackup, harness.StartS3(t, "127.0.0.1"))))

	m.s = harness.ShootWith(t, "garden-dev",
		"{metadata: {name: mover}, spec: {seedName: local, extensions: [{type: kept}]}}")
	g.MustCreate(t, m.s)
	g.AwaitHealthy(t, m.s)
	g.AwaitBackup(t, m.s, "Recording")
	return m
}

func (m *twoSeeds) start() {
	config := harness.WriteFile(m.t, "{apiVersion: gardenlet.config.gardener.cloud/v1alpha1, "+
		"kind: GardenletConfiguration, logFormat: text, leaderElection: {leaderElect: false}}")
	m.run = m.Espalier(m.t, "run", "--config", config, "--seed-selector", "team", "--control-planes", "process",
		"--dir", m.runDir, "--metrics-address", "127.0.0.1:0")
}

func (m *twoSeeds) kill() {
	children := m.run.Children(m.t)
	m.run.Kill()
	harness.Eventually(m.t, func(c *assert.CollectT) { assert.Empty(c, harness.Survivors(c, children)) })
}

func (m *twoSeeds) cluster() harness.Cluster { return m.ShootCluster(m.t, "garden-dev/mover") }

func (m *twoSeeds) bind(seed string) {
	patch := fmt.Sprintf(`{"spec":{"seedName":%q}}`, seed)
	m.Kubectl(m.t, "patch", "shoot/mover", "-n", "garden-dev", "--subresource=binding", "--type=merge", "-p", patch).
		Succeeds(m.t)
}

func (m *twoSeeds) awaitArrival(seed string) {
	m.t.Helper()
	m.Espalier(m.t, "wait", "garden-dev/mover", "--timeout", "4m").Succeeds(m.t)
	m.AwaitHealthy(m.t, m.s)
	require.Equal(m.t, seed, *m.s.Status.SeedName)
}

// keepWriting writes until stop is called, and adds each acknowledged write to those that the Shoot must have.
func (m *twoSeeds) keepWriting() (stop func()) {
	stopWriting := m.cluster().KeepWriting(m.t, 100*time.Millisecond)
	return func() { m.writes = append(m.writes, stopWriting()...) }
}

func (m *twoSeeds) assertNothingLost() {
	m.t.Helper()
	m.cluster().AssertKept(m.t, m.writes)
}

// killAtEachStep kills Seed second's process, and starts it again.
func (m *twoSeeds) killAtEachStep(operation gardenv1beta1.LastOperationType, ask func()) {
	m.KillAtEachStepWithData(m.t, m.s, operation, ask, func(string) {
		m.kill()
		m.start()
	})
}

func TestAShootMovesBetweenSeedsThatAreKilled(t *testing.T) {
	suite.Need(t, suite.S3, "weed")
	harness.NeedUp(t)
	t.Parallel()
	m := newTwoSeeds(t)
	extension := harness.ExtensionOf(m.s.Status.TechnicalID, "kept")
	state := harness.YAMLPatch(t, "status: {state: {cloud: id-1}}")
	require.NoError(t, m.Status().Patch(t.Context(), extension, state))
	assertState := func(on, left harness.Cluster) {
		t.Helper()
		found := &extensionsv1alpha1.Extension{}
		require.NoError(t, on.Get(t.Context(), client.ObjectKeyFromObject(extension), found))
		require.NotNil(t, found.Status.State)
		assert.JSONEq(t, `{"cloud":"id-1"}`, string(found.Status.State.Raw))
		left.AwaitGone(t, found)
	}
	assert.ErrorContains(t, m.MergePatch(t, m.s, `{"spec":{"seedName":"second"}}`), "shoots/binding")

	t.Log("It moves under steady writes, from a directory to a bucket.")
	m.cluster().Write(t, "first")
	beforeTheMove := m.Moment(t, m.s)
	ca, stop := m.cluster().Config.CAData, m.keepWriting()
	m.killAtEachStep("Restore", func() { m.bind("second") })
	m.awaitArrival("second")
	stop()
	m.assertNothingLost()
	assertState(m.second, m.Cluster)
	assert.Equal(t, ca, m.cluster().Config.CAData)
	assert.NoDirExists(t, filepath.Join(m.Dir, "shoots", m.s.Status.TechnicalID))

	t.Log("It goes back to a moment that only the store of its first Seed has.")
	m.cluster().Write(t, "mistake")
	m.killAtEachStep("Reconcile", func() { m.Espalier(t, "restore", "garden-dev/mover", "--to", beforeTheMove, "--yes") })
	m.awaitArrival("second")
	m.cluster().AssertWrites(t, "first")
	m.writes = nil

	t.Log("It moves back.")
	stop = m.keepWriting()
	m.killAtEachStep("Migrate", func() { m.bind("local") })
	m.awaitArrival("local")
	stop()
	m.assertNothingLost()
	assertState(m.Cluster, m.second)

	m.moveWithoutTheSeed()
}

func (m *twoSeeds) moveWithoutTheSeed() {
	t := m.t
	t.Log("Its Seed is off, and it moves from its backup once that is confirmed.")
	m.bind("second")
	m.awaitArrival("second")
	m.cluster().Write(t, "saved")
	m.Moment(t, m.s)
	const isOff = `{"metadata":{"annotations":{"confirmation.espalier.dev/seed-is-off":"second"}}}`
	assert.ErrorContains(t, m.MergePatch(t, m.s, isOff), "bind the Shoot to another first")
	m.kill()
	m.bind("local")
	m.AwaitSeed(t, "second", "Unknown")
	require.NoError(t, m.MergePatch(t, m.s, isOff))
	m.awaitArrival("local")
	m.cluster().AssertWrites(t, "first saved")
	m.assertNothingLost()

	t.Log("The Seed returns. It keeps the data of its copy, and does not run it.")
	m.start()
	m.run.Prints(t, "The controllers are running")
	m.AwaitSeed(t, "second", "True")
	assert.Empty(t, m.run.Children(t))
	assert.NotEmpty(t, harness.Must(os.ReadDir(filepath.Join(m.runDir, "shoots", m.s.Status.TechnicalID, "etcd")))(t))
}
