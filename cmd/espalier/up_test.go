package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUpRefusesToApplyStandardInputAndAlsoStopAtItsEnd(t *testing.T) {
	up := newRootCommand()
	up.SetArgs([]string{"up", "--dir", t.TempDir(), "--apply", "-", "--until-stdin-closes"})

	assert.ErrorContains(t, up.Execute(), "--until-stdin-closes would stop; apply a file")
}
