package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func loadPair(t *testing.T, base string) tls.Certificate {
	return harness.Must(tls.LoadX509KeyPair(base+".crt", base+".key"))(t)
}

// expire replaces every leaf in a directory with one whose time is up, as a long sleep would leave it.
func expire(t *testing.T, pki string) (leaves []string) {
	cas := map[string]tls.Certificate{}
	for _, path := range harness.Must(filepath.Glob(filepath.Join(pki, "*.crt")))(t) {
		if strings.HasSuffix(path, "-signer.crt") { // It repeats one of a CA's certificates, and has no key of its own.
			continue
		}
		if pair := loadPair(t, strings.TrimSuffix(path, ".crt")); pair.Leaf.IsCA {
			cas[pair.Leaf.Subject.CommonName] = pair
		} else {
			leaves = append(leaves, strings.TrimSuffix(path, ".crt"))
		}
	}
	for _, base := range leaves {
		leaf := loadPair(t, base).Leaf
		ca := cas[leaf.Issuer.CommonName]
		leaf.NotBefore, leaf.NotAfter = time.Now().AddDate(-1, 0, 0), time.Now().Add(-time.Hour)
		der := harness.Must(x509.CreateCertificate(rand.Reader, leaf, ca.Leaf, leaf.PublicKey, ca.PrivateKey))(t)
		require.NoError(t, os.WriteFile(base+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	}
	return leaves
}

func TestARunningGardenRenewsItsCertificatesAndRecoversAFullEtcd(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--apply", harness.Quickstart)
	demo, plane := g.ShootCluster(t, "garden-dev/demo"), filepath.Join(g.Dir, "shoots", "shoot--dev--demo")
	before, oldAdmin := g.Children(t), g.Config.CertData

	leaves := append(expire(t, filepath.Join(g.Dir, "garden", "pki")), expire(t, filepath.Join(plane, "pki"))...)

	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, harness.Survivors(c, before), "each restarts with its new certificate")
	})
	for _, base := range leaves {
		assert.Greater(t, time.Until(loadPair(t, base).Leaf.NotAfter), 364*24*time.Hour, base)
	}
	renewed := harness.Connect(t, g.Kubeconfig)
	assert.NotEqual(t, oldAdmin, renewed.Config.CertData)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, renewed.MergePatch(t, harness.DemoShoot(), harness.RequestOperation("reconcile")))
	})
	renewed.AwaitHealthy(t, harness.DemoShoot())

	t.Log("History fills etcd, and the alarm that it raises at its quota stops all writes.")
	roots := x509.NewCertPool()
	roots.AddCert(loadPair(t, filepath.Join(plane, "pki", "ca-etcd")).Leaf)
	url := fmt.Sprint("https://127.0.0.1:", g.Ports(t, "shoots", "shoot--dev--demo")["etcd"])
	store := harness.Must(etcd.New(etcd.Config{Endpoints: []string{url}, Logger: zap.NewNop(), TLS: &tls.Config{
		RootCAs: roots, Certificates: []tls.Certificate{loadPair(t, filepath.Join(plane, "pki", "etcd-client"))},
	}}))(t)
	t.Cleanup(func() { _ = store.Close() })
	for range 50 {
		harness.Must(store.Put(t.Context(), "/history", strings.Repeat("x", 1<<20)))(t)
	}
	full := harness.Must(store.Status(t.Context(), url))(t)
	harness.Must(etcdserverpb.NewMaintenanceClient(store.ActiveConnection()).Alarm(t.Context(), &etcdserverpb.AlarmRequest{
		Action: etcdserverpb.AlarmRequest_ACTIVATE, Alarm: etcdserverpb.AlarmType_NOSPACE, MemberID: full.Header.MemberId,
	}))(t)

	harness.Eventually(t, func(c *assert.CollectT) {
		require.Less(c, harness.Must(store.Status(t.Context(), url))(c).DbSize, full.DbSize/4)
		assert.NoError(c, demo.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: harness.In("default", "after")}))
	})
}
