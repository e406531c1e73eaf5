package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestAnIdleShootSleepsAndItsUsersRequestsWakeIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	g := harness.Up(t, dir, "--apply", harness.Quickstart, "--listen", "127.0.0.1:0")
	s := harness.DemoShoot()
	g.AwaitHealthy(t, s)
	admin, viewer := g.ShootCluster(t, "garden-dev/demo"), g.ShootCluster(t, "garden-dev/demo", "--viewer")
	token := admin.TenYearToken(t, "robot")
	annotate := func(text string) *harness.Program {
		return g.Kubectl(t, "annotate", "shoot/demo", "-n", "garden-dev", "--overwrite", text)
	}
	awaitSleep := func() {
		annotate("espalier.dev/sleep-after=1s").Succeeds(t)
		g.Espalier(t, "wait", "garden-dev/demo", "--for", "hibernated").Succeeds(t)
		annotate("espalier.dev/sleep-after=1h").Succeeds(t)
		require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(s), s))
	}
	assert.Contains(t, annotate("espalier.dev/sleep-after=soon").Fails(t), "such as 30m")

	awaitSleep()
	assert.Empty(t, g.ProcessesOf(t, s))
	assert.Contains(t, g.Espalier(t, "explain", "garden-dev/demo").Succeeds(t), "a user's request wakes it")

	t.Log("Neither a stranger nor a probe wakes it.")
	harness.AwaitUser(t, admin.WithToken("guess"), harness.Nobody)
	harness.AwaitUser(t, admin.WithCertificateOf(g.Cluster), harness.Nobody)
	assert.Contains(t, admin.Kubectl(t, "get", "--raw", "/readyz").Fails(t), "the cluster is hibernated")
	lastUse := harness.Must(os.Stat(filepath.Join(dir, "shoots", s.Status.TechnicalID, "last-use")))(t).ModTime()
	assert.Less(t, lastUse, harness.Must(time.Parse(time.RFC3339, s.Annotations["espalier.dev/asleep-since"]))(t))

	t.Log("The first request is answered, with its caller's own rights.")
	refused := viewer.Kubectl(t, "get", "--raw", "/api/v1/secrets")
	allowed := viewer.Kubectl(t, "get", "--raw", "/api/v1/serviceaccounts")
	assert.Contains(t, refused.Fails(t), `User "gardener.cloud:viewer:admin" cannot list`)
	assert.Contains(t, allowed.Succeeds(t), "robot")

	t.Log("So is one with a token, after a crash of the garden.")
	g.AwaitHealthy(t, s)
	awaitSleep()
	listen := strings.TrimPrefix(admin.Config.Host, "https://")
	g.Kill()
	g = harness.Up(t, dir, "--listen", listen)
	harness.AwaitUser(t, admin.WithToken(token), "robot$")

	t.Log("Without the mark, it stays asleep.")
	g.AwaitHealthy(t, s)
	awaitSleep()
	annotate("espalier.dev/asleep-since-").Succeeds(t)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NotContains(c, admin.Kubectl(t, "get", "--raw", "/readyz").Fails(t), "the cluster is hibernated")
	})
	admin.Kubectl(t, "get", "--raw", "/api").Fails(t)
}
