package blueprint

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestOnlyTheEmbeddedServersAreToldWhichReleaseTheyStandFor(t *testing.T) {
	older := Plane{KubernetesVersion: "1.35.4"}
	assert.Equal(t, flags{"emulated-version": "1.35", "reported-version": "1.35.4"}, older.versionFlags(shoot.APIServer))
	assert.Equal(t, flags{"emulated-version": "1.35"}, older.versionFlags(shoot.ControllerManager))

	assert.Empty(t, Plane{KubernetesVersion: controlplane.KubernetesVersion}.versionFlags(shoot.APIServer))
	assert.Empty(t, Plane{KubernetesVersion: "1.35.4", Pods: &Network{}}.versionFlags(shoot.APIServer))
}

func TestAnotherMinorNeedsARestartAndAnotherPatchDoesNot(t *testing.T) {
	running := Plane{KubernetesVersion: "1.35.4"}

	assert.True(t, running.SameAs(Plane{KubernetesVersion: "1.35.7"}))
	assert.False(t, running.SameAs(Plane{KubernetesVersion: "1.36.0"}))
}
