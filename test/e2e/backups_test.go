package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const (
	gardenBackupAge = "espalier_garden_backup_age_seconds"
	shootBackupAge  = "espalier_shoot_backup_age_seconds"

	anyMetricsPort = "--metrics-address=127.0.0.1:0"
)

// backedUpGarden has one Shoot, whose cluster is reached with the kubeconfig of its first start.
type backedUpGarden struct {
	*harness.Garden
	t          *testing.T
	store, key string
	s          *gardenv1beta1.Shoot
	demo       harness.Cluster
}

func newBackedUpGarden(t *testing.T) *backedUpGarden {
	suite.Need(t, suite.Long)
	t.Parallel()
	b := &backedUpGarden{t: t, store: filepath.Join(t.TempDir(), "store"), key: filepath.Join(t.TempDir(), "key")}
	b.Garden = harness.Up(t, t.TempDir(), anyMetricsPort, "--backup", b.store, "--backup-key", b.key)
	assert.Contains(t, b.Stdout.String(), "Keep a copy of it safe")
	b.createProject()
	b.s = harness.MinimalShoot("garden-dev", "demo")
	b.s.Spec.Kubernetes.Version = controlplane.KubernetesVersions()[1]
	b.MustCreate(t, b.s)
	b.AwaitHealthy(t, b.s)
	b.demo = b.ShootCluster(t, "garden-dev/demo")
	return b
}

func (b *backedUpGarden) createProject() {
	p := &gardenv1beta1.Project{ObjectMeta: harness.Named("dev"), Spec: gardenv1beta1.ProjectSpec{
		Namespace: new("garden-dev"),
		Members:   []gardenv1beta1.ProjectMember{harness.Member("ann", "admin"), harness.Member("vic", "viewer")},
	}}
	b.MustCreate(b.t, p)
	b.AwaitReady(b.t, p)
}

func TestAMemberBringsAShootBack(t *testing.T) {
	b := newBackedUpGarden(t)
	ann, vic := b.ActingAs(t, "ann", "garden-dev"), b.ActingAs(t, "vic", "garden-dev")
	b.demo.Write(t, "a")
	b.demo.KubectlApply(t, ofTheOriginal)
	onlyA := ann.Moment(t, b.s)
	b.Change(t, b.s, harness.ToVersion(controlplane.KubernetesVersions()[0]))
	b.demo.Write(t, "b")
	both := ann.Moment(t, b.s)
	assert.Regexp(t, `garden-dev/demo +\w{8} +20\S+ +now`, vic.Espalier(t, "backup", "list").Succeeds(t))
	assert.Contains(t, vic.Espalier(t, "backup", "list", "shoot/dmeo").Fails(t), "no backup of")
	assert.Contains(t, ann.Espalier(t, "backup", "verify", "shoot/demo").Succeeds(t), "A scratch etcd has served all")

	t.Log("Nothing is replaced without the right to, without a yes, or by a moment that there is no backup of.")
	assert.Contains(t, vic.Espalier(t, "restore", "shoot/demo", "--yes").Fails(t), "forbidden")
	noInput := `exec "$0" restore shoot/demo </dev/null`
	assert.Contains(t, harness.Start(t, ann.Env(), "/bin/sh", "-c", noInput, harness.Binary(t)).Fails(t),
		"nothing has been changed")
	assert.Contains(t, ann.Espalier(t, "restore", "shoot/demo", "--to", "24h", "--yes").Fails(t), "begin at")

	t.Log("A controller that keeps running sees the state before the upgrade.")
	informers := harness.Must(cache.New(b.demo.Config, cache.Options{}))(t)
	go informers.Start(t.Context()) //nolint:errcheck // Every read would fail too.
	informers.WaitForCacheSync(t.Context())
	laterWrite := client.ObjectKey{Namespace: "default", Name: "b"}
	require.NoError(t, informers.Get(t.Context(), laterWrite, &corev1.Secret{}))
	ann.Espalier(t, "restore", "shoot/demo", "--to", onlyA, "--yes").Succeeds(t)
	b.demo.AssertWrites(t, "a")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, informers.Get(t.Context(), laterWrite, &corev1.Secret{}), "not found")
	})

	b.copyOf(ann, both)
	b.undoDeletion(ann)
	b.namesakeGetsNothing()
}

const ofTheOriginal = `
{apiVersion: v1, kind: Node, metadata: {name: node}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk},
  spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /disk}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim},
  spec: {volumeName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: public}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`

func (b *backedUpGarden) copyOf(member harness.Cluster, moment string) {
	t := b.t
	t.Log("What the restore has replaced comes back as a copy, which shares nothing with the original.")
	member.Espalier(t, "restore", "shoot/demo", "--to", moment, "--as", "copy").Prints(t, "is restored, and hibernated")
	s := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-dev", "copy")}
	b.Change(t, s, harness.Wake)
	copied := b.ShootCluster(t, "garden-dev/copy")
	copied.AssertWrites(t, "a b")
	assert.Empty(t, copied.Kubectl(t, "get", "nodes,persistentvolumes", "-o", "name").Succeeds(t))
	assert.Equal(t, "ClusterIP,", copied.Kubectl(t, "get", "service/public", "pvc/claim",
		"-o", "jsonpath={.items[0].spec.type},{.items[1].spec.volumeName}").Succeeds(t))
	assert.NotEqual(t, b.demo.Config.CAData, copied.Config.CAData)
	const signingKeys = "/openid/v1/jwks"
	assert.NotEqual(t, b.demo.Kubectl(t, "get", "--raw", signingKeys).Succeeds(t),
		copied.Kubectl(t, "get", "--raw", signingKeys).Succeeds(t))
	b.ConfirmAndDelete(t, s)
	b.AwaitGone(t, s)
}

func (b *backedUpGarden) undoDeletion(member harness.Cluster) {
	t := b.t
	t.Log("A deletion is undone, with the very last write and with what the deletion has emptied.")
	b.demo.Write(t, "last")
	b.ConfirmAndDelete(t, b.s)
	b.AwaitGone(t, b.s)
	member.Espalier(t, "restore", "shoot/demo").Succeeds(t)
	b.demo.AssertWrites(t, "a last")
	b.demo.Kubectl(t, "get", "service/public", "pvc/claim").Succeeds(t)
}

func (b *backedUpGarden) namesakeGetsNothing() {
	t := b.t
	t.Log("A Project of the same name gets nothing, even if it knows the UID.")
	b.AwaitHealthy(t, b.s)
	uid, p := b.s.UID, &gardenv1beta1.Project{ObjectMeta: harness.Named("dev")}
	b.ConfirmAndDelete(t, b.s)
	b.AwaitGone(t, b.s)
	b.ConfirmAndDelete(t, p)
	b.AwaitGone(t, p, &corev1.Namespace{ObjectMeta: harness.Named("garden-dev")})
	b.createProject()
	assert.Contains(t, b.Espalier(t, "restore", "garden-dev/demo").Fails(t), "neither a Shoot")
	s := harness.MinimalShoot("garden-dev", "demo")
	s.Annotations = map[string]string{"espalier.dev/restore": `{"id":"x","shoot":"demo","uid":"` + string(uid) + `"}`}
	b.MustCreate(t, s)
	b.Await(t, s, func(c *assert.CollectT) {
		require.Equal(c, "Create Failed", harness.LastOperation(s))
		assert.Contains(c, s.Status.LastOperation.Description, "belongs to an earlier Project")
	})
}

func TestAGardenOutlivesItsStoreItsDataAndItsDirectory(t *testing.T) {
	b := newBackedUpGarden(t)
	b.storeIsAway()
	b.dataAreLost()

	t.Log("A hibernated Shoot appears after the moment that the garden will go back to.")
	early := b.awaitGardenBackup()
	late := harness.ShootWith(t, "garden-dev", "{metadata: {name: late}, spec: {hibernation: {enabled: true}}}")
	b.MustCreate(t, late)
	b.AwaitBackup(t, late, "SavedAsleep")
	b.demo.Write(t, "c")
	b.Moment(t, b.s)
	b.awaitGardenBackup()

	t.Log("The garden is stopped under steady writes, and its directory is lost. A wrong key makes nothing of a new one.")
	stopWriting := b.demo.KeepWriting(t, time.Millisecond)
	require.Zero(t, b.Signal(t, syscall.SIGTERM))
	lastWrites := stopWriting()
	old, before := filepath.Join(t.TempDir(), "old"), harness.WriteFile(t, harness.ReadFile(t, b.Kubeconfig))
	require.NoError(t, os.Rename(b.Dir, old))
	wrongKey := harness.WriteFile(t, string(harness.BackupSecret(t, "").Data["key"]))
	refused := b.Espalier(t, "up", "--dir", b.Dir, "--restore", b.store, "--backup-key", wrongKey)
	assert.Contains(t, refused.Fails(t), "the key is wrong")

	t.Log("The restore is killed, and the next start finishes it. The old kubeconfigs work.")
	restore := []string{"--restore", b.store, "--backup-key", b.key, "--restore-to", early}
	killed := b.Espalier(t, append([]string{"up", "--dir", b.Dir}, restore...)...)
	killed.Prints(t, "Restoring the garden")
	killed.Kill()
	b.Garden = harness.Up(t, b.Dir, anyMetricsPort)
	harness.Connect(t, before).AwaitHealthy(t, b.s)
	b.demo.AssertWrites(t, "a b c")
	b.demo.AssertKept(t, lastWrites)

	t.Log("The Shoot that the garden does not know keeps its backups, and can be brought back.")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `garden-dev/late .* not in the garden`, b.Espalier(t, "backup", "list").Succeeds(t))
	})
	b.Espalier(t, "restore", "garden-dev/late").Succeeds(t)

	t.Log("The old garden returns, and may no longer write to the store.")
	require.Zero(t, b.Signal(t, syscall.SIGTERM))
	require.NoError(t, os.RemoveAll(b.Dir))
	require.NoError(t, os.Rename(old, b.Dir))
	stored := contentOf(t, b.store)
	b.Garden = harness.Up(t, b.Dir, anyMetricsPort)
	b.Prints(t, "the store belongs to another garden")
	b.AwaitBackup(t, b.s, "Superseded")
	assert.Equal(t, stored, contentOf(t, b.store))
	b.readStoreDirectly()

	require.Zero(t, b.Signal(t, syscall.SIGTERM))
	b.Espalier(t, "up", "--dir", b.Dir, "--backup", t.TempDir()).Prints(t, "The backups so far stay in file://")
}

func (b *backedUpGarden) readStoreDirectly() {
	t := b.t
	command := func(args ...string) *harness.Program { return b.Espalier(t, append(args, "--backup-key", b.key)...) }
	verify := command("backup", "verify", "--backup", b.store)
	assert.Contains(t, verify.Succeeds(t), "the garden: A scratch etcd")
	assert.Empty(t, verify.Stderr.String())
	assert.Contains(t, command("backup", "list", "--backup", b.store).Succeeds(t), "(the garden)")
	assert.Contains(t, command("backup", "list", "--backup", b.store+"-typo").Fails(t), "is no store with backups")
	b.key += "-typo"
	assert.Contains(t, command("up", "--dir", t.TempDir(), "--backup", b.store).Fails(t), "already has backups")
	assert.NoFileExists(t, b.key)
}

// awaitGardenBackup returns a moment at which the garden's backup has all writes so far.
func (b *backedUpGarden) awaitGardenBackup() string {
	for range 2 { // The first upload may have been cut just before the last write was seen.
		asked := time.Now()
		harness.Eventually(b.t, func(c *assert.CollectT) {
			waited := time.Since(asked).Seconds()
			assert.Less(c, harness.Metric(c, b.MetricsURL, gardenBackupAge), waited)
		})
	}
	return time.Now().Format(time.RFC3339Nano)
}

func (b *backedUpGarden) storeIsAway() {
	t := b.t
	t.Log("The store is away. The Shoot says so, and works.")
	b.demo.Write(t, "a")
	b.AwaitBackup(t, b.s, "Recording")
	folder := harness.Must(filepath.Glob(filepath.Join(b.store, "shoots", "*")))(t)[0]
	obstacle := filepath.Join(t.TempDir(), "away")
	require.NoError(t, os.Rename(folder, obstacle))
	require.NoError(t, os.WriteFile(folder, nil, 0o600))
	b.demo.Write(t, "b")
	b.AwaitBackup(t, b.s, "BackupFailing")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Greater(c, harness.Metric(c, b.MetricsURL, shootBackupAge+`{seed="local"}`), 10.0)
	})
	require.NoError(t, b.MergePatch(t, b.s, harness.RequestOperation("reconcile")))
	b.Await(t, b.s, func(c *assert.CollectT) {
		assert.Equal(c, b.s.Generation, b.s.Status.ObservedGeneration)
		assert.Equal(c, "Reconcile Succeeded", harness.LastOperation(b.s))
	})
	require.NoError(t, os.Remove(folder))
	require.NoError(t, os.Rename(obstacle, folder))
	b.AwaitBackup(t, b.s, "Recording")
}

func (b *backedUpGarden) dataAreLost() {
	t := b.t
	t.Log("The Shoot's folder is lost, and explain has the command that brings it back.")
	b.Change(t, b.s, harness.Hibernate)
	b.AwaitBackup(t, b.s, "SavedAsleep")
	require.NoError(t, os.RemoveAll(filepath.Join(b.Dir, "shoots", b.s.Status.TechnicalID)))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, b.Espalier(t, "explain", "garden-dev/demo").Succeeds(t),
			"espalier restore shoot/demo -n garden-dev")
	})
	b.Espalier(t, "restore", "shoot/demo", "-n", "garden-dev", "--yes").Succeeds(t)
	b.Change(t, b.s, harness.Wake)
	b.demo.AssertWrites(t, "a b")
}
