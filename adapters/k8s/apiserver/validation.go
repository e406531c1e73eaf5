package apiserver

import (
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validateShortName checks a name that becomes part of a technical ID, where "--" separates the parts.
func validateShortName(name string, maxLength int) field.ErrorList {
	path := field.NewPath("metadata", "name")
	errs := invalid(path, name, validation.IsDNS1123Label(name))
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
