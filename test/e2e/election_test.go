package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const quickElection = `
apiVersion: gardenlet.config.gardener.cloud/v1alpha1
kind: GardenletConfiguration
gardenClientConnection: {qps: -1}
leaderElection:
  leaseDuration: 8s
  renewDeadline: 6s
  retryPeriod: 500ms
  resourceNamespace: elsewhere
  resourceName: seed`

// The garden has no nodes, so a control plane's pods never run and a creation stays open.
func TestOnlyTheLeaderWorks(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g, config := harness.Up(t, t.TempDir(), "--controllers=project,scheduler"), harness.WriteFile(t, quickElection)
	replica := func() *harness.Program {
		p := g.Espalier(t, "run", "--config", config, "--metrics-address", "127.0.0.1:0")
		p.Prints(t, "Waiting for the Lease")
		return p
	}
	first := replica()
	s := harness.MinimalShoot(*g.ReadyProject(t).Spec.Namespace, "open")
	lease := &coordinationv1.Lease{ObjectMeta: harness.In("elsewhere", "seed")}
	require.NoError(t, g.Create(t.Context(), s))
	takenOverFrom := func(holder string) string {
		t.Helper()
		g.Await(t, lease, func(c *assert.CollectT) {
			assert.NotContains(c, []string{"", holder}, *lease.Spec.HolderIdentity)
		})
		g.Await(t, s, func(c *assert.CollectT) {
			require.Equal(c, "Create Processing", harness.LastOperation(s))
			assert.Contains(c, s.Status.LastOperation.Description, "etcd")
			assert.Contains(c, *lease.Spec.HolderIdentity, s.Status.Gardener.ID)
		})
		return *lease.Spec.HolderIdentity
	}
	holder := takenOverFrom("")

	t.Log("A standby aborts nothing.")
	before, second := s.Status.DeepCopy(), replica()
	for range 4 {
		renewed := time.Now()
		g.Await(t, lease, func(c *assert.CollectT) { assert.True(c, lease.Spec.RenewTime.After(renewed)) })
	}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(s), s))
	assert.Equal(t, []any{before.Gardener, before.LastOperation}, []any{s.Status.Gardener, s.Status.LastOperation})

	t.Log("A leader that was paused writes nothing more, and exits.")
	require.NoError(t, first.Command.Process.Signal(syscall.SIGSTOP))
	holder = takenOverFrom(holder)
	before = s.Status.DeepCopy()
	require.NoError(t, first.Command.Process.Signal(syscall.SIGCONT))
	assert.Contains(t, first.Fails(t), "espalier: this process has lost its Lease elsewhere/seed")
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(s), s))
	assert.Equal(t, before.Gardener, s.Status.Gardener)

	t.Log("One that is stopped gives the Lease up.")
	assert.Zero(t, second.Signal(t, syscall.SIGTERM))
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	assert.Empty(t, *lease.Spec.HolderIdentity)

	t.Log("One whose Lease is taken exits.")
	third := replica()
	takenOverFrom(holder)
	require.NoError(t, g.MergePatch(t, lease, `{"spec":{"holderIdentity":"another"}}`))
	assert.Contains(t, third.Fails(t), `to "another"`)
}
