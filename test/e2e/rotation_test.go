package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// The control plane encrypts this kind too.
const (
	shootStates = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shootstates.core.gardener.cloud}
spec:
  group: core.gardener.cloud
  names: {kind: ShootState, plural: shootstates}
  scope: Cluster
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`
	shootState = "apiVersion: core.gardener.cloud/v1\nkind: ShootState\nmetadata: {name: encrypted}"
)

func TestARotationSurvivesKillsHibernationAndARestore(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	store := t.TempDir()
	g := harness.Up(t, t.TempDir(), "--apply", harness.Quickstart,
		"--backup", filepath.Join(store, "store"), "--backup-key", filepath.Join(store, "key"))
	s := harness.DemoShoot()
	g.AwaitHealthy(t, s)
	old := g.ShootCluster(t, "garden-dev/demo")
	old.Write(t, "before")
	oldToken := old.TenYearToken(t, "robot")
	legacy := &corev1.Secret{ObjectMeta: harness.In("kube-public", "robot"), Type: corev1.SecretTypeServiceAccountToken}
	legacy.Annotations = map[string]string{corev1.ServiceAccountNameKey: "legacy"}
	old.MustCreate(t, &corev1.ServiceAccount{ObjectMeta: harness.In("kube-public", "legacy")})
	old.MustCreate(t, legacy)
	old.Await(t, legacy, func(c *assert.CollectT) { assert.NotEmpty(c, legacy.Data["token"]) })
	oldLegacyToken := string(legacy.Data["token"])
	bootstrap := &corev1.Secret{ObjectMeta: harness.In("kube-system", "bootstrap-token-abcdef")}
	bootstrap.Type = corev1.SecretTypeBootstrapToken
	old.MustCreate(t, bootstrap)
	old.ApplyAll(t, harness.Parse(t, shootStates))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Zero(c, old.Kubectl(t, "apply", "-f", harness.WriteFile(t, shootState)).Wait(t))
	})
	moment := g.Moment(t, s)
	killWhile := func(step string) {
		g.Await(t, s, func(c *assert.CollectT) { assert.Regexp(c, step, s.Status.LastOperation.Description) })
		g.Kill()
		g = harness.Up(t, g.Dir)
	}

	require.NoError(t, g.MergePatch(t, s, harness.RequestOperation("rotate-credentials-start")))
	killWhile("Switching to the new keys")
	g.AwaitHealthy(t, s)

	rotation := s.Status.Credentials.Rotation
	assert.EqualValues(t, "Prepared", rotation.CertificateAuthorities.Phase)
	assert.EqualValues(t, "Completed", rotation.ETCDEncryptionKey.Phase)
	g.Change(t, s, harness.Hibernate)
	g.Change(t, s, harness.Wake)
	fresh := g.ShootCluster(t, "garden-dev/demo")
	freshToken := fresh.TenYearToken(t, "robot")
	old.Write(t, "between")
	harness.AwaitUser(t, old.WithToken(oldToken), ":robot$")

	require.NoError(t, g.MergePatch(t, s, harness.RequestOperation("rotate-credentials-complete")))
	killWhile("Removing the old keys")
	g.AwaitHealthy(t, s)

	onlyTheNewWork := func(writes string) {
		t.Helper()
		fresh.AssertWrites(t, writes)
		fresh.Kubectl(t, "get", "shootstate", "encrypted").Succeeds(t)
		harness.AwaitUser(t, fresh.WithToken(freshToken), ":robot$")
		harness.AwaitUser(t, fresh.WithCertificateOf(old), harness.Nobody)
		harness.AwaitUser(t, fresh.WithToken(oldToken), harness.Nobody)
		harness.AwaitUser(t, fresh.WithToken(oldLegacyToken), harness.Nobody)
		fresh.Await(t, legacy, func(c *assert.CollectT) {
			assert.NotContains(c, []string{"", oldLegacyToken}, string(legacy.Data["token"]))
		})
		harness.AwaitUser(t, fresh.WithToken(string(legacy.Data["token"])), ":legacy$")
		assert.Empty(t, fresh.Kubectl(t, "get", "-n", "kube-system", "secrets", "-o", "name").Succeeds(t))
		awaitOneClientCA(t, fresh)
	}
	assert.EqualValues(t, "Completed", s.Status.Credentials.Rotation.ServiceAccountKey.Phase)
	onlyTheNewWork("before between")
	assert.NotContains(t, keyNames(t, g, "shoots/shoot--dev--demo"), "key1")

	t.Log("A backup from before the rotation brings back its data, and none of its credentials.")
	g.Espalier(t, "restore", "garden-dev/demo", "--to", moment, "--yes").Succeeds(t)
	onlyTheNewWork("before")
	assert.Regexp(t, `^key-\d+ key1$`, keyNames(t, g, "shoots/shoot--dev--demo"))
}

// awaitOneClientCA looks at what aggregated API servers trust.
func awaitOneClientCA(t *testing.T, cluster harness.Cluster) {
	trusted := &corev1.ConfigMap{ObjectMeta: harness.In("kube-system", "extension-apiserver-authentication")}
	cluster.Await(t, trusted, func(c *assert.CollectT) {
		assert.Equal(c, 1, strings.Count(trusted.Data["client-ca-file"], "BEGIN"))
	})
}

// keyNames returns those of a control plane's encryption keys. The first one encrypts.
func keyNames(t *testing.T, g *harness.Garden, plane string) string {
	config := harness.ReadFile(t, filepath.Join(g.Dir, plane, "pki", "encryption.yaml"))
	return strings.Join(regexp.MustCompile(`key-?\d+\b`).FindAllString(config, -1), " ")
}

func TestTheGardensOwnCredentialsAreRotated(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	store := t.TempDir()
	backups, key := filepath.Join(store, "store"), "--backup-key="+filepath.Join(store, "key")
	g := harness.Up(t, t.TempDir(), "--controllers=", "--backup", backups, key)
	g.Prints(t, "Ready: backups")
	old := harness.Connect(t, harness.WriteFile(t, harness.ReadFile(t, g.Kubeconfig)))
	oldLogin, oldToken := g.ShootCluster(t, "--garden", "--user=ada"), g.TenYearToken(t, "robot")
	g.Write(t, "before")
	g.MustCreate(t, &gardenv1beta1.InternalSecret{ObjectMeta: harness.In("default", "internal")})
	rotate := func(phase string) *harness.Program { return g.Espalier(t, "rotate-garden", phase, "--dir", g.Dir) }
	g.Signal(t, syscall.SIGTERM)
	assert.Contains(t, rotate("complete").Fails(t), "start one first")

	interrupted := rotate("start")
	interrupted.Prints(t, "Ready: etcd")
	interrupted.Kill()
	rotate("start").Succeeds(t)

	g = harness.Up(t, g.Dir, "--controllers=")
	old.Write(t, "between")
	harness.AwaitUser(t, oldLogin.Config, "^ada$")
	harness.AwaitUser(t, old.WithToken(oldToken), ":robot$")
	freshLogin := g.ShootCluster(t, "--garden", "--user=ada")
	g.Prints(t, "Ready: backups")
	g.Signal(t, syscall.SIGTERM)

	rotate("complete").Succeeds(t)

	g = harness.Up(t, g.Dir, "--controllers=")
	onlyTheNewWork := func() {
		t.Helper()
		g.AssertWrites(t, "before between")
		g.Kubectl(t, "get", "internalsecret", "internal").Succeeds(t)
		harness.AwaitUser(t, freshLogin.Config, "^ada$")
		harness.AwaitUser(t, g.WithCertificateOf(old), harness.Nobody)
		harness.AwaitUser(t, g.WithToken(oldToken), harness.Nobody)
		harness.AwaitUser(t, g.WithToken(oldLogin.Config.BearerToken), harness.Nobody)
		awaitOneClientCA(t, g.Cluster)
	}
	onlyTheNewWork()
	assert.NotContains(t, keyNames(t, g, "garden"), "key1")

	t.Log("The backup has followed.")
	g.Prints(t, "Ready: backups")
	g.Signal(t, syscall.SIGTERM)
	g = harness.Up(t, t.TempDir(), "--controllers=", "--restore", backups, key)
	onlyTheNewWork()
}
