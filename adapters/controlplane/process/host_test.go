package process_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// These tests stand a shell script in for the servers; those in test/ run the real ones.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	idle  = `exec cat`
	crash = `echo start >> starts; echo 'E1225 10:00:00 run.go:72] "command failed" err="bad \"flag\""' >&2; exit 3`
)

var demo = shoot.ControlPlaneSpec{
	ID: shoot.ControlPlaneID{
		Name:  "shoot--dev--demo",
		Shoot: object.Key{Namespace: "garden-dev", Name: "demo"},
		UID:   "first",
	},
	KubernetesVersion: controlplane.KubernetesVersion,
}

func open(t *testing.T, path, script string) (host *process.Host, stop func()) {
	dir, err := process.Open(t.Context(), path, "/bin/sh", "-c", script)
	require.NoError(t, err)
	host = process.NewHost(dir, 1, slog.New(slog.DiscardHandler))
	host.Restore()
	stop = sync.OnceFunc(func() { host.Stop(); assert.NoError(t, dir.Close()) })
	t.Cleanup(stop)
	return host, stop
}

func observe(t require.TestingT, host *process.Host, id shoot.ControlPlaneID) shoot.ControlPlane {
	plane, err := host.Observe(context.Background(), id)
	require.NoError(t, err)
	return plane
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 10*time.Millisecond)
}

func TestACrashIsReportedWithItsCauseAndRetried(t *testing.T) {
	path := t.TempDir()
	host, _ := open(t, path, crash)

	require.NoError(t, host.Ensure(t.Context(), demo))

	eventually(t, func(c *assert.CollectT) {
		etcd := observe(c, host, demo.ID).Components[shoot.Etcd]
		assert.Equal(c, shoot.Readiness{Problem: `it exited (exit status 3): bad "flag"`}, etcd)
		starts, _ := os.ReadFile(filepath.Join(path, "shoots", "shoot--dev--demo", "starts"))
		assert.Contains(c, string(starts), "start\nstart\n")
	})
	log, err := os.ReadFile(filepath.Join(path, "shoots", "shoot--dev--demo", "logs", "etcd.log"))
	require.NoError(t, err)
	assert.Contains(t, string(log), "command failed")
}

func waitsForATimer(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for one of the host's timers")
	}
	t.Parallel()
}

func TestAComponentThatNeverBecomesReadyIsReportedWithItsLog(t *testing.T) {
	waitsForATimer(t)
	host, _ := open(t, t.TempDir(), `echo "waiting for a lock"; exec cat`)

	require.NoError(t, host.Ensure(t.Context(), demo))

	eventually(t, func(c *assert.CollectT) {
		etcd := observe(c, host, demo.ID).Components[shoot.Etcd]
		assert.Regexp(c, `^it runs but is not ready \(.*refused\): waiting for a lock$`, etcd.Problem)
	})
}

func TestAControlPlaneIsRestoredWithoutBeingEnsured(t *testing.T) {
	path := t.TempDir()
	host, stop := open(t, path, idle)
	require.NoError(t, host.Ensure(t.Context(), demo))
	before := observe(t, host, demo.ID).Access
	stop()

	host, _ = open(t, path, idle)

	assert.Equal(t, before, observe(t, host, demo.ID).Access)
}

func TestANewShootOfTheSameNameGetsANewClusterAndTheOldDataIsKept(t *testing.T) {
	path := t.TempDir()
	host, _ := open(t, path, idle)
	require.NoError(t, host.Ensure(t.Context(), demo))
	old := observe(t, host, demo.ID).Access
	successor := demo
	successor.ID.UID = "second"

	require.NoError(t, host.Ensure(t.Context(), successor))

	assert.NotEqual(t, old.ClientCA, observe(t, host, successor.ID).Access.ClientCA)
	assert.False(t, observe(t, host, demo.ID).Exists)
	assert.FileExists(t, filepath.Join(path, "orphans", "shoot--dev--demo-first", "pki", "ca.key"))
}

func TestADamagedControlPlaneIsReportedAndCanBeRemoved(t *testing.T) {
	path := t.TempDir()
	host, stop := open(t, path, idle)
	require.NoError(t, host.Ensure(t.Context(), demo))
	stop()
	stored := filepath.Join(path, "shoots", "shoot--dev--demo")
	require.NoError(t, os.WriteFile(filepath.Join(stored, "controlplane.json"), []byte("{"), 0o600))

	host, _ = open(t, path, idle)

	require.ErrorContains(t, host.Ensure(t.Context(), demo), "controlplane.json is damaged")
	assert.Contains(t, observe(t, host, demo.ID).Damage, "controlplane.json is damaged")
	require.NoError(t, host.Remove(t.Context(), demo.ID))
	assert.NoDirExists(t, stored)
	assert.Zero(t, observe(t, host, demo.ID))
	kept, err := filepath.Glob(filepath.Join(path, "orphans", "shoot--dev--demo-unknown-*", "pki", "ca.key"))
	require.NoError(t, err)
	assert.Len(t, kept, 1, "without its record, it may have been another Shoot's")
}

func TestMissingDataIsAnErrorAndNeverAFreshCluster(t *testing.T) {
	path := t.TempDir()
	host, stop := open(t, path, idle)
	require.NoError(t, host.Ensure(t.Context(), demo))
	stop()
	stored := filepath.Join(path, "shoots", "shoot--dev--demo")
	require.NoError(t, os.WriteFile(filepath.Join(stored, "served-as"), []byte(controlplane.KubernetesVersion), 0o600))

	host, stop = open(t, path, crash)
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, observe(c, host, demo.ID).Components[shoot.Etcd].Problem, "is missing; restore it")
	})
	require.ErrorContains(t, host.Ensure(t.Context(), demo), "is missing; restore it")
	assert.NoFileExists(t, filepath.Join(stored, "starts"))
	stop()

	require.NoError(t, os.RemoveAll(stored))
	host, _ = open(t, path, idle)
	established := demo
	established.Established = true
	require.ErrorContains(t, host.Ensure(t.Context(), established), "is missing; restore it")
	assert.NoDirExists(t, stored)
}

func TestAControlPlaneOverTheLimitWaitsAndIsNotifiedWhenThereIsRoom(t *testing.T) {
	host, _ := open(t, t.TempDir(), idle)
	second, hibernated := demo, demo
	second.ID = shoot.ControlPlaneID{Name: "shoot--dev--second", Shoot: object.Key{Name: "second"}, UID: "second"}
	hibernated.Hibernated = true
	var told atomic.Bool
	host.Subscribe(t.Context(), func(key object.Key) { told.CompareAndSwap(false, key == second.ID.Shoot) })
	require.NoError(t, host.Ensure(t.Context(), demo))

	require.ErrorIs(t, host.Ensure(t.Context(), second), shoot.ErrNoRoom)
	assert.Equal(t, shoot.ControlPlane{NoRoom: "it runs its limit of 1 control planes"}, observe(t, host, second.ID))

	require.NoError(t, host.Ensure(t.Context(), hibernated))
	eventually(t, func(c *assert.CollectT) { assert.True(c, told.Load()) })
	require.NoError(t, host.Ensure(t.Context(), second))
	require.ErrorIs(t, host.Ensure(t.Context(), demo), shoot.ErrNoRoom)
}

func TestSettingsThatAreNotAllowedTouchNothing(t *testing.T) {
	path := t.TempDir()
	host, _ := open(t, path, idle)
	spec := demo
	spec.Settings.APIServerGates = map[string]bool{"A=true --etcd-servers": true}

	require.ErrorContains(t, host.Ensure(t.Context(), spec), "no such feature gate")

	assert.NoDirExists(t, filepath.Join(path, "shoots"))
}

func TestATechnicalIDIsNeverAPath(t *testing.T) {
	path := t.TempDir()
	host, _ := open(t, path, idle)
	for _, name := range []shoot.TechnicalID{"..", "../garden", ""} {
		spec := demo
		spec.ID.Name = name

		require.ErrorContains(t, host.Ensure(t.Context(), spec), "not a DNS label")
		require.NoError(t, host.Remove(t.Context(), spec.ID), "there is nothing to remove")
	}
	assert.FileExists(t, filepath.Join(path, "format"))
	assert.NoDirExists(t, filepath.Join(path, "orphans"))
}

func TestAHibernatedControlPlaneKeepsOnlyThePortOfItsAPIServer(t *testing.T) {
	path := t.TempDir()
	host, _ := open(t, path, idle)
	portsWhen := func(hibernated bool) map[shoot.Component]int {
		spec := demo
		spec.Hibernated = hibernated
		require.NoError(t, host.Ensure(t.Context(), spec))
		text, err := os.ReadFile(filepath.Join(path, "shoots", "shoot--dev--demo", "controlplane.json"))
		require.NoError(t, err)
		var stored struct{ Ports map[shoot.Component]int }
		require.NoError(t, json.Unmarshal(text, &stored))
		return stored.Ports
	}

	created, awake, hibernated := portsWhen(true), portsWhen(false), portsWhen(true)

	assert.Len(t, awake, len(shoot.Components()))
	assert.Equal(t, map[shoot.Component]int{shoot.APIServer: awake[shoot.APIServer]}, created)
	assert.Equal(t, created, hibernated)
}

func TestASleepingControlPlaneWhosePortIsTakenSaysSo(t *testing.T) {
	host, _ := open(t, t.TempDir(), idle)
	asleep := demo
	asleep.Hibernated = true
	require.NoError(t, host.Ensure(t.Context(), asleep))
	other, err := net.Listen("tcp", strings.TrimPrefix(observe(t, host, demo.ID).Access.URL, "https://"))
	require.NoError(t, err)

	require.ErrorContains(t, host.AwaitRequests(t.Context(), demo.ID, true), "no request can wake the cluster")
	assert.Empty(t, host.Route(demo.ID.Name), "the shared port must not lead to another program")

	require.NoError(t, other.Close())
	require.NoError(t, host.AwaitRequests(t.Context(), demo.ID, true))
	assert.Equal(t, other.Addr().String(), host.Route(demo.ID.Name))
}
