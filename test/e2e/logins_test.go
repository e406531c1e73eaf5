package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestALoginWorksUntilItIsRevokedAndTheAuditLogNamesItsUser(t *testing.T) {
	g := harness.LocalGarden(t)
	t.Parallel()
	name := harness.UniqueName()
	p := g.ReadyProject(t, harness.Member(name, "admin"))
	issue := func(args ...string) harness.Cluster { return g.ShootCluster(t, append(args, "--garden")...) }
	user, other := issue("--user", name, "--group", "a,b"), issue("--user", name+"-other")
	secret := &corev1.Secret{ObjectMeta: harness.In(*p.Spec.Namespace, name)}
	secret.StringData = map[string]string{"password": "hunter2hunter2"}

	user.AwaitAccess(t, p).MustCreate(t, secret)
	require.Error(t, user.MergePatch(t, secret, `{"data":{"other":"not base64"}}`))

	assert.Regexp(t, name+` +a,b `, g.Espalier(t, "kubeconfig", "--garden", "--list").Succeeds(t))
	assert.Contains(t, user.Espalier(t, "kubeconfig", "--garden", "--user", "x").Fails(t), "for the garden's admin")
	assert.Contains(t, other.Espalier(t, "kubeconfig", "garden-dev/demo").Fails(t), "forbidden")
	harness.AwaitUser(t, g.WithToken(user.Config.BearerToken+"x"), harness.Nobody)
	harness.AwaitUser(t, issue("--user", name, "--expiration", "5s").Config, harness.Nobody)
	g.AwaitAudit(t, name+" create secrets "+name+" 201", name+" patch secrets "+name+" 422",
		name+"-other create shoots/adminkubeconfig demo 403")
	log := harness.ReadFile(t, filepath.Join(g.Dir, "logs", "audit.log"))
	for _, hidden := range []string{"hunter2", "aHVudGVy", user.Config.BearerToken} {
		assert.False(t, strings.Contains(log, hidden), hidden)
	}

	g.Espalier(t, "kubeconfig", "--garden", "--user", name, "--revoke").Succeeds(t)

	harness.AwaitUser(t, user.Config, harness.Nobody)
	harness.AwaitUser(t, other.Config, name+"-other")
}

func TestAMergedKubeconfigFetchesItsCredentialsOnce(t *testing.T) {
	g := harness.FullGarden(t)
	home := t.TempDir()
	own := filepath.Join(home, "config")
	require.NoError(t, os.WriteFile(own, []byte(harness.ReadFile(t, g.Kubeconfig)), 0o644))
	env := []string{"HOME=" + home, "KUBECONFIG=" + own}
	merge := harness.Start(t, env, harness.Binary(t), "kubeconfig", "garden-dev/demo", "--exec", "--merge")
	assert.Empty(t, merge.Succeeds(t))
	config := harness.Must(clientcmd.LoadFromFile(own))(t)
	name := merge.Prints(t, `garden-dev--demo@[^']+`)[0]
	assert.Empty(t, config.AuthInfos[name].ClientKeyData)
	assert.Equal(t, os.FileMode(0o600), harness.Must(os.Stat(own))(t).Mode())
	user := harness.Cluster{Kubeconfig: own}
	user.Kubectl(t, "config", "use-context", name).Succeeds(t)
	whoAmI := func() string { return user.Kubectl(t, "auth", "whoami").Succeeds(t) }

	first := whoAmI()

	assert.Regexp(t, `(?s)gardener.cloud:admin:.*X509SHA256`, first)
	assert.Equal(t, first, whoAmI(), "it has the certificate's fingerprint")
}

func TestOnlyAProjectsAdminsReadItsControlPlanesLogs(t *testing.T) {
	g := harness.FullGarden(t)
	g.AwaitHealthy(t, harness.DemoShoot())
	logs := func(c harness.Cluster, args ...string) *harness.Program {
		return c.Espalier(t, append([]string{"logs", "shoot/demo", "-n", "garden-dev"}, args...)...)
	}

	assert.Contains(t, logs(g).Succeeds(t), "Serving securely")
	following := logs(g, "-c", "kube-controller-manager", "-f")
	following.Prints(t, `controllermanager\.go`)
	assert.Zero(t, following.Signal(t, syscall.SIGINT))
	assert.Contains(t, logs(g, "-c", "../pki/ca").Fails(t), "there is no log")
	assert.Contains(t, logs(g.ActingAs(t, "stranger", "")).Fails(t), "forbidden")
}
