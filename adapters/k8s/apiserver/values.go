package apiserver

import "github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"

// value is short for check.Value. So value(old).Spec is the empty spec for an object that is being created.
func value[T any](optional *T) T { return check.Value(optional) }

func convert[From, To any](items []From, to func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

// same is short for check.Same.
func same[T any](a, b T) bool { return check.Same(a, b) }
