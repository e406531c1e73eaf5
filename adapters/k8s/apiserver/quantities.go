package apiserver

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
)

// checkQuantities refuses a new quantity such as 1e20000000. It comes before all other rules, because it takes
// Kubernetes half a minute to compare such a quantity with another.
func checkQuantities(o, old apiObject, k kind) error {
	for _, text := range hugeQuantities(reflect.ValueOf(o)) {
		if !slices.Contains(hugeQuantities(reflect.ValueOf(old)), text) {
			return apierrors.NewBadRequest(fmt.Sprintf("%s %q: the quantity %s is too large", k.name(), o.GetName(), text))
		}
	}
	return nil
}

func hugeQuantities(v reflect.Value) (found []string) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		if q, isQuantity := reflect.TypeAssert[apiresource.Quantity](v); isQuantity {
			if size := q.AsApproximateFloat64(); math.IsInf(size, 0) || math.IsNaN(size) {
				return []string{q.String()}
			}
			return nil
		}
		for i := range v.NumField() {
			if v.Field(i).CanInterface() {
				found = append(found, hugeQuantities(v.Field(i))...)
			}
		}
	case reflect.Slice, reflect.Map:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return nil
		}
		for _, item := range v.Seq2() {
			found = append(found, hugeQuantities(item)...)
		}
	}
	return found
}
