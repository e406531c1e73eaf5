package process

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestTheHostReportsHowTheLastMaintenanceOfEtcdHasEnded(t *testing.T) {
	dir, err := Open(t.Context(), t.TempDir(), "/bin/sh", "-c", "exec cat")
	require.NoError(t, err)
	host := NewHost(dir, 1, slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		host.Stop()
		assert.NoError(t, dir.Close())
	})
	id := shoot.ControlPlaneID{Name: "shoot--dev--demo", UID: "first"}
	spec := shoot.ControlPlaneSpec{ID: id, KubernetesVersion: controlplane.KubernetesVersion}
	require.NoError(t, host.Ensure(t.Context(), spec))
	reportAfter := func(result error) string {
		host.find(id).plane.recordEtcdMaintenance(result)
		observed, err := host.Observe(t.Context(), id)
		require.NoError(t, err)
		return observed.EtcdMaintenanceFailure
	}

	assert.Equal(t, etcd.ErrFull.Error(), reportAfter(etcd.ErrFull))
	assert.Empty(t, reportAfter(nil))
}
