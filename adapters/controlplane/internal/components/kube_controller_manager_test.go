package components

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestEveryFinalizerThatAdmissionAddsHasItsController(t *testing.T) {
	withPodGroups := shoot.Settings{ControllerManagerGates: map[string]bool{"GenericWorkload": true}}
	for version, hasPodGroups := range map[string]bool{"1.34.0": false, "1.36.0": false, "1.37.2": true} {
		names := controllers(Plane{KubernetesVersion: version, Settings: withPodGroups})

		assert.Contains(t, names, "volumeattributesclass-protection-controller")
		assert.Equal(t, hasPodGroups, names[len(names)-1] == "podgroup-protection-controller", version)
		assert.NotContains(t, names, "persistentvolume-binder-controller", "it deletes hostPath volumes")
	}
}
