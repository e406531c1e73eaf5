package backups

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/adapters/internal/transfer"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const patience, tick = time.Minute, 5 * time.Millisecond

// cluster is a real etcd with its keeper. It is also the keeper's host.
type cluster struct {
	// onRecord is the copy that the garden knows.
	onRecord backup.Copy

	t       *testing.T
	dataDir string
	store   string
	subject ports.BackupSubject
	keeper  *Keeper
	jobs    int

	mu          sync.Mutex
	server      *embed.Etcd
	client      *clientv3.Client
	description planedata.Description
	// describeErr is returned with the description.
	describeErr error
}

func newCluster(t *testing.T) *cluster {
	if testing.Short() {
		t.Skip("starts etcd")
	}
	t.Parallel()
	key, err := NewKey()
	require.NoError(t, err)
	c := &cluster{t: t, dataDir: t.TempDir(), store: t.TempDir()}
	c.description = planedata.Description{
		CA: "first", Identity: map[string][]byte{"ca.key": []byte("first")}, ServedAs: controlplane.KubernetesVersions()[1],
		Encryption: []byte("resources: [{resources: [secrets], providers: [{identity: {}}]}]"),
	}
	c.subject = ports.BackupSubject{
		Plane:   shoot.ControlPlaneID{Shoot: object.Key{Namespace: "garden-a", Name: "s"}, UID: "uid", Seed: "local"},
		Store:   backup.Store{URL: "file://" + c.store, Key: key},
		Project: "project",
	}
	c.startEtcd()
	c.startKeeper()
	t.Cleanup(func() { c.keeper.Close(); c.stopEtcd() })
	return c
}

func (c *cluster) startKeeper() {
	c.keeper = NewKeeper(Options{WorkDir: filepath.Join(c.t.TempDir(), "work")})
	c.keeper.host = c
}

func etcdConfig(dataDir string) *embed.Config {
	config := embed.NewConfig()
	anyPort := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.Dir, config.ListenClientUrls, config.ListenPeerUrls = dataDir, anyPort, anyPort
	config.TickMs, config.ElectionMs, config.UnsafeNoFsync = 10, 100, true
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	return config
}

func (c *cluster) startEtcd() {
	server, err := embed.StartEtcd(etcdConfig(c.dataDir))
	require.NoError(c.t, err)
	<-server.Server.ReadyNotify()
	endpoint := "http://" + server.Clients[0].Addr().String()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop()})
	require.NoError(c.t, err)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.server, c.client = server, client
}

func (c *cluster) stopEtcd() {
	_ = c.client.Close() // It only repeats the context's error.
	c.server.Server.Stop()
	c.server.Close()
}

func (c *cluster) Data(shoot.ControlPlaneID) planedata.Plane { return c }

func (c *cluster) WithEtcd(ctx context.Context, use func(context.Context, etcd.Member) error) error {
	c.mu.Lock()
	member := etcd.Member{URL: c.client.Endpoints()[0]}
	c.mu.Unlock()
	return use(ctx, member)
}

func (c *cluster) Describe(context.Context) (planedata.Description, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.description, c.describeErr
}

func (c *cluster) describe(change func(*planedata.Description)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.description)
}

func (c *cluster) Replace(_ context.Context, _ shoot.ControlPlaneSpec, r planedata.Replacement) error {
	c.stopEtcd()
	defer c.startEtcd()
	c.describe(func(d *planedata.Description) { *d = r.Description })
	return transfer.Install(c.dataDir, func(database string) error { return os.Rename(r.Database, database) })
}

// run returns the result of a job.
func (c *cluster) run(action backup.Action, to time.Time) error {
	c.jobs++
	job := ports.BackupJob{
		BackupSubject: c.subject, Action: action, Caller: fmt.Sprint("job-", c.jobs), Source: c.subject.Store,
		From: backup.Record{Owner: ownerOf(c.subject), Copy: c.onRecord}, Request: backup.Restore{To: to},
		Spec: shoot.ControlPlaneSpec{KubernetesVersion: controlplane.KubernetesVersions()[0]},
	}
	require.Eventually(c.t, func() bool { return c.keeper.Run(job).Done }, patience, tick)
	return c.keeper.Run(job).Err
}

func (c *cluster) save() {
	c.t.Helper()
	require.NoError(c.t, c.run(backup.Save, time.Time{}))
}

func (c *cluster) restore(to time.Time) error {
	c.keeper.Stop(c.subject.Plane.Seed, c.subject.Plane.Shoot)
	return c.run(backup.Replace, to)
}

// put returns the write's revision.
func (c *cluster) put(key, value string, options ...clientv3.OpOption) int64 {
	answer, err := c.client.Put(c.t.Context(), key, value, options...)
	require.NoError(c.t, err)
	return answer.Header.Revision
}

func (c *cluster) content() map[string]string {
	answer, err := c.client.Get(c.t.Context(), "", clientv3.WithPrefix())
	require.NoError(c.t, err)
	content := map[string]string{}
	for _, kv := range answer.Kvs {
		content[string(kv.Key)] = string(kv.Value)
	}
	return content
}

// files returns those of a kind in the store, oldest first.
func (c *cluster) files(kind backup.Kind) []string {
	found, err := filepath.Glob(filepath.Join(c.store, "shoots", "*", "*"+string(kind)+"*"))
	require.NoError(c.t, err)
	return found
}

// awaitRound waits until the recording has once more uploaded all that it has seen.
func (c *cluster) awaitRound() {
	since := time.Now()
	require.EventuallyWithT(c.t, func(collect *assert.CollectT) {
		assert.True(collect, c.keeper.Record(c.subject).Complete.After(since))
	}, patience, tick)
}
