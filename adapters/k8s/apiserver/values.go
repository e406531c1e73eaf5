package apiserver

import "k8s.io/apimachinery/pkg/api/equality"

// value reads an optional field, and gives the zero value if it is unset. So
// value(old).Spec is the empty spec for an object that is being created.
func value[T any](optional *T) (v T) {
	if optional == nil {
		return v
	}
	return *optional
}

func convert[From, To any](items []From, to func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

// same compares API values, for which an empty list equals an absent one.
func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }
