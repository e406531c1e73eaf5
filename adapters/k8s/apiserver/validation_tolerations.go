package apiserver

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// tolerationsCover reports whether one of the tolerations has the key of t, with the same value or with none.
func tolerationsCover(tolerations []core.Toleration, t core.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(other core.Toleration) bool {
		return other.Key == t.Key && (value(other.Value) == "" || value(other.Value) == value(t.Value))
	})
}

// withToleration adds t unless the tolerations have its key already.
func withToleration(tolerations []core.Toleration, t core.Toleration) []core.Toleration {
	if slices.ContainsFunc(tolerations, func(other core.Toleration) bool { return other.Key == t.Key }) {
		return tolerations
	}
	return append(tolerations, t)
}

func validateTolerations(tolerations []core.Toleration, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, t := range tolerations {
		at := path.Index(i)
		errs = slices.Concat(errs,
			check.Text(t.Key, validation.IsQualifiedName, at.Child("key")),
			check.Invalid(at.Child("value"), value(t.Value), validation.IsValidLabelValue(value(t.Value))))
		if tolerationsCover(tolerations[:i], t) {
			errs = append(errs, field.Duplicate(at, t.Key))
		}
	}
	return errs
}

func validateWhitelisted(tolerations, whitelist []core.Toleration, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, t := range tolerations {
		if !tolerationsCover(whitelist, t) {
			errs = append(errs, field.Forbidden(path.Index(i), "it is not on the Project's whitelist of tolerations"))
		}
	}
	return errs
}
