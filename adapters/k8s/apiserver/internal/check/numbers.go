package check

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type number interface{ int32 | int64 | float64 }

// AtLeast checks an optional number.
func AtLeast[T number](n *T, least T, path *field.Path) field.ErrorList {
	if n == nil || *n >= least {
		return nil
	}
	return field.ErrorList{field.Invalid(path, *n, fmt.Sprintf("must be at least %v", least))}
}

// Between checks an optional number. Both bounds are allowed.
func Between[T number](n *T, least, most T, path *field.Path) field.ErrorList {
	if n == nil || *n >= least && *n <= most {
		return nil
	}
	return field.ErrorList{field.Invalid(path, *n, fmt.Sprintf("must be from %v to %v", least, most))}
}

// DurationAtLeast checks an optional duration.
func DurationAtLeast(d *metav1.Duration, least time.Duration, path *field.Path) field.ErrorList {
	if d == nil || d.Duration >= least {
		return nil
	}
	return field.ErrorList{field.Invalid(path, d.Duration.String(), fmt.Sprintf("must be at least %v", least))}
}

// DurationBetween checks an optional duration. Both bounds are allowed.
func DurationBetween(d *metav1.Duration, least, most time.Duration, path *field.Path) field.ErrorList {
	if d == nil || d.Duration >= least && d.Duration <= most {
		return nil
	}
	return field.ErrorList{field.Invalid(path, d.Duration.String(), fmt.Sprintf("must be from %v to %v", least, most))}
}

// NotNegative checks an optional quantity.
func NotNegative(q *resource.Quantity, path *field.Path) field.ErrorList {
	if q == nil || q.Sign() >= 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, q.String(), "must not be negative")}
}
