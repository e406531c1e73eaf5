package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/feature"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestTheVersionThatServersReportIsTheOneLinked(t *testing.T) {
	linked, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes").Output()

	require.NoError(t, err)
	assert.Equal(t, "v"+controlplane.KubernetesVersion, strings.TrimSpace(string(linked)))
}

func TestRunChoosesControllersByWhatItIsGiven(t *testing.T) {
	plain, hosting := &runFlags{}, &runFlags{planes: planeFlags{kind: asPods}}

	ofAGarden := append(app.GardenControllers(), app.SchedulerController, app.RolloutController)
	assert.Equal(t, ofAGarden, plain.usualControllers(app.Loaded{}))
	assert.Equal(t, app.GardenControllers(), plain.usualControllers(app.Loaded{ControllerManager: true}))
	assert.Equal(t, app.SeedControllers(), hosting.usualControllers(app.Loaded{Gardenlet: true}))
	assert.Equal(t, app.AllControllers(), hosting.usualControllers(app.Loaded{}))
	assert.Equal(t, app.AllControllers(), (&runFlags{seed: "far"}).usualControllers(app.Loaded{}))
	assert.Equal(t, app.AllControllers(), hosting.usualControllers(app.Loaded{ControllerManager: true, Gardenlet: true}))
}

func TestTheFeatureGatesThatShootsMaySetAreTheOnesThatTheServersTake(t *testing.T) {
	var compared int
	for _, release := range controlplane.KubernetesVersions() {
		for name := range feature.DefaultMutableFeatureGate.GetAllVersioned() {
			for _, on := range []bool{false, true} {
				setting := map[string]bool{string(name): on}
				if len(controlplane.CheckSettings(shoot.Settings{APIServerGates: setting}, release)) > 0 {
					continue
				}
				gates := feature.DefaultMutableFeatureGate.DeepCopyAndReset()
				require.NoError(t, gates.SetEmulationVersion(version.MustParseMajorMinor(release)))
				assert.NoError(t, gates.SetFromMap(setting), "%s on %s", name, release)
				compared++
			}
		}
	}
	assert.Greater(t, compared, 1000)
}
