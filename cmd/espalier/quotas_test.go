package main

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/app"
)

func TestShootsExpireOnlyIfTheOperatorAsksForIt(t *testing.T) {
	for _, c := range []struct {
		args []string
		runs bool
	}{
		{nil, false},
		{[]string{"--controllers=*"}, false},
		{[]string{"--enforce-quotas"}, true},
		{[]string{"--controllers=*,shoot-quota"}, true},
		{[]string{"--enforce-quotas", "--controllers=*,-shoot-quota"}, false},
		{[]string{"--enforce-quotas", "--controllers=seed,shoot"}, false},
	} {
		var f controllerFlags
		cmd := &cobra.Command{}
		f.addTo(cmd)
		require.NoError(t, cmd.ParseFlags(c.args))

		config, _, err := f.load(func(app.Loaded) []app.Controller { return app.AllControllers() })

		require.NoError(t, err)
		assert.Equal(t, c.runs, config.Runs(app.ShootQuotaController), c.args)
	}
}
