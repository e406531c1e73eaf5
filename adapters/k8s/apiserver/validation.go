package apiserver

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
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
	errs := invalid(namePath, name, validation.IsDNS1123Label(name))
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
	return validateName(name, validation.IsDNS1123Label, namePath)
}

// validateName requires a text that is not empty and passes the check.
func validateName(text string, check func(string) []string, path *field.Path) field.ErrorList {
	if text == "" {
		return required(text, path)
	}
	return invalid(path, text, check(text))
}

func validateSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	return metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)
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
	return oneOf(ref.APIVersion+" "+ref.Kind, path, choices...)
}

// invalid returns one error for each of the problems with a text.
func invalid(path *field.Path, text string, problems []string) field.ErrorList {
	return convert(problems, func(problem string) *field.Error { return field.Invalid(path, text, problem) })
}

func forbiddenIf(broken bool, path *field.Path, why string) field.ErrorList {
	if broken {
		return field.ErrorList{field.Forbidden(path, why)}
	}
	return nil
}

func required(text string, path *field.Path) field.ErrorList {
	if text == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	return nil
}

func immutable[T any](now, old T, path *field.Path) field.ErrorList {
	return apivalidation.ValidateImmutableField(now, old, path)
}

func immutableOnceSet[T comparable](now, old T, path *field.Path) field.ErrorList {
	var unset T
	if old == unset {
		return nil
	}
	return immutable(now, old, path)
}

func immutableWhileDeleted(o, old apiObject) field.ErrorList {
	changed := old.GetDeletionTimestamp() != nil && !sameSpec(o, old)
	return forbiddenIf(changed, specPath, "it cannot change while the object is being deleted")
}

func oneOf[T ~string](text T, path *field.Path, choices ...T) field.ErrorList {
	if slices.Contains(choices, text) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, text, choices)}
}

// unique objects to each item that has the same identity as an earlier one.
func unique[T any, ID comparable](items []T, path *field.Path, identity func(T) ID) field.ErrorList {
	var errs field.ErrorList
	seen := map[ID]bool{}
	for i, item := range items {
		id := identity(item)
		if seen[id] {
			errs = append(errs, field.Duplicate(path.Index(i), id))
		}
		seen[id] = true
	}
	return errs
}
