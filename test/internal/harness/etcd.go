package harness

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Etcd is a client of one endpoint.
type Etcd struct {
	*clientv3.Client
	URL string
}

// ConnectEtcd returns a client that lasts as long as the test. The certificates and the key are PEM.
func ConnectEtcd(t testing.TB, address string, ca, cert, key []byte) Etcd {
	keys := rest.TLSClientConfig{CAData: ca, CertData: cert, KeyData: key}
	config := clientv3.Config{
		Endpoints: []string{"https://" + address},
		TLS:       Must(rest.TLSConfigFor(&rest.Config{TLSClientConfig: keys}))(t),
		Logger:    zap.NewNop(),
	}
	store := Must(clientv3.New(config))(t)
	t.Cleanup(func() { _ = store.Close() })
	return Etcd{store, config.Endpoints[0]}
}

// ShootEtcd is ConnectEtcd with the keys of a control plane that runs as pods.
func ShootEtcd(t testing.TB, seed Cluster, namespace, address string) Etcd {
	files := &corev1.Secret{ObjectMeta: In(namespace, "control-plane")}
	require.NoError(t, seed.Get(t.Context(), client.ObjectKeyFromObject(files), files))
	return ConnectEtcd(t, address, files.Data["ca-etcd.crt"], files.Data["etcd-client.crt"], files.Data["etcd-client.key"])
}

const etcdHistory = 20 << 20

// Fill gives etcd a history of 20 MiB, and raises its quota's alarm.
func (e Etcd) Fill(t testing.TB) {
	for range etcdHistory >> 20 {
		Must(e.Put(t.Context(), "/history", strings.Repeat("x", 1<<20)))(t)
	}
	Must(etcdserverpb.NewMaintenanceClient(e.ActiveConnection()).Alarm(t.Context(), &etcdserverpb.AlarmRequest{
		Action:   etcdserverpb.AlarmRequest_ACTIVATE,
		Alarm:    etcdserverpb.AlarmType_NOSPACE,
		MemberID: Must(e.Status(t.Context(), e.URL))(t).Header.MemberId,
	}))(t)
}

// AwaitRecovery waits until what Fill has written is gone from the file, and etcd takes writes again.
func (e Etcd) AwaitRecovery(t testing.TB) {
	t.Helper()
	Eventually(t, func(c *assert.CollectT) {
		require.Less(c, Must(e.Status(t.Context(), e.URL))(c).DbSize, int64(etcdHistory/4))
		_, err := e.Put(t.Context(), "/after", "x")
		assert.NoError(c, err)
	})
}
