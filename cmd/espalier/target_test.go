package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachFormOfANameGivesItsObject(t *testing.T) {
	for args, want := range map[string]string{
		"shoot/demo":             "Shoot demo",
		"Shoots demo":            "Shoot demo",
		"demo":                   "Shoot demo",
		"garden-dev/demo":        "Shoot garden-dev/demo",
		"garden/seed":            "Shoot garden/seed",
		"shoot garden-dev/demo":  "Shoot garden-dev/demo",
		"secret/kube-system/key": "Secret kube-system/key",
		"project/garden":         "Project garden",
	} {
		target, err := parseTarget(strings.Fields(args))
		require.NoError(t, err, args)
		assert.Equal(t, want, target.String(), args)
	}
}

func TestANameOfNoFormIsRefused(t *testing.T) {
	for args, want := range map[string]string{
		"shot/demo":              "is neither KIND/NAME",
		"shoot":                  "is neither KIND/NAME",
		"shoot/":                 "is neither KIND/NAME",
		"shoot//demo":            "is neither KIND/NAME",
		"shoot/..":               "is neither KIND/NAME",
		"shoot/a/b/c":            "is neither KIND/NAME",
		"garden_dev/demo":        "cannot be the name of a namespace",
		"project/garden-dev/dev": "a Project has no namespace",
	} {
		_, err := parseTarget(strings.Fields(args))
		assert.ErrorContains(t, err, want, args)
	}
}

func TestACommandForShootsTakesAnyNamespaceAndNoOtherKind(t *testing.T) {
	for args, want := range map[string]string{"team/demo": "Shoot team/demo", "seed": "Shoot seed", "shoot/a": "Shoot a"} {
		target, err := parseShoot([]string{args})
		require.NoError(t, err, args)
		assert.Equal(t, want, target.String())
	}
	_, err := parseShoot([]string{"project/dev"})
	assert.ErrorContains(t, err, "takes a Shoot, and not a Project")
}
