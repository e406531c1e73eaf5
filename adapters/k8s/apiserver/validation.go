package apiserver

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	namePath        = field.NewPath("metadata", "name")
	annotationsPath = field.NewPath("metadata", "annotations")
	finalizersPath  = field.NewPath("metadata", "finalizers")
	specPath        = field.NewPath("spec")
	statusPath      = field.NewPath("status")
)

// validateShortName checks a name that becomes part of a technical ID, where "--" separates the parts.
func validateShortName(name string, maxLength int) field.ErrorList {
	errs := check.Invalid(namePath, name, validation.IsDNS1123Label(name))
	if len(name) > maxLength {
		errs = append(errs, field.TooLong(namePath, name, maxLength))
	}
	if strings.Contains(name, "--") {
		errs = append(errs, field.Invalid(namePath, name, `must not contain "--"`))
	}
	return errs
}

// validateLabelName checks the name of a kind whose objects are named in labels.
func validateLabelName(name string) field.ErrorList {
	return check.Text(name, validation.IsDNS1123Label, namePath)
}

// validateKind requires a reference to be to one of the kinds that are the keys of known.
func validateKind[V any](
	ref corev1.ObjectReference,
	path *field.Path,
	known map[schema.GroupVersionKind]V,
) field.ErrorList {
	var choices []string
	for kind := range known {
		choices = append(choices, kind.GroupVersion().String()+" "+kind.Kind)
	}
	slices.Sort(choices)
	return check.OneOf(ref.APIVersion+" "+ref.Kind, path, choices...)
}

func immutableWhileDeleted(o, old apiObject) field.ErrorList {
	changed := old.GetDeletionTimestamp() != nil && !sameSpec(o, old)
	return check.ForbiddenIf(changed, specPath, "it cannot change while the object is being deleted")
}
