package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const auditedAndOpenToOIDC = `
spec:
  kubernetes:
    kubeAPIServer:
      auditConfig: {auditPolicy: {configMapRef: {name: settings}}}
      structuredAuthentication: {configMapName: settings}
      serviceAccountConfig: {issuer: "https://issuer.example.com", maxTokenExpiration: 720h}`

const auditOfConfigMaps = `
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, verbs: [create], resources: [{resources: [configmaps]}]}]`

const webhookOnLoopback = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: host}
webhooks:
- name: host.example.com
  clientConfig: {url: "URL"}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [limitranges]}]
  sideEffects: None
  admissionReviewVersions: [v1]`

func TestAPrivateGardenBecomesOneThatATeamShares(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	private := harness.Up(t, t.TempDir(), "--apply", harness.Quickstart)
	s := harness.DemoShoot()
	private.AwaitHealthy(t, s)
	early := private.ShootCluster(t, "garden-dev/demo")
	private.Signal(t, syscall.SIGTERM)
	allowed, refused := harness.StartOIDC(t, "127.0.0.1"), harness.StartOIDC(t, "127.0.0.1")
	systemd := harness.Must(net.ListenPacket("unixgram", filepath.Join(shortTempDir(t), "notify")))(t)
	defer systemd.Close() //nolint:errcheck // It was only read.

	asService := []string{"/usr/bin/env", "NOTIFY_SOCKET=" + systemd.LocalAddr().String(), harness.Binary(t)}
	g := harness.UpWith(t, asService, private.Dir, "--listen=127.0.0.1:0", "--external-host=localhost", "--shoot-metrics",
		"--project-storage=dev=2Mi", "--project-control-planes=1", "--allow-network", allowed.URL[len("https://"):])

	address := g.Prints(t, `Shared at: (\S+)`)[1]
	g.AwaitHealthy(t, s)
	dev := &gardenv1beta1.Project{ObjectMeta: harness.Named("dev")}
	addAda := harness.YAMLPatch(t, `spec: {members: [{kind: User, name: ada, role: admin}]}`)
	require.NoError(t, g.Patch(t.Context(), dev, addAda))
	ada := g.ShootCluster(t, "--garden", "--user=ada").AwaitAccess(t, dev)
	demo := ada.ShootCluster(t, "garden-dev/demo")

	t.Run("one address serves both, and earlier kubeconfigs work", func(t *testing.T) {
		assert.Equal(t, []string{address, address}, []string{ada.Config.Host, demo.Config.Host})
		harness.AwaitUser(t, demo.Config, ":ada$")
		harness.AwaitUser(t, early.Config, ":admin$")
		harness.AwaitUser(t, ada.WithCertificateOf(demo), harness.Nobody)
	})
	t.Run("systemd is told, and the metrics keep their port", func(t *testing.T) {
		message := make([]byte, 100)
		n, _, err := systemd.ReadFrom(message)
		require.NoError(t, err)
		assert.Equal(t, "READY=1", string(message[:n]))
		assert.Equal(t, private.MetricsURL, g.MetricsURL)
		assert.Regexp(t, `espalier_shoot_info.*shoot="demo",shoot_namespace="garden-dev"`,
			harness.HTTPGet(t, g.MetricsURL+"/metrics"))
	})
	t.Run("a Project stores only so much", func(t *testing.T) {
		large := func(name string) *corev1.ConfigMap {
			data := map[string]string{"a": strings.Repeat("x", 900_000)}
			return &corev1.ConfigMap{ObjectMeta: harness.In("garden-dev", name), Data: data}
		}
		ada.MustCreate(t, large("first"))
		ada.MustCreate(t, large("second"))
		assert.ErrorContains(t, ada.Create(t.Context(), large("third")), "of its 2.0 MiB")
		padded := harness.MinimalShoot("garden-dev", "padded")
		padded.Annotations = map[string]string{"a": strings.Repeat("x", 250_000)}
		filler := large("filler")
		filler.Data["a"] = filler.Data["a"][:100_000]
		ada.MustCreate(t, filler)
		assert.ErrorContains(t, ada.Create(t.Context(), padded), "of its 2.0 MiB")

		require.NoError(t, ada.Delete(t.Context(), large("first")))
		ada.MustCreate(t, large("third"))

		t.Log("The copies for its Shoots have a limit too.")
		copyOnSeed := func(name string) error {
			copied := large(name)
			copied.Namespace = s.Status.TechnicalID
			return g.Create(t.Context(), copied)
		}
		require.NoError(t, errors.Join(copyOnSeed("first"), copyOnSeed("second")))
		assert.ErrorContains(t, copyOnSeed("third"), "MiB on the Seed")
	})
	t.Run("a Project runs only so many control planes", func(t *testing.T) {
		second := harness.MinimalShoot("garden-dev", "second")
		ada.MustCreate(t, second)
		g.Await(t, second, func(c *assert.CollectT) {
			assert.Contains(c, fmt.Sprint(second.Status.LastOperation), "Project dev runs its limit of 1")
		})
		ada.ConfirmAndDelete(t, second)
	})
	t.Run("a Shoot's settings take effect, and it calls only what the operator allows", func(t *testing.T) {
		before := demo.TenYearToken(t, "early")
		_, second, _ := strings.Cut(refused.AuthenticationConfig(), "jwt:\n")
		files := map[string]string{"policy": auditOfConfigMaps, "config.yaml": allowed.AuthenticationConfig() + second}
		ada.MustCreate(t, &corev1.ConfigMap{ObjectMeta: harness.In("garden-dev", "settings"), Data: files})
		require.NoError(t, ada.Patch(t.Context(), s, harness.YAMLPatch(t, auditedAndOpenToOIDC)))
		g.AwaitHealthy(t, s)

		harness.AwaitUser(t, demo.WithToken(allowed.Token("bob")), "^bob$")
		harness.AwaitUser(t, demo.WithToken(refused.Token("eve")), harness.Nobody)
		harness.AwaitUser(t, rest.AnonymousClientConfig(demo.Config), harness.Nobody)
		harness.AwaitUser(t, demo.WithToken(before), ":early$")
		assert.Equal(t, "https://shoot--dev--demo.espalier.internal", claimsOf(t, before).Iss)
		after := claimsOf(t, demo.TenYearToken(t, "late"))
		assert.Equal(t, claims{Iss: "https://issuer.example.com", Iat: after.Iat, Exp: after.Iat + 720*3600}, after)

		following := ada.Espalier(t, "logs", "garden-dev/demo", "-c", "audit", "-f")
		demo.MustCreate(t, &corev1.ConfigMap{ObjectMeta: harness.In("default", "audited")})
		following.Prints(t, `:ada".*"name":"audited"`)

		byName := strings.Replace(refused.URL, "127.0.0.1", "localhost", 1)
		demo.ApplyAll(t, harness.Parse(t, webhookOnLoopback, "URL", byName))
		harness.Eventually(t, func(c *assert.CollectT) {
			err := demo.Create(t.Context(), &corev1.LimitRange{ObjectMeta: harness.In("default", "a")}, client.DryRunAll)
			assert.ErrorContains(c, err, "--allow-network")
		})

		t.Log("A member who is removed can follow a log no longer.")
		require.NoError(t, g.MergePatch(t, dev, `{"spec":{"members":null}}`))
		following.Wait(t)
	})
}

// shortTempDir suits a socket, whose path may have only about a hundred bytes.
func shortTempDir(t *testing.T) string {
	dir := harness.Must(os.MkdirTemp("", "socket"))(t) //nolint:usetesting // Its name has the test's.
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

type claims struct {
	Iss      string
	Iat, Exp int64
}

func claimsOf(t *testing.T, token string) (c claims) {
	text := harness.Must(base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1]))(t)
	require.NoError(t, json.Unmarshal(text, &c))
	return c
}
