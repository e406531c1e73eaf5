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

func TestAChangeRestartsOnlyTheComponentsThatItConcerns(t *testing.T) {
	configured := func(config string) shoot.Settings {
		return shoot.Settings{AdmissionPlugins: []shoot.AdmissionPlugin{{Name: "PodSecurity", Config: config}}}
	}
	running := Plane{KubernetesVersion: "1.35.4", Settings: configured(`{"a":1}`)}
	restarted := func(change func(*Plane)) (names []shoot.Component) {
		next := running
		change(&next)
		for _, c := range running.Components() {
			if c.NeedsRestart(running, next) {
				names = append(names, c.Name)
			}
		}
		return names
	}

	assert.Empty(t, restarted(func(p *Plane) { p.KubernetesVersion = "1.35.7" }))
	assert.Equal(t, []shoot.Component{shoot.APIServer, shoot.ControllerManager},
		restarted(func(p *Plane) { p.KubernetesVersion = "1.36.0" }))
	assert.Equal(t, []shoot.Component{shoot.APIServer}, restarted(func(p *Plane) { p.Settings = configured(`{"a":2}`) }))
	assert.Equal(t, []shoot.Component{shoot.ControllerManager},
		restarted(func(p *Plane) { p.Settings.ControllerManagerGates = map[string]bool{"A": true} }))
}
