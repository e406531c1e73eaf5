package contract

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestControlPlanesPort_AFailedStart(t *testing.T) {
	t.Run("fake", func(t *testing.T) {
		planes := fake.NewControlPlanes()
		planes.CrashWith(func(s shoot.Settings) string {
			if len(s.AdmissionPlugins) > 0 {
				return "unknown flag: " + harness.UnknownFlag
			}
			return ""
		})
		failedStartContract(t, planes)
	})
	t.Run("processes", func(t *testing.T) {
		suite.Need(t, suite.Long)
		harness.NeedUp(t)
		const launcher = `export ` + harness.RareGC + `
case "$*" in *` + harness.FatalPlugin + `*) set -- "$@" ` + harness.UnknownFlag + `; esac
exec "$0" child "$@"`
		dir := harness.Must(process.Open(t.Context(), t.TempDir(), "/bin/sh", "-c", launcher, harness.Binary(t)))(t)
		host := process.NewHost(dir, 1, slog.New(slog.DiscardHandler))
		t.Cleanup(func() { host.Stop(); assert.NoError(t, dir.Close()) })
		failedStartContract(t, host)
	})
}

// failedStartContract checks the facts from which the domain decides to go back. It leaves the control plane running.
func failedStartContract(t *testing.T, planes ports.ControlPlanes) shoot.ControlPlaneSpec {
	id := shoot.ControlPlaneID{
		Name:  "shoot--dev--demo",
		Shoot: object.Key{Namespace: "garden-dev", Name: "demo"},
		UID:   "starter",
		Seed:  "local",
	}
	good := shoot.ControlPlaneSpec{ID: id, KubernetesVersion: controlplane.KubernetesVersion}
	good.Settings.RuntimeConfig = map[string]bool{"autoscaling/v1": false}
	bad := good
	bad.Settings = shoot.Settings{AdmissionPlugins: []shoot.AdmissionPlugin{{Name: harness.FatalPlugin}}}
	run := func(spec shoot.ControlPlaneSpec, check func(*assert.CollectT, shoot.ControlPlane)) {
		t.Helper()
		harness.Eventually(t, func(c *assert.CollectT) {
			require.NoError(c, planes.Ensure(t.Context(), spec))
			plane := harness.Must(planes.Observe(t.Context(), id))(c)
			check(c, plane)
			assert.Equal(c, &good.Settings, plane.LastServed)
			assert.True(c, plane.HasServed)
		})
	}
	serves := func(c *assert.CollectT, plane shoot.ControlPlane) {
		assert.True(c, plane.Components[shoot.ControllerManager].Ready)
		assert.Zero(c, plane.Failures[shoot.APIServer])
	}

	run(good, serves)
	run(bad, func(c *assert.CollectT, plane shoot.ControlPlane) {
		assert.GreaterOrEqual(c, plane.Failures[shoot.APIServer], 3)
		assert.Contains(c, plane.Components[shoot.APIServer].Problem, "unknown flag: "+harness.UnknownFlag)
	})
	run(good, serves)
	return good
}
