package apiserver

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Of what operators say about their landscape, only the fields that Espalier reads are checked.

func validateCloudProfile(p, _ *core.CloudProfile) field.ErrorList {
	regions, versions := specPath.Child("regions"), specPath.Child("kubernetes", "versions")
	errs := slices.Concat(
		required(p.Spec.Type, specPath.Child("type")),
		unique(p.Spec.Regions, regions, func(r core.Region) string { return r.Name }),
		validateVersions(p.Spec.Kubernetes.Versions, versions),
	)
	for i, region := range p.Spec.Regions {
		errs = append(errs, required(region.Name, regions.Index(i).Child("name"))...)
	}
	if len(p.Spec.Regions) == 0 {
		errs = append(errs, field.Required(regions, ""))
	}
	if len(p.Spec.Kubernetes.Versions) == 0 {
		errs = append(errs, field.Required(versions, ""))
	}
	return errs
}

func validateNamespacedCloudProfile(p, old *core.NamespacedCloudProfile) field.ErrorList {
	parent := specPath.Child("parent")
	return slices.Concat(
		oneOf(p.Spec.Parent.Kind, parent.Child("kind"), constants.CloudProfileReferenceKindCloudProfile),
		validateName(p.Spec.Parent.Name, validation.IsDNS1123Subdomain, parent.Child("name")),
		immutableOnceSet(p.Spec.Parent, value(old).Spec.Parent, parent),
		validateVersions(value(p.Spec.Kubernetes).Versions, specPath.Child("kubernetes", "versions")),
	)
}

func validateVersions(versions []core.ExpirableVersion, path *field.Path) field.ErrorList {
	class := func(c core.VersionClassification, at *field.Path) field.ErrorList {
		return oneOf(shoot.Class(c), at.Child("classification"), shoot.Unavailable, shoot.Preview, shoot.Supported, shoot.Deprecated, shoot.Expired)
	}
	errs := unique(versions, path, func(v core.ExpirableVersion) string { return v.Version })
	for i, v := range versions {
		errs = append(errs, validateName(v.Version, isVersion, path.Index(i).Child("version"))...)
		if v.Classification != nil {
			errs = append(errs, class(*v.Classification, path.Index(i))...)
		}
		for j, stage := range v.Lifecycle {
			errs = append(errs, class(stage.Classification, path.Index(i).Child("lifecycle").Index(j))...)
		}
	}
	return errs
}

func validateSeed(s, old *core.Seed) field.ErrorList {
	provider, defaults, at := specPath.Child("provider"), value(s.Spec.Networks.ShootDefaults), specPath.Child("networks", "shootDefaults")
	return slices.Concat(
		validateLabelName(s.Name),
		validateName(s.Spec.Provider.Type, validation.IsValidLabelValue, provider.Child("type")),
		required(s.Spec.Provider.Region, provider.Child("region")),
		validateRanges(append(seedRanges(s), addressRange{at.Child("pods"), value(defaults.Pods)}, addressRange{at.Child("services"), value(defaults.Services)})),
		validateDefaultServices(value(defaults.Services), value(value(value(old).Spec.Networks.ShootDefaults).Services), at.Child("services")),
	)
}

// validateDefaultServices refuses a new default that no Shoot could take.
func validateDefaultServices(cidr, old string, path *field.Path) field.ErrorList {
	if why := servicerange.Problem(cidr); why != "" && cidr != old {
		return invalid(path, cidr, []string{why})
	}
	return nil
}

func seedRanges(s *core.Seed) []addressRange {
	n, at := s.Spec.Networks, specPath.Child("networks")
	return []addressRange{{at.Child("pods"), n.Pods}, {at.Child("services"), n.Services}, {at.Child("nodes"), value(n.Nodes)}}
}
