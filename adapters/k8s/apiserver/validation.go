package apiserver

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validateShortName checks a name that becomes part of a technical ID, where "--" separates the parts.
func validateShortName(name string, check func(string) []string, maxLength int) field.ErrorList {
	path := field.NewPath("metadata", "name")
	errs := invalid(path, name, check(name))
	if len(name) > maxLength {
		errs = append(errs, field.TooLong(path, name, maxLength))
	}
	if strings.Contains(name, "--") {
		errs = append(errs, field.Invalid(path, name, `must not contain "--"`))
	}
	return errs
}

func invalid(path *field.Path, text string, problems []string) field.ErrorList {
	return convert(problems, func(problem string) *field.Error { return field.Invalid(path, text, problem) })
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

// validateName requires a text, and that it passes the check.
func validateName(text string, check func(string) []string, path *field.Path) field.ErrorList {
	if text == "" {
		return required(text, path)
	}
	return invalid(path, text, check(text))
}

func oneOf[T ~string](text T, path *field.Path, choices ...T) field.ErrorList {
	if slices.Contains(choices, text) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, text, choices)}
}

// unique objects to each item whose identity an earlier one has.
func unique[T any, ID comparable](items []T, path *field.Path, identity func(T) ID) field.ErrorList {
	var errs field.ErrorList
	seen := map[ID]bool{}
	for i, item := range items {
		if id := identity(item); seen[id] {
			errs = append(errs, field.Duplicate(path.Index(i), id))
		} else {
			seen[id] = true
		}
	}
	return errs
}
