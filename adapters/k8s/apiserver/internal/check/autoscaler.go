package check

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// PodAutoscalerGates checks the feature gates of a Shoot's or a Seed's vertical pod autoscaler.
func PodAutoscalerGates(gates map[string]bool, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, gate := range slices.Sorted(maps.Keys(gates)) {
		errs = append(errs, OneOf(gate, path.Key(gate), "CPUStartupBoost", "InPlace", "PerVPAConfig")...)
	}
	return errs
}
