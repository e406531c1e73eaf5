package shootcheck

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	failureTolerancePath = specPath.Child("controlPlane", "highAvailability", "failureTolerance", "type")
	zonesPath            = specPath.Child("controlPlane", "zones")
)

// placement checks the fields that decide where the control plane runs.
func placement(spec *core.ShootSpec) field.ErrorList {
	selector := check.Value(spec.SeedSelector).LabelSelector
	return slices.Concat(
		optionalText(spec.SeedName, validation.IsDNS1123Label, specPath.Child("seedName")),
		check.Selector(&selector, specPath.Child("seedSelector")),
		optionalText(spec.SchedulerName, validation.IsDNS1123Label, specPath.Child("schedulerName")),
		optionalText(spec.ExposureClassName, validation.IsDNS1123Subdomain, specPath.Child("exposureClassName")),
	)
}

func placementChange(spec, was *core.ShootSpec) field.ErrorList {
	return slices.Concat(
		check.ForbiddenIf(spec.SeedName == nil && was.SeedName != nil, specPath.Child("seedName"), "it cannot be removed"),
		check.ImmutableOnceSet(spec.SchedulerName, was.SchedulerName, specPath.Child("schedulerName")),
	)
}

func failureTolerance(plane core.ControlPlane) core.FailureToleranceType {
	return check.Value(plane.HighAvailability).FailureTolerance.Type
}

func highAvailability(plane core.ControlPlane) field.ErrorList {
	errs := check.Distinct(plane.Zones, zonesPath)
	if plane.HighAvailability != nil {
		errs = append(errs, check.OneOf(failureTolerance(plane), failureTolerancePath,
			core.FailureToleranceTypeNode, core.FailureToleranceTypeZone)...)
	}
	zones := 1
	if failureTolerance(plane) == core.FailureToleranceTypeZone {
		zones = 3
	}
	const why = "must name three zones for the failure tolerance zone, and otherwise one"
	return append(errs, check.InvalidIf(len(plane.Zones) > 0 && len(plane.Zones) != zones, zonesPath, plane.Zones, why)...)
}

func highAvailabilityChange(s, old *core.Shoot) field.ErrorList {
	plane, was := check.Value(s.Spec.ControlPlane), check.Value(old.Spec.ControlPlane)
	errs := zonesChange(plane, was)
	switch {
	case was.HighAvailability == nil:
		scalesUpAsleep := plane.HighAvailability != nil && (hibernates(&s.Spec) || s.Status.IsHibernated)
		errs = append(errs, check.ForbiddenIf(scalesUpAsleep, failureTolerancePath, "wake the Shoot up first")...)
	case s.Spec.SeedName != nil:
		errs = append(errs, check.Immutable(failureTolerance(plane), failureTolerance(was), failureTolerancePath)...)
	}
	return errs
}

// zonesChange never lets a control plane leave a zone for another, because its volumes cannot follow.
func zonesChange(plane, was core.ControlPlane) field.ErrorList {
	if len(plane.Zones) == 0 || slices.Equal(plane.Zones, was.Zones) {
		return nil
	}
	spreads := len(was.Zones) > 0 &&
		failureTolerance(plane) == core.FailureToleranceTypeZone && failureTolerance(was) != core.FailureToleranceTypeZone
	leaves := slices.ContainsFunc(was.Zones, func(zone string) bool { return !slices.Contains(plane.Zones, zone) })
	const why = "they can only be cleared, or be added to when the failure tolerance becomes zone"
	return check.ForbiddenIf(!spreads || leaves, zonesPath, why)
}

func hibernates(spec *core.ShootSpec) bool { return check.Value(check.Value(spec.Hibernation).Enabled) }
