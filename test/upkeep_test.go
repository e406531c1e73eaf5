package test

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
)

func loadPair(t *testing.T, base string) tls.Certificate {
	return must(tls.LoadX509KeyPair(base+".crt", base+".key"))(t)
}

// expire replaces every leaf in a directory with one whose time is up, as a long sleep would leave it.
func expire(t *testing.T, pki string) (leaves []string) {
	cas := map[string]tls.Certificate{}
	for _, path := range must(filepath.Glob(filepath.Join(pki, "*.crt")))(t) {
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
		der := must(x509.CreateCertificate(rand.Reader, leaf, ca.Leaf, leaf.PublicKey, ca.PrivateKey))(t)
		require.NoError(t, os.WriteFile(base+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	}
	return leaves
}

func TestARunningGardenRenewsItsCertificatesAndRecoversAFullEtcd(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--apply", quickstart)
	demo, plane := g.shoot(t, "garden-dev/demo"), filepath.Join(g.dir, "shoots", "shoot--dev--demo")
	before, oldAdmin := g.children(t), g.config.CertData

	leaves := append(expire(t, filepath.Join(g.dir, "garden", "pki")), expire(t, filepath.Join(plane, "pki"))...)

	eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, survivors(c, before), "each restarts with its new certificate")
	})
	for _, base := range leaves {
		assert.Greater(t, time.Until(loadPair(t, base).Leaf.NotAfter), 364*24*time.Hour, base)
	}
	renewed := connect(t, g.kubeconfig)
	assert.NotEqual(t, oldAdmin, renewed.config.CertData)
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, renewed.patch(t, demoShoot(), request("reconcile")))
	})
	renewed.awaitHealthy(t, demoShoot())

	t.Log("History fills etcd, and the alarm that it raises at its quota stops all writes.")
	roots := x509.NewCertPool()
	roots.AddCert(loadPair(t, filepath.Join(plane, "pki", "ca-etcd")).Leaf)
	url := fmt.Sprint("https://127.0.0.1:", g.ports(t, "shoots", "shoot--dev--demo")["etcd"])
	store := must(etcd.New(etcd.Config{Endpoints: []string{url}, Logger: zap.NewNop(), TLS: &tls.Config{
		RootCAs: roots, Certificates: []tls.Certificate{loadPair(t, filepath.Join(plane, "pki", "etcd-client"))},
	}}))(t)
	t.Cleanup(func() { _ = store.Close() })
	for range 50 {
		must(store.Put(t.Context(), "/history", strings.Repeat("x", 1<<20)))(t)
	}
	full := must(store.Status(t.Context(), url))(t)
	must(etcdserverpb.NewMaintenanceClient(store.ActiveConnection()).Alarm(t.Context(), &etcdserverpb.AlarmRequest{
		Action: etcdserverpb.AlarmRequest_ACTIVATE, Alarm: etcdserverpb.AlarmType_NOSPACE, MemberID: full.Header.MemberId,
	}))(t)

	eventually(t, func(c *assert.CollectT) {
		require.Less(c, must(store.Status(t.Context(), url))(c).DbSize, full.DbSize/4)
		assert.NoError(c, demo.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: in("default", "after")}))
	})
}
