package process_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

var discard = slog.New(slog.DiscardHandler)

// hostWithHibernated returns a host with one hibernated control plane, and its folder.
func hostWithHibernated(t *testing.T, path string) (host *process.Host, stored string, stop func()) {
	host, stop = open(t, path, idle)
	require.NoError(t, host.Ensure(t.Context(), hibernated(demo)))
	return host, filepath.Join(path, "shoots", "shoot--dev--demo"), stop
}

func hibernated(spec shoot.ControlPlaneSpec) shoot.ControlPlaneSpec {
	spec.Hibernated = true
	return spec
}

func established(spec shoot.ControlPlaneSpec) shoot.ControlPlaneSpec {
	spec.Established = true
	return spec
}

func openDir(t *testing.T, path string) *process.Directory {
	dir, err := process.Open(t.Context(), path, "/bin/sh", "-c", idle)
	require.NoError(t, err)
	t.Cleanup(func() { _ = dir.Close() }) // A test may have closed it.
	return dir
}

func TestAHibernatedControlPlaneKeepsItsKeysWhenItsRecordIsLost(t *testing.T) {
	host, stored, _ := hostWithHibernated(t, t.TempDir())
	before := observe(t, host, demo.ID).Access
	require.NoError(t, os.Remove(filepath.Join(stored, "controlplane.json")))

	require.NoError(t, host.Ensure(t.Context(), established(demo)))

	assert.Equal(t, before, observe(t, host, demo.ID).Access)
	assert.FileExists(t, filepath.Join(stored, "controlplane.json"))
}

func TestAFolderThatIsMovedAwayIsAnnouncedAndCanBePutBack(t *testing.T) {
	waitsForATimer(t)
	host, stored, _ := hostWithHibernated(t, t.TempDir())
	before, elsewhere := observe(t, host, demo.ID).Access, filepath.Join(t.TempDir(), "elsewhere")
	var announcements atomic.Int32
	host.Subscribe(t.Context(), func(object.Key) { announcements.Add(1) })

	require.NoError(t, os.Rename(stored, elsewhere))

	missing := stored + " is missing; restore it from a backup"
	eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 1, announcements.Load()) })
	assert.Equal(t, missing, observe(t, host, demo.ID).Damage)
	require.EqualError(t, host.Ensure(t.Context(), established(demo)), missing)
	assert.False(t, observe(t, host, demo.ID).Running)

	require.NoError(t, os.Rename(elsewhere, stored))
	eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 2, announcements.Load()) })
	require.NoError(t, host.Ensure(t.Context(), established(demo)))
	assert.Equal(t, before, observe(t, host, demo.ID).Access)
}

func TestADamagedControlPlaneCanBeStopped(t *testing.T) {
	path := t.TempDir()
	host, _ := open(t, path, idle)
	require.NoError(t, host.Ensure(t.Context(), demo))
	key := filepath.Join(path, "shoots", "shoot--dev--demo", "pki", "encryption.yaml")
	require.NoError(t, os.Remove(key))

	require.EqualError(t, host.Ensure(t.Context(), hibernated(demo)), key+" is missing; restore it from a backup")

	eventually(t, func(c *assert.CollectT) { assert.False(c, observe(c, host, demo.ID).Running) })
	assert.NoFileExists(t, key)
}

func TestAnotherClustersFolderIsNeitherUsedNorRemoved(t *testing.T) {
	host, stored, _ := hostWithHibernated(t, t.TempDir())
	other := hibernated(demo)
	other.ID = shoot.ControlPlaneID{Name: "shoot--dev--other", UID: "other"}
	require.NoError(t, host.Ensure(t.Context(), other))
	require.NoError(t, os.RemoveAll(stored))
	require.NoError(t, os.CopyFS(stored, os.DirFS(filepath.Join(stored, "..", "shoot--dev--other"))))

	require.ErrorContains(t, host.Ensure(t.Context(), established(demo)), `holds another cluster (UID "other")`)
	require.NoError(t, host.Remove(t.Context(), demo.ID))

	eventually(t, func(c *assert.CollectT) { assert.False(c, observe(c, host, demo.ID).Exists) })
	assert.DirExists(t, stored)
}

func TestOnlyTheGardensShootsAreRestoredAndAMissingOneIsNamed(t *testing.T) {
	path := t.TempDir()
	first, stop := open(t, path, idle)
	require.NoError(t, first.Ensure(t.Context(), demo))
	stop()
	gone := established(demo)
	gone.ID = shoot.ControlPlaneID{Name: "shoot--dev--gone", UID: "gone"}
	host := process.NewHost(openDir(t, path), 1, discard)
	defer host.Stop()

	unclaimed := host.RestoreFor([]shoot.ControlPlaneSpec{gone})

	assert.Equal(t, []string{filepath.Join(path, "shoots", "shoot--dev--demo")}, unclaimed)
	assert.Zero(t, observe(t, host, demo.ID), "it does not run, and holds no place")
	missing := filepath.Join(path, "shoots", "shoot--dev--gone") + " is missing; restore it from a backup"
	assert.Equal(t, missing, observe(t, host, gone.ID).Damage)
}

func TestNoNewGardenStartsWhereOneHasBeen(t *testing.T) {
	for _, trace := range []string{"kubeconfig", "shoots"} {
		path := t.TempDir()
		_, _, stop := hostWithHibernated(t, path)
		stop()
		require.NoError(t, os.WriteFile(filepath.Join(path, "kubeconfig"), nil, 0o600))
		other := map[string]string{"kubeconfig": "shoots", "shoots": "kubeconfig"}[trace]
		require.NoError(t, os.RemoveAll(filepath.Join(path, other)))

		_, err := openDir(t, path).Garden(0, discard)

		require.ErrorContains(t, err, filepath.Join(path, "garden")+" is missing, though "+filepath.Join(path, trace))
		assert.NoDirExists(t, filepath.Join(path, "garden"))
	}
}

func TestAGardenRefusesToStartAnUnknownComponent(t *testing.T) {
	garden, err := openDir(t, t.TempDir()).Garden(0, discard)
	require.NoError(t, err)
	defer garden.Stop()

	assert.EqualError(t, garden.Start(t.Context(), "coffee-maker"), `there is no component "coffee-maker"`)
}

func TestADirectoryStaysLockedWithoutItsLockFile(t *testing.T) {
	waitsForATimer(t)
	path := t.TempDir()
	openDir(t, path)
	require.NoError(t, os.Remove(filepath.Join(path, "lock")))

	_, err := process.Open(t.Context(), path)

	require.ErrorContains(t, err, "in use by another Espalier")
}

// storeHibernated returns a directory with so many hibernated control planes.
func storeHibernated(t testing.TB, count int) string {
	path := t.TempDir()
	dir, err := process.Open(t.Context(), path)
	require.NoError(t, err)
	host := process.NewHost(dir, 1, discard)
	for i := range count {
		spec := hibernated(demo)
		name := shoot.TechnicalID(fmt.Sprint("shoot--dev--", i))
		spec.ID = shoot.ControlPlaneID{Name: name, UID: object.UID(fmt.Sprint(i))}
		spec.ID.Shoot.Name = string(spec.ID.Name)
		require.NoError(t, host.Ensure(t.Context(), spec))
	}
	host.Stop()
	require.NoError(t, dir.Close())
	return path
}

func restore(t testing.TB, path string) {
	dir, err := process.Open(t.Context(), path)
	require.NoError(t, err)
	host := process.NewHost(dir, 1, discard)
	host.Restore()
	host.Stop()
	require.NoError(t, dir.Close())
}

// Allocations stand for work here because they do not depend on the machine's speed.
func TestRestoringCostsTheSameForEachControlPlaneHoweverManyThereAre(t *testing.T) {
	allocationsEach := func(count int) float64 {
		path := storeHibernated(t, count)
		return testing.AllocsPerRun(1, func() { restore(t, path) }) / float64(count)
	}

	assert.InEpsilon(t, allocationsEach(4), allocationsEach(40), 0.05)
}

func BenchmarkRestore(b *testing.B) {
	for _, count := range []int{100, 2000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			path := storeHibernated(b, count)
			for b.Loop() {
				restore(b, path)
			}
		})
	}
}

func TestAKillInTheMiddleOfARestoreLeavesTheShootItsKeys(t *testing.T) {
	for name, interrupt := range map[string]func(stored string) error{
		"before the new folder is in place": func(stored string) error { return os.Rename(stored, stored+".replaced") },
		"after that":                        func(stored string) error { return os.Mkdir(stored+".replaced", 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir()
			host, stored, stop := hostWithHibernated(t, path)
			before := observe(t, host, demo.ID).Access.ClusterCA
			require.NotEmpty(t, before)
			stop()
			require.NoError(t, interrupt(stored))

			host, _ = open(t, path, idle)

			assert.Equal(t, before, observe(t, host, demo.ID).Access.ClusterCA)
			assert.NoDirExists(t, stored+".replaced")
		})
	}
}
