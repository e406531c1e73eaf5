package components

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestOnlyTheEmbeddedServersAreToldWhichReleaseTheyStandFor(t *testing.T) {
	older := Plane{KubernetesVersion: "1.35.4"}
	assert.Subset(t, kubeAPIServer.Args(older), []string{"--emulated-version=1.35", "--reported-version=1.35.4"})
	assert.Contains(t, kubeControllerManager.Args(older), "--emulated-version=1.35")
	assert.NotContains(t, kubeControllerManager.Flags(older), "reported-version")

	embedded := Plane{KubernetesVersion: controlplane.KubernetesVersion}
	inPods := Plane{KubernetesVersion: "1.35.4", Pods: &InPods{}}
	for _, plane := range []Plane{embedded, inPods} {
		assert.NotContains(t, kubeAPIServer.Flags(plane), "emulated-version")
		assert.NotContains(t, kubeAPIServer.Flags(plane), "reported-version")
	}
}

func TestAnotherMinorNeedsARestartAndAnotherPatchDoesNot(t *testing.T) {
	running := Plane{KubernetesVersion: "1.35.4"}

	assert.False(t, running.NeedsRestart(Plane{KubernetesVersion: "1.35.7"}))
	assert.True(t, running.NeedsRestart(Plane{KubernetesVersion: "1.36.0"}))
}

func TestAnotherPluginConfigurationNeedsARestart(t *testing.T) {
	with := func(config string) Plane {
		plugins := []shoot.AdmissionPlugin{{Name: "PodSecurity", Config: config}}
		return Plane{Settings: shoot.Settings{AdmissionPlugins: plugins}}
	}

	assert.False(t, with(`{"a":1}`).NeedsRestart(with(`{"a":1}`)))
	assert.True(t, with(`{"a":1}`).NeedsRestart(with(`{"a":2}`)))
}
