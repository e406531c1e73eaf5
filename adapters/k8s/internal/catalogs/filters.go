package catalogs

import (
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/extension"
)

// InstalledOn passes the events of the installations on a site's Seed.
func InstalledOn(site controller.Site) predicate.TypedPredicate[*gardenv1beta1.ControllerInstallation] {
	return predicate.NewTypedPredicateFuncs(func(i *gardenv1beta1.ControllerInstallation) bool {
		return SeedOf(i) == string(site.Name)
	})
}

// RequiredChanged is true if the status of the condition Required has changed.
func RequiredChanged(before, after *gardenv1beta1.ControllerInstallation) bool {
	was := convert.Condition(before.Status.Conditions, extension.Required)
	is := convert.Condition(after.Status.Conditions, extension.Required)
	return was.Status != is.Status
}
