package main

import (
	"slices"

	"github.com/espalier-project/espalier/app"
)

// enforceQuotasFlag is the operator's one switch, under the same name in every command.
const enforceQuotasFlag = "enforce-quotas"

// withShootQuota adds the controller to a value of --controllers if Quotas are enforced. It comes last,
// so that "-shoot-quota" still leaves it out.
func withShootQuota(selection []string, enforceQuotas bool) []string {
	if !enforceQuotas {
		return selection
	}
	return slices.Concat(selection, []string{string(app.ShootQuotaController)})
}
