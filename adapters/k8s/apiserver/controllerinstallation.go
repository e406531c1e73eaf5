package apiserver

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var controllerInstallations = row[*core.ControllerInstallation]{
	plural: "controllerinstallations", shortNames: []string{"ctrlinst"}, versions: inCore,
	about: "A ControllerInstallation puts a registered extension on one Seed.",
	fields: map[string]func(*core.ControllerInstallation) string{
		core.RegistrationRefName: installedRegistration,
		core.SeedRefName:         installationSeed,
		core.ShootRefName:        installationShoot,
		core.ShootRefNamespace: func(i *core.ControllerInstallation) string {
			return value(i.Spec.ShootRef).Namespace
		},
	},
	columns: []column[*core.ControllerInstallation]{
		{name: "Registration", cell: installedRegistration},
		{name: "Seed", cell: installationSeed},
		installationColumn("Required"),
		installationColumn("Valid"),
		installationColumn("Installed"),
		installationColumn("Healthy"),
		installationColumn("Progressing"),
	},
	validate: validateInstallation,
}

func installedRegistration(i *core.ControllerInstallation) string { return i.Spec.RegistrationRef.Name }
func installationSeed(i *core.ControllerInstallation) string      { return value(i.Spec.SeedRef).Name }
func installationShoot(i *core.ControllerInstallation) string     { return value(i.Spec.ShootRef).Name }

func installationColumn(condition core.ConditionType) column[*core.ControllerInstallation] {
	return column[*core.ControllerInstallation]{
		name: string(condition),
		cell: func(i *core.ControllerInstallation) string { return conditionCell(i.Status.Conditions, condition) },
	}
}

func validateInstallation(i, old *core.ControllerInstallation) field.ErrorList {
	registrationPath := specPath.Child("registrationRef", "name")
	seedPath := specPath.Child("seedRef", "name")
	errs := slices.Concat(validateLabelName(i.Name), check.Required(installedRegistration(i), registrationPath))
	if installationShoot(i) == "" {
		errs = append(errs, check.Required(installationSeed(i), seedPath)...)
	}
	if old == nil {
		return errs
	}
	return slices.Concat(errs,
		immutableWhileDeleted(i, old),
		check.Immutable(installedRegistration(i), installedRegistration(old), registrationPath),
		check.Immutable(installationSeed(i), installationSeed(old), seedPath),
		check.Immutable(installationShoot(i), installationShoot(old), specPath.Child("shootRef", "name")),
	)
}
