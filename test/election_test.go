package test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const quickElection = `{apiVersion: gardenlet.config.gardener.cloud/v1alpha1, kind: GardenletConfiguration, gardenClientConnection: {qps: -1},
 leaderElection: {leaseDuration: 8s, renewDeadline: 6s, retryPeriod: 500ms, resourceNamespace: elsewhere, resourceName: seed}}`

// The garden has no nodes, so a control plane's pods never run and a creation stays open.
func TestOnlyTheLeaderWorks(t *testing.T) {
	t.Parallel()
	g, config := up(t, t.TempDir(), "--controllers=project,scheduler"), writeFile(t, quickElection)
	replica := func() *program {
		p := g.espalier(t, "run", "--config", config, "--metrics-address", "127.0.0.1:0")
		p.prints(t, "Waiting for the Lease")
		return p
	}
	first := replica()
	s, lease := minimalShoot(*g.readyProject(t).Spec.Namespace, "open"), &coordinationv1.Lease{ObjectMeta: in("elsewhere", "seed")}
	require.NoError(t, g.Create(t.Context(), s))
	takenOverFrom := func(holder string) string {
		t.Helper()
		g.await(t, lease, func(c *assert.CollectT) { assert.NotContains(c, []string{"", holder}, *lease.Spec.HolderIdentity) })
		g.await(t, s, func(c *assert.CollectT) {
			require.Equal(c, "Create Processing", operation(s))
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
		g.await(t, lease, func(c *assert.CollectT) { assert.True(c, lease.Spec.RenewTime.After(renewed)) })
	}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(s), s))
	assert.Equal(t, []any{before.Gardener, before.LastOperation}, []any{s.Status.Gardener, s.Status.LastOperation})

	t.Log("A leader that was paused writes nothing more, and exits.")
	require.NoError(t, first.command.Process.Signal(syscall.SIGSTOP))
	holder = takenOverFrom(holder)
	before = s.Status.DeepCopy()
	require.NoError(t, first.command.Process.Signal(syscall.SIGCONT))
	assert.Contains(t, first.fails(t), "espalier: this process has lost its Lease elsewhere/seed")
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(s), s))
	assert.Equal(t, before.Gardener, s.Status.Gardener)

	t.Log("One that is stopped gives the Lease up.")
	assert.Zero(t, second.signal(t, syscall.SIGTERM))
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	assert.Empty(t, *lease.Spec.HolderIdentity)

	t.Log("One whose Lease is taken exits.")
	third := replica()
	takenOverFrom(holder)
	require.NoError(t, g.patch(t, lease, `{"spec":{"holderIdentity":"another"}}`))
	assert.Contains(t, third.fails(t), `to "another"`)
}
