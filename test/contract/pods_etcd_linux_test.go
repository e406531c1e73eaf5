package contract

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/kube"
)

// assertAFullEtcdRecovers fills the etcd of a running control plane with history, and raises its quota's alarm.
func assertAFullEtcdRecovers(t *testing.T, k *kube.Kube, namespace string) {
	files := &corev1.Secret{ObjectMeta: harness.In(namespace, "control-plane")}
	require.NoError(t, k.Get(t.Context(), client.ObjectKeyFromObject(files), files))
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(files.Data["ca-etcd.crt"]))
	identity := harness.Must(tls.X509KeyPair(files.Data["etcd-client.crt"], files.Data["etcd-client.key"]))(t)
	url := "https://etcd-main-client." + namespace + ".svc:2379"
	store := harness.Must(etcd.New(etcd.Config{
		Endpoints: []string{url},
		TLS:       &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{identity}},
		Logger:    zap.NewNop(),
	}))(t)
	defer store.Close() //nolint:errcheck // Nothing is buffered.

	for range 20 {
		harness.Must(store.Put(t.Context(), "/history", strings.Repeat("x", 1<<20)))(t)
	}
	const history = 20 << 20
	member := harness.Must(store.Status(t.Context(), url))(t).Header.MemberId
	harness.Must(etcdserverpb.NewMaintenanceClient(store.ActiveConnection()).Alarm(t.Context(), &etcdserverpb.AlarmRequest{
		Action:   etcdserverpb.AlarmRequest_ACTIVATE,
		Alarm:    etcdserverpb.AlarmType_NOSPACE,
		MemberID: member,
	}))(t)

	// A change of the StatefulSet spares the test the wait for the next periodic pass.
	workload := &appsv1.StatefulSet{ObjectMeta: harness.In(namespace, "etcd-main")}
	require.NoError(t, k.MergePatch(t, workload, `{"metadata":{"annotations":{"example.com/changed":"true"}}}`))

	harness.Eventually(t, func(c *assert.CollectT) {
		require.Less(c, harness.Must(store.Status(t.Context(), url))(c).DbSize, int64(history/4))
		_, err := store.Put(t.Context(), "/after", "x")
		assert.NoError(c, err)
	})
}
