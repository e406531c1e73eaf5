package apiserver

import (
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/domain/shoot"
)

var cloudProfiles = row[*core.CloudProfile]{
	plural: "cloudprofiles", shortNames: []string{"cprofile", "cpfl"}, versions: inCore,
	about: "A CloudProfile lists the regions, Kubernetes versions and machines that a provider offers.",
	columns: []column[*core.CloudProfile]{
		{name: "Provider", cell: func(p *core.CloudProfile) string { return p.Spec.Type }},
		{name: "K8S Versions", cell: func(p *core.CloudProfile) string {
			return listCell(p.Spec.Kubernetes.Versions, func(v core.ExpirableVersion) string { return v.Version })
		}},
	},
	validate: validateCloudProfile,
}

// validateCloudProfile checks only fields that Espalier reads. The others are for extensions to judge.
func validateCloudProfile(p, _ *core.CloudProfile) field.ErrorList {
	regions := specPath.Child("regions")
	errs := slices.Concat(
		check.Required(p.Spec.Type, specPath.Child("type")),
		check.Unique(p.Spec.Regions, regions, func(r core.Region) string { return r.Name }),
		validateVersions(p.Spec.Kubernetes.Versions),
	)
	for i, region := range p.Spec.Regions {
		errs = append(errs, check.Required(region.Name, regions.Index(i).Child("name"))...)
	}
	if len(p.Spec.Regions) == 0 {
		errs = append(errs, field.Required(regions, ""))
	}
	if len(p.Spec.Kubernetes.Versions) == 0 {
		errs = append(errs, field.Required(versionsPath, ""))
	}
	return errs
}

var versionsPath = specPath.Child("kubernetes", "versions")

func validateVersions(versions []core.ExpirableVersion) field.ErrorList {
	errs := check.Unique(versions, versionsPath, func(v core.ExpirableVersion) string { return v.Version })
	for i, v := range versions {
		at := versionsPath.Index(i)
		errs = append(errs, check.Text(v.Version, isVersion, at.Child("version"))...)
		if v.Classification != nil {
			errs = append(errs, validateClassification(*v.Classification, at)...)
		}
		for j, stage := range v.Lifecycle {
			errs = append(errs, validateClassification(stage.Classification, at.Child("lifecycle").Index(j))...)
		}
	}
	return errs
}

func validateClassification(class core.VersionClassification, parent *field.Path) field.ErrorList {
	return check.OneOf(shoot.Class(class), parent.Child("classification"),
		shoot.Unavailable, shoot.Preview, shoot.Supported, shoot.Deprecated, shoot.Expired)
}

func isVersion(text string) []string {
	if _, err := semver.StrictNewVersion(text); err != nil {
		return []string{"must be a version such as 1.37.2"}
	}
	return nil
}
