package references

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/espalier-project/espalier/domain/object"
)

// mergedProfiles returns a parent, and a NamespacedCloudProfile whose status has just been written.
func mergedProfiles(t *testing.T, ownSpec string) (*gardenv1beta1.CloudProfile, namespacedProfile) {
	const parentSpec = `spec: {machineTypes: [{name: small}], providerConfig: {a: 1, b: 2}}`
	parent := parse(t, object.CloudProfile, parentSpec).(*gardenv1beta1.CloudProfile)
	own := parse(t, object.NamespacedCloudProfile, "metadata: {generation: 1}\nspec: "+ownSpec).(namespacedProfile)
	assert.True(t, isOutdated(own, withParent(own, parent)))
	return parent, withParent(own, parent)
}

func raw(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

func TestAStatusIsOutdatedByAChangeOfTheProfileOrItsParent(t *testing.T) {
	type parentProfile = *gardenv1beta1.CloudProfile
	for name, edit := range map[string]func(parentProfile, namespacedProfile){
		"own generation":           func(_ parentProfile, own namespacedProfile) { own.Generation++ },
		"parent's machine types":   func(p parentProfile, _ namespacedProfile) { p.Spec.MachineTypes[0].Name = "large" },
		"parent's providerConfig":  func(p parentProfile, _ namespacedProfile) { p.Spec.ProviderConfig = raw(`{"a":3}`) },
		"parent without that part": func(p parentProfile, _ namespacedProfile) { p.Spec.ProviderConfig = nil },
	} {
		for _, ownSpec := range []string{"{}", "{providerConfig: {c: 3}}"} {
			parent, own := mergedProfiles(t, ownSpec)
			assert.False(t, isOutdated(own, withParent(own, parent)))

			edit(parent, own)

			assert.True(t, isOutdated(own, withParent(own, parent)), "%s, with the spec %s", name, ownSpec)
		}
	}
}

func TestWhatAProvidersWebhookHasMergedIntoTheStatusIsLeftAlone(t *testing.T) {
	parent, own := mergedProfiles(t, "{providerConfig: {c: 3}}")

	own.Status.CloudProfileSpec.ProviderConfig = raw(`{"a":1,"b":2,"c":3}`)

	assert.False(t, isOutdated(own, withParent(own, parent)))
}

func TestTheLayoutOfAProviderConfigDoesNotMatter(t *testing.T) {
	parent, own := mergedProfiles(t, "{}")

	own.Status.CloudProfileSpec.ProviderConfig = raw(`{"b": 2, "a": 1}`)

	assert.False(t, isOutdated(own, withParent(own, parent)))
	assert.Empty(t, own.Annotations)
}
