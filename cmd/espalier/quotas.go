package main

import (
	"slices"

	"github.com/espalier-project/espalier/app"
)

// enforceQuotasFlag is the operator's one switch, under the same name in every command.
const enforceQuotasFlag = "enforce-quotas"

// selectControllers applies a value of --controllers. If Quotas are enforced, shoot-quota joins the garden's other
// controllers, unless "-shoot-quota" leaves it out. A process that only serves Seeds has no right to do its work.
func selectControllers(config *app.Config, selection []string, enforceQuotas bool) error {
	if err := config.Select(selection); err != nil {
		return err
	}
	joins := enforceQuotas && config.Runs(app.GardenControllers()...)
	if joins && !slices.Contains(selection, "-"+string(app.ShootQuotaController)) {
		return config.Select([]string{"*", string(app.ShootQuotaController)})
	}
	return nil
}
