package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// serversWithOneShoot counts the garden's three servers, and those of one Shoot.
var serversWithOneShoot = 3 + len(shoot.Components())

func TestAGardenSurvivesCrashesAndRestartsAndDeletionLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a garden, with spaces")
	g := harness.Up(t, dir, "--apply", harness.Quickstart)
	assert.Contains(t, g.Stdout.String(),
		"  Project dev: Ready\n  Secret garden-dev/local: protected\n  Shoot garden-dev/demo: Succeeded\n")
	demo := g.ShootCluster(t, "garden-dev/demo")
	demo.Kubectl(t, "create", "namespace", "hello").Succeeds(t)
	assert.Contains(t, g.Kubectl(t, "get", "namespace", "hello").Fails(t), "NotFound", "the Shoot is a separate cluster")
	profile := &gardenv1beta1.CloudProfile{ObjectMeta: harness.Named("local")}
	require.NoError(t, g.MergePatch(t, profile, `{"spec":{"regions":[{"name":"local"},{"name":"mine"}]}}`))

	t.Log("A child that dies comes back.")
	killed := suite.Sample(t, 1, g.Children(t))
	for _, c := range killed {
		require.NoError(t, syscall.Kill(c.PID, syscall.SIGKILL))
	}
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, harness.Survivors(c, killed))
		assert.Len(c, g.Children(c), serversWithOneShoot)
		assert.NoError(c, demo.Get(t.Context(), client.ObjectKey{Name: "hello"}, &corev1.Namespace{}))
		assert.NoError(c, g.Get(t.Context(), client.ObjectKeyFromObject(profile), profile))
	})

	t.Log("However it is stopped, no child is left, and all is back at the next start.")
	kept, err := os.ReadFile(g.Kubeconfig)
	require.NoError(t, err)
	first := harness.Connect(t, harness.WriteFile(t, string(kept)))
	for _, signal := range suite.Sample(t, 1, []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL}) {
		children := g.Children(t)
		require.Len(t, children, serversWithOneShoot)
		code := g.Signal(t, signal)
		if signal != syscall.SIGKILL {
			assert.Zero(t, code, "%s", &g.Stderr)
			assert.Empty(t, harness.Survivors(t, children))
		}
		harness.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, harness.Survivors(c, children)) })

		if signal == syscall.SIGTERM { // A copy of a stopped directory is a backup.
			original := dir
			dir = filepath.Join(t.TempDir(), "copy")
			require.NoError(t, os.CopyFS(dir, os.DirFS(original)))
			require.NoError(t, os.RemoveAll(original))
		}
		g = harness.Up(t, dir, "--apply", harness.Quickstart)
		demo.Kubectl(t, "get", "namespace", "hello").Succeeds(t) // with the old address, CA and certificate
		assert.Contains(t, first.Kubectl(t, "get", "cloudprofile", "local", "-o", "yaml").Succeeds(t), "mine")
	}
	s := harness.DemoShoot()
	g.AwaitHealthy(t, s)
	assert.Equal(t, "Create Succeeded", harness.LastOperation(s), "a restart alone is no reason to reconcile")

	t.Log("Deletion leaves nothing.")
	secret := &corev1.Secret{ObjectMeta: harness.In("garden-dev", "local")}
	binding := &gardenv1beta1.SecretBinding{ObjectMeta: harness.In("garden-dev", "local")}
	project := &gardenv1beta1.Project{ObjectMeta: harness.Named("dev")}
	assert.ErrorContains(t, g.Delete(t.Context(), s), "confirmation.gardener.cloud/deletion=true")
	require.NoError(t, g.Delete(t.Context(), secret))
	require.NoError(t, g.Delete(t.Context(), binding))
	g.ConfirmAndDelete(t, project)
	g.Await(t, project, func(c *assert.CollectT) {
		assert.Equal(c, gardenv1beta1.ProjectTerminating, project.Status.Phase)
	})
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(secret), secret), "the Shoot still uses it")
	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, s, binding, secret, project, &corev1.Namespace{ObjectMeta: harness.Named("garden-dev")},
		&corev1.Namespace{ObjectMeta: harness.Named("shoot--dev--demo")})
	assert.Len(t, g.Children(t), 3)
	left, err := os.ReadDir(filepath.Join(dir, "shoots"))
	require.NoError(t, err)
	assert.Empty(t, left)
	harness.Eventually(t, func(c *assert.CollectT) {
		roles := &rbacv1.ClusterRoleBindingList{}
		require.NoError(c, g.List(t.Context(), roles))
		for _, role := range roles.Items {
			assert.False(c, strings.HasSuffix(role.Name, ":dev"), role.Name)
		}
	})
}

func TestACreationThatIsCutShortIsAbortedAndThenFinished(t *testing.T) {
	suite.Need(t, suite.Long)
	harness.NeedUp(t)
	t.Parallel()
	// The controllers have a process of their own, so that a watch can see every step that they take after a crash.
	g, dir := harness.Up(t, t.TempDir(), "--controllers=", "--simulate", "slow"), t.TempDir()
	first := g.Espalier(t, "run", "--control-planes", "process", "--dir", dir)
	s := harness.ShootWith(t, *g.ReadyProject(t).Spec.Namespace, `
metadata: {annotations: {espalier.dev/simulate: silence}}
spec: {extensions: [{type: slow}]}`)
	g.MustCreate(t, s)
	g.Await(t, s, func(c *assert.CollectT) {
		require.Equal(c, "Create Processing", harness.LastOperation(s))
		assert.Contains(c, s.Status.LastOperation.Description, "Extension slow")
	})
	first.Signal(t, syscall.SIGKILL)

	api, err := client.NewWithWatch(g.Config, client.Options{Scheme: g.Scheme()})
	require.NoError(t, err)
	changes, err := api.Watch(t.Context(), &gardenv1beta1.ShootList{})
	require.NoError(t, err)
	defer changes.Stop()
	slow := harness.ExtensionOf(s.Status.TechnicalID, "slow")
	require.NoError(t, g.MergePatch(t, slow, `{"metadata":{"annotations":{"espalier.dev/simulate":"delay:1ms"}}}`))
	run := g.Espalier(t, "run", "--control-planes", "process", "--dir", dir)
	var seen []string
	deadline := time.After(harness.Patience)
	for !slices.Contains(seen, "Create Succeeded") {
		select {
		case change := <-changes.ResultChan():
			s = change.Object.(*gardenv1beta1.Shoot)
			seen = append(seen, harness.LastOperation(s))
		case <-deadline:
			require.FailNow(t, "the Shoot did not succeed", "%v\n%v\n%s", seen, s.Status.LastOperation, &run.Stderr)
		}
	}

	assert.Equal(t, []string{"Create Processing", "Create Aborted"}, slices.Compact(seen)[:2])
	g.ShootCluster(t, s.Namespace+"/demo").Kubectl(t, "get", "namespaces").Succeeds(t)
	children := run.Children(t)
	assert.Len(t, children, 3)
	assert.Zero(t, run.Signal(t, syscall.SIGTERM))
	assert.Empty(t, harness.Survivors(t, children))
}
