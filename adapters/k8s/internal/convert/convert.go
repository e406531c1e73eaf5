// Package convert translates between the domain's values and those parts of the API that all kinds have in common:
// metadata, times and conditions. Each subject's package translates its own kind.
package convert

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Each applies a conversion to every item. It returns nil for no items.
func Each[From, To any](items []From, to func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

// Strings changes the items from one string type to another.
func Strings[To, From ~string](items []From) []To {
	return Each(items, func(item From) To { return To(item) })
}

// Optional returns nil for the zero value, which the API spells as an absent field.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// Time returns the zero time for an absent one.
func Time(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC()
}

// APITime is the inverse of Time.
func APITime(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t}
}
