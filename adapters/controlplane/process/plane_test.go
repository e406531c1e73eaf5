package process

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestSettingsCountAsServedOnlyOnceEveryComponentHasBeenReady(t *testing.T) {
	p := &plane{children: map[shoot.Component]*child{}}
	for _, component := range p.config.Components() {
		p.children[component.Name] = &child{plane: p, component: component}
	}
	hasServed := func(c *child) bool {
		_, served := c.markStarted()
		return served
	}
	all := shoot.Components()
	last, others := p.children[all[0]], all[1:] // Components that do not need each other become ready in any order.

	for _, name := range others {
		assert.False(t, hasServed(p.children[name]), name)
		assert.False(t, hasServed(p.children[name]), "a restart of %s stands for no other component", name)
	}

	assert.False(t, hasServed(&child{plane: p, component: last.component}), "a replaced child has other settings")
	assert.True(t, hasServed(last))
	assert.True(t, hasServed(last), "storing the settings may have failed, and is tried again")
}
