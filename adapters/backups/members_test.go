package backups

import (
	"context"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"

	"github.com/espalier-project/espalier/adapters/internal/etcd"
)

func TestAMemberThatJoinsARestoredClusterGetsItsKeys(t *testing.T) {
	c := newCluster(t)
	c.put("/restored", "x")
	c.save()
	require.NoError(t, c.restore(time.Time{}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	address := url.URL{Scheme: "http", Host: listener.Addr().String()}
	first := etcd.Peer{Name: "default", URL: "http://" + c.server.Peers[0].Addr().String()}
	second := etcd.Peer{Name: "second", URL: address.String()}

	member := etcd.Member{URL: c.client.Endpoints()[0]}
	require.NoError(t, member.WithCluster(t.Context(), func(ctx context.Context, cluster *etcd.Cluster) error {
		require.NoError(t, cluster.AddressFirst(ctx, first))
		return cluster.Invite(ctx, second)
	}))
	config := etcdConfig(t.TempDir())
	config.Name, config.ClusterState = second.Name, embed.ClusterStateFlagExisting
	config.ListenPeerUrls, config.AdvertisePeerUrls = []url.URL{address}, []url.URL{address}
	config.InitialCluster = etcd.InitialCluster([]etcd.Peer{first, second})
	joined, err := embed.StartEtcd(config)
	require.NoError(t, err)
	defer joined.Close()
	<-joined.Server.ReadyNotify()

	own, err := joined.Server.Range(t.Context(), &etcdserverpb.RangeRequest{Key: []byte("/restored"), Serializable: true})
	require.NoError(t, err)
	assert.Len(t, own.Kvs, 1)
}
