package blueprint

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryFinalizerThatAdmissionAddsHasItsController(t *testing.T) {
	for version, hasPodGroups := range map[string]bool{"1.34.0": false, "1.36.0": false, "1.37.2": true} {
		controllers := Plane{KubernetesVersion: version}.controllers()

		assert.Contains(t, controllers, "volumeattributesclass-protection-controller")
		assert.Equal(t, hasPodGroups, controllers[len(controllers)-1] == "podgroup-protection-controller", version)
		assert.NotContains(t, controllers, "persistentvolume-binder-controller", "it deletes hostPath volumes")
	}
}
