package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509/pkix"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestAViewerReadsEverythingButSecrets(t *testing.T) {
	viewer := harness.FullGarden(t).ShootCluster(t, "garden-dev/demo", "--viewer", "--expiration", "10m")

	viewer.Kubectl(t, "get", "configmaps,deployments,clusterroles", "-A").Succeeds(t)
	assert.Contains(t, viewer.Kubectl(t, "get", "secrets").Fails(t), "Forbidden")
	assert.Contains(t, viewer.Kubectl(t, "create", "namespace", "no").Fails(t), "Forbidden")
	canExec := viewer.Kubectl(t, "auth", "can-i", "get", "pods", "--subresource=exec")
	canExec.Wait(t)
	assert.Equal(t, "no\n", canExec.Stdout.String())
}

func TestOneClustersCredentialsOpenNoOther(t *testing.T) {
	g := harness.LocalGarden(t)
	clusters := []harness.Cluster{g.Cluster, g.ShootCluster(t, "garden-dev/demo")}
	if suite.Asked(t, suite.Long) {
		clusters = append(clusters, harness.Up(t, t.TempDir(), "--controllers=").Cluster)
	}
	for i, target := range clusters {
		for j, holder := range clusters {
			config := rest.CopyConfig(target.Config)
			config.CertData, config.KeyData = holder.Config.CertData, holder.Config.KeyData
			_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
			assert.Equal(t, i != j, apierrors.IsUnauthorized(err), "credentials %d on cluster %d: %v", j, i, err)
		}
	}
}

func TestAShootWithoutWorkersSignsAnApprovedRequest(t *testing.T) {
	cluster := harness.LocalGarden(t).ShootCluster(t, "garden-dev/demo")
	keyPEM := harness.Must(keyutil.MakeEllipticPrivateKeyPEM())(t)
	key := harness.Must(keyutil.ParsePrivateKeyPEM(keyPEM))(t)
	request := &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "developer-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    harness.Must(cert.MakeCSR(key, &pkix.Name{CommonName: "developer"}, nil, nil))(t),
			SignerName: certificatesv1.KubeAPIServerClientSignerName,
			Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
		},
	}
	cluster.MustCreate(t, request)

	request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{
		{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue},
	}
	require.NoError(t, cluster.SubResource("approval").Update(t.Context(), request))

	cluster.Await(t, request, func(c *assert.CollectT) { assert.NotEmpty(c, request.Status.Certificate) })
	config := rest.AnonymousClientConfig(cluster.Config)
	config.CertData, config.KeyData = request.Status.Certificate, keyPEM
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
	assert.ErrorContains(t, err, `User "developer" cannot list`)
}

func TestEtcdAnswersOnlyItsOwnAPIServer(t *testing.T) {
	g := harness.LocalGarden(t)
	port := g.Ports(t, "garden")["etcd"]
	ask := func(identity ...string) error {
		config := &tls.Config{InsecureSkipVerify: true} // It is the server's checks that are tested.
		if len(identity) > 0 {
			base := filepath.Join(append([]string{g.Dir}, identity...)...)
			pair, err := tls.LoadX509KeyPair(base+".crt", base+".key")
			require.NoError(t, err)
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
		}
		web := &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
		response, err := web.Get("https://127.0.0.1:" + strconv.Itoa(port) + "/health")
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	assert.NoError(t, ask("garden", "pki", "etcd-client"))
	assert.Error(t, ask())
	assert.Error(t, ask("garden", "pki", "admin"))
	assert.Error(t, ask("shoots", "shoot--dev--demo", "pki", "etcd-client"))
}

func TestSecretsAreEncryptedAndTheDirectoryIsPrivate(t *testing.T) {
	g := harness.LocalGarden(t)
	hidden, plain := "hidden-"+harness.UniqueName(), "plain-"+harness.UniqueName()
	data := map[string][]byte{"key": []byte(hidden)}
	secret := &corev1.Secret{ObjectMeta: harness.In("garden", harness.UniqueName()), Data: data}
	require.NoError(t, g.Create(t.Context(), secret))
	internalSecret := &gardenv1beta1.InternalSecret{ObjectMeta: harness.In("garden", harness.UniqueName()), Data: data}
	require.NoError(t, g.Create(t.Context(), internalSecret))
	deployment := &gardenv1.ControllerDeployment{
		ObjectMeta: harness.Named(harness.UniqueName()),
		Helm:       &gardenv1.HelmControllerDeployment{RawChart: []byte(hidden)},
	}
	require.NoError(t, g.Create(t.Context(), deployment))
	demo := g.ShootCluster(t, "garden-dev/demo")
	inShoot := &corev1.Secret{ObjectMeta: harness.In("default", harness.UniqueName()), Data: data}
	require.NoError(t, demo.Create(t.Context(), inShoot))
	for _, c := range []harness.Cluster{g.Cluster, demo} {
		configMap := &corev1.ConfigMap{
			ObjectMeta: harness.In("default", harness.UniqueName()),
			Data:       map[string]string{"key": plain},
		}
		require.NoError(t, c.Create(t.Context(), configMap))
	}

	for _, plane := range []string{"garden", "shoots/shoot--dev--demo"} {
		logs, err := filepath.Glob(filepath.Join(g.Dir, plane, "etcd/member/wal/*.wal"))
		require.NoError(t, err)
		written, err := os.ReadFile(logs[len(logs)-1])
		require.NoError(t, err)
		assert.True(t, bytes.Contains(written, []byte(plain)), "the test looks in the right place")
		assert.False(t, bytes.Contains(written, []byte(hidden)))
		assert.False(t, bytes.Contains(written, []byte("PRIVATE KEY")))
	}
	info, err := os.Stat(g.Dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestAKubeconfigNamesItsCallerAndExpires(t *testing.T) {
	g := harness.FullGarden(t)
	// A member could do this, to have the garden's admins trust another server.
	configMap := &corev1.ConfigMap{ObjectMeta: harness.In("garden-dev", "demo.ca-cluster")}
	require.NoError(t, g.MergePatch(t, configMap, `{"data":{"ca.crt":"forged"}}`))
	for asked, granted := range map[string]time.Duration{"1h": time.Hour, "100h": 24 * time.Hour} {
		demo := g.ShootCluster(t, "garden-dev/demo", "--expiration", asked)
		pair, err := tls.X509KeyPair(demo.Config.CertData, demo.Config.KeyData)
		require.NoError(t, err)

		assert.Equal(t, "CN=gardener.cloud:admin:admin,O=gardener.cloud:system:admins", pair.Leaf.Subject.String())
		assert.Equal(t, granted+5*time.Minute, pair.Leaf.NotAfter.Sub(pair.Leaf.NotBefore))
		assert.NoError(t, demo.List(t.Context(), &corev1.SecretList{}))
	}
}
