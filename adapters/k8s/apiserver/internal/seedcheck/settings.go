package seedcheck

import (
	"maps"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

const needsTwoZones = "it needs at least two zones in spec.provider.zones"

func settings(s core.SeedSettings, zones []string) field.ErrorList {
	at := specPath.Child("settings")
	spare := check.Value(s.ExcessCapacityReservation).Configs
	routesByZone := check.Value(s.TopologyAwareRouting).Enabled
	return slices.Concat(
		check.Each(spare, at.Child("excessCapacityReservation", "configs"), spareCapacity),
		loadBalancers(check.Value(s.LoadBalancerServices), zones, at.Child("loadBalancerServices")),
		autoscaler(check.Value(s.VerticalPodAutoscaler), at.Child("verticalPodAutoscaler")),
		check.ForbiddenIf(routesByZone && len(zones) < 2, at.Child("topologyAwareRouting", "enabled"), needsTwoZones),
		zoneSelection(s.ZoneSelection, zones, at.Child("zoneSelection")),
	)
}

func zoneSelection(selection *core.SeedSettingZoneSelection, zones []string, at *field.Path) field.ErrorList {
	if selection == nil {
		return nil
	}
	return slices.Concat(
		check.ForbiddenIf(len(zones) == 0, at, "it needs zones in spec.provider.zones"),
		check.OneOf(selection.Mode, at.Child("mode"), core.ZoneSelectionModePrefer, core.ZoneSelectionModeEnforce),
	)
}

func spareCapacity(c core.SeedSettingExcessCapacityReservationConfig, at *field.Path) field.ErrorList {
	errs := check.RequiredIf(len(c.Resources) == 0, at.Child("resources"), "")
	for _, name := range slices.Sorted(maps.Keys(c.Resources)) {
		errs = append(errs, check.NotNegative(new(c.Resources[name]), at.Child("resources").Key(string(name)))...)
	}
	return append(errs, check.Each(c.Tolerations, at.Child("tolerations"), podToleration)...)
}

func podToleration(t corev1.Toleration, at *field.Path) field.ErrorList {
	anyValue := t.Operator == corev1.TolerationOpExists
	errs := slices.Concat(
		check.RequiredIf(t.Key == "" && !anyValue, at.Child("key"), "only the operator Exists needs none"),
		check.Invalid(at.Child("value"), t.Value, validation.IsValidLabelValue(t.Value)),
		check.ForbiddenIf(anyValue && t.Value != "", at.Child("value"), "the operator Exists takes none"),
		check.ForbiddenIf(t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute,
			at.Child("tolerationSeconds"), "it is only for the effect NoExecute"),
	)
	if t.Key != "" {
		errs = append(errs, qualifiedName(t.Key, at.Child("key"))...)
	}
	if t.Operator != "" {
		operators := []corev1.TolerationOperator{corev1.TolerationOpEqual, corev1.TolerationOpExists}
		errs = append(errs, check.OneOf(t.Operator, at.Child("operator"), operators...)...)
	}
	if t.Effect != "" {
		errs = append(errs, check.OneOf(t.Effect, at.Child("effect"),
			corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)...)
	}
	return errs
}

func qualifiedName(name string, at *field.Path) field.ErrorList {
	return check.Text(name, validation.IsQualifiedName, at)
}

func loadBalancers(l core.SeedSettingLoadBalancerServices, zones []string, path *field.Path) field.ErrorList {
	type zonal = core.SeedSettingLoadBalancerServicesZones
	perZone := path.Child("zones")
	return slices.Concat(
		service(l.Annotations, l.ExternalTrafficPolicy, path),
		check.Optional(l.Class, path.Child("class"), qualifiedName),
		check.ForbiddenIf(len(l.Zones) > 0 && len(zones) < 2, perZone, needsTwoZones),
		check.Each(l.Zones, perZone, func(z zonal, at *field.Path) field.ErrorList {
			return slices.Concat(
				check.OneOf(z.Name, at.Child("name"), zones...),
				service(z.Annotations, z.ExternalTrafficPolicy, at))
		}),
		check.Unique(l.Zones, perZone, func(z zonal) string { return z.Name }),
	)
}

func service(
	annotations map[string]string,
	policy *corev1.ServiceExternalTrafficPolicy,
	at *field.Path,
) field.ErrorList {
	return slices.Concat(
		apivalidation.ValidateAnnotations(annotations, at.Child("annotations")),
		check.OptionalOneOf(policy, at.Child("externalTrafficPolicy"),
			corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal),
	)
}

func autoscaler(a core.SeedSettingVerticalPodAutoscaler, path *field.Path) field.ErrorList {
	errs := check.PodAutoscalerGates(a.FeatureGates, path.Child("featureGates"))
	for _, name := range slices.Sorted(maps.Keys(a.MaxAllowed)) {
		limit, at := a.MaxAllowed[name], path.Child("maxAllowed").Key(string(name))
		finest := resource.Scale(0)
		if name == corev1.ResourceCPU {
			finest = resource.Milli
		}
		_, exact := limit.AsScale(finest)
		errs = slices.Concat(errs,
			check.OneOf(name, at, corev1.ResourceCPU, corev1.ResourceMemory),
			check.NotNegative(&limit, at),
			check.InvalidIf(!exact, at, limit.String(), "cannot be finer than 1m of CPU or a byte of memory"))
	}
	return errs
}
