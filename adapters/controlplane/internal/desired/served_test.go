package desired

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestSettingsThatServedAreOfferedOnlyToAVersionThatTakesThem(t *testing.T) {
	lockedFrom136 := shoot.Settings{APIServerGates: map[string]bool{"DeclarativeValidation": false}}
	served := Spec{KubernetesVersion: "1.35.1", Settings: toStored(lockedFrom136)}.Served()

	assert.Equal(t, &lockedFrom136, served.SettingsFor("1.35.1"))
	assert.Equal(t, &lockedFrom136, served.SettingsFor("1.35.2"))
	assert.Nil(t, served.SettingsFor("1.36.0"))
}
