// Package check has the small checks that the API's validation is made of. Each returns the errors of one field, so
// that a rule set is a list of them in slices.Concat. A check of an optional field passes if the field is unset.
package check

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Value reads an optional field, and gives the zero value if it is unset.
func Value[T any](optional *T) (v T) {
	if optional == nil {
		return v
	}
	return *optional
}

// Same compares API values, for which an empty list equals an absent one.
func Same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

// Optional checks a field if it is set.
func Optional[T any](optional *T, path *field.Path, check func(T, *field.Path) field.ErrorList) field.ErrorList {
	if optional == nil {
		return nil
	}
	return check(*optional, path)
}

// Each checks every item of a list.
func Each[T any](items []T, path *field.Path, check func(T, *field.Path) field.ErrorList) field.ErrorList {
	var errs field.ErrorList
	for i, item := range items {
		errs = append(errs, check(item, path.Index(i))...)
	}
	return errs
}

// Required refuses an empty text.
func Required(text string, path *field.Path) field.ErrorList {
	return RequiredIf(text == "", path, "")
}

// RequiredIf objects that a field is missing.
func RequiredIf(missing bool, path *field.Path, why string) field.ErrorList {
	if missing {
		return field.ErrorList{field.Required(path, why)}
	}
	return nil
}

// ForbiddenIf objects that a field is set at all, or that it has changed.
func ForbiddenIf(broken bool, path *field.Path, why string) field.ErrorList {
	if broken {
		return field.ErrorList{field.Forbidden(path, why)}
	}
	return nil
}

// InvalidIf objects to a field's value.
func InvalidIf[T any](broken bool, path *field.Path, value T, why string) field.ErrorList {
	if broken {
		return field.ErrorList{field.Invalid(path, value, why)}
	}
	return nil
}

// Invalid returns one error for each of the problems with a text.
func Invalid(path *field.Path, text string, problems []string) field.ErrorList {
	var errs field.ErrorList
	for _, problem := range problems {
		errs = append(errs, field.Invalid(path, text, problem))
	}
	return errs
}

// Text requires a text that is not empty and has no problems, such as those of validation.IsDNS1123Label.
func Text(text string, problems func(string) []string, path *field.Path) field.ErrorList {
	if text == "" {
		return Required(text, path)
	}
	return Invalid(path, text, problems(text))
}

// OneOf requires the text to be one of the choices.
func OneOf[T ~string](text T, path *field.Path, choices ...T) field.ErrorList {
	if slices.Contains(choices, text) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, text, choices)}
}

// OptionalOneOf is OneOf for an optional field.
func OptionalOneOf[T ~string](text *T, path *field.Path, choices ...T) field.ErrorList {
	if text == nil {
		return nil
	}
	return OneOf(*text, path, choices...)
}

// Unique objects to each item that has the same identity as an earlier one.
func Unique[T any, ID comparable](items []T, path *field.Path, identity func(T) ID) field.ErrorList {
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

// Distinct objects to each item that equals an earlier one.
func Distinct[T comparable](items []T, path *field.Path) field.ErrorList {
	return Unique(items, path, func(item T) T { return item })
}

// Selector checks a label selector.
func Selector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	return metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)
}

// Immutable refuses every change of a field.
func Immutable[T any](now, old T, path *field.Path) field.ErrorList {
	return apivalidation.ValidateImmutableField(now, old, path)
}

// ImmutableOnceSet lets a field get its first value, and no other.
func ImmutableOnceSet[T comparable](now, old T, path *field.Path) field.ErrorList {
	var unset T
	if old == unset {
		return nil
	}
	return Immutable(now, old, path)
}
