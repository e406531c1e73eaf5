package process

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestSettingsCountAsServedOnlyOnceEveryComponentHasBeenReady(t *testing.T) {
	var p plane
	all := shoot.Components()
	last, others := all[0], all[1:] // Components that do not need each other become ready in any order.

	for _, name := range others {
		assert.False(t, p.markStarted(name), name)
		assert.False(t, p.markStarted(name), "a restart of %s stands for no other component", name)
	}

	assert.True(t, p.markStarted(last))
	assert.True(t, p.markStarted(last), "storing the settings may have failed, and is tried again")
}
