package apiserver

import (
	"fmt"
	"math"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
)

// checkQuantities refuses a new quantity such as 1e20000000. It comes before all other rules, because it takes
// Kubernetes half a minute to compare such a quantity with another, or to print it.
func checkQuantities(o, old apiObject, k kind) error {
	huge := countHuge(reflect.ValueOf(o))
	if huge == 0 || huge <= countHuge(reflect.ValueOf(old)) {
		return nil
	}
	const why = "%s %q has a quantity that is too large, above 1e308"
	return apierrors.NewBadRequest(fmt.Sprintf(why, k.name(), o.GetName()))
}

func countHuge(v reflect.Value) (count int) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		if q, isQuantity := reflect.TypeAssert[apiresource.Quantity](v); isQuantity {
			if size := q.AsApproximateFloat64(); math.IsInf(size, 0) || math.IsNaN(size) {
				return 1
			}
			return 0
		}
		for i := range v.NumField() {
			if v.Field(i).CanInterface() {
				count += countHuge(v.Field(i))
			}
		}
	case reflect.Slice, reflect.Map:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return 0
		}
		for _, item := range v.Seq2() {
			count += countHuge(item)
		}
	}
	return count
}
