// Package profilecheck has the rules for CloudProfiles and NamespacedCloudProfiles. It reads nothing by itself: the API
// server hands it the profiles, the Shoots and the time.
package profilecheck

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	specPath         = field.NewPath("spec")
	versionsPath     = specPath.Child("kubernetes", "versions")
	imagesPath       = specPath.Child("machineImages")
	machineTypesPath = specPath.Child("machineTypes")
	capabilitiesPath = specPath.Child("machineCapabilities")
	nodeLimitPath    = specPath.Child("limits", "maxNodesTotal")
)

// Spec checks a CloudProfile by itself.
func Spec(spec gardenv1beta1.CloudProfileSpec, now time.Time) field.ErrorList {
	regions, defined := specPath.Child("regions"), definedBy(spec)
	selector := check.Value(spec.SeedSelector).LabelSelector
	return slices.Concat(
		plainName(spec.Type, specPath.Child("type")),
		check.RequiredIf(len(spec.Kubernetes.Versions) == 0, versionsPath, "offer at least one version"),
		kubernetesVersions(spec.Kubernetes.Versions),
		capabilityDefinitions(spec.MachineCapabilities),

		check.RequiredIf(len(spec.MachineImages) == 0, imagesPath, "offer at least one machine image"),
		images(spec.MachineImages),
		check.Each(spec.MachineImages, imagesPath, defined.completeImage),

		check.RequiredIf(len(spec.MachineTypes) == 0, machineTypesPath, "offer at least one machine type"),
		machineTypes(spec.MachineTypes),
		check.Each(spec.MachineTypes, machineTypesPath, defined.completeMachineType),
		volumeTypes(spec.VolumeTypes),

		check.RequiredIf(len(spec.Regions) == 0, regions, "offer at least one region"),
		check.Unique(spec.Regions, regions, func(r gardenv1beta1.Region) string { return r.Name }),
		check.Each(spec.Regions, regions, region),

		bastion(spec, now),
		check.AtLeast(nodeLimit(spec.Limits), 1, nodeLimitPath),
		check.Selector(&selector, specPath.Child("seedSelector")),
		check.Optional(spec.CABundle, specPath.Child("caBundle"), caBundle),
	)
}

// Change checks what an update does to a CloudProfile.
func Change(spec, old gardenv1beta1.CloudProfileSpec, now time.Time) field.ErrorList {
	limit, oldLimit := nodeLimit(spec.Limits), nodeLimit(old.Limits)
	errs := slices.Concat(
		check.InvalidIf(oldLimit != nil && isTighter(limit, oldLimit), nodeLimitPath, check.Value(limit),
			fmt.Sprintf("the limit of %d can be raised or removed, but not lowered", check.Value(oldLimit))),
		check.Added(everyVersion(now).check(spec), everyVersion(now).check(old)),
	)
	before := offersOf(old)
	for _, offer := range listingsOf(spec.Kubernetes.Versions, spec.MachineImages) {
		if was, offered := before[offer.id]; offered && becomesUnavailable(offer.ExpirableVersion, was, now) {
			errs = append(errs, field.Forbidden(offer.path, "a version that has been available cannot become unavailable"))
		}
	}
	return errs
}

func region(r gardenv1beta1.Region, path *field.Path) field.ErrorList {
	zones := path.Child("zones")
	return slices.Concat(
		check.Required(r.Name, path.Child("name")),
		metavalidation.ValidateLabels(r.Labels, path.Child("labels")),
		check.Unique(r.Zones, zones, func(z gardenv1beta1.AvailabilityZone) string { return z.Name }),
		check.Each(r.Zones, zones, func(z gardenv1beta1.AvailabilityZone, at *field.Path) field.ErrorList {
			return check.Required(z.Name, at.Child("name"))
		}),
	)
}

func caBundle(bundle string, path *field.Path) field.ErrorList {
	block, _ := pem.Decode([]byte(bundle))
	if block == nil || block.Type != "CERTIFICATE" {
		return check.Invalid(path, bundle, []string{"must begin with a certificate in PEM"})
	}
	if _, err := x509.ParseCertificate(block.Bytes); err != nil {
		return check.Invalid(path, bundle, []string{"its first certificate is malformed: " + err.Error()})
	}
	return nil
}

// plainName requires a name that can be part of a label's key, or be its value.
func plainName(name string, path *field.Path) field.ErrorList {
	return check.Text(name, validation.IsValidLabelValue, path)
}

func nodeLimit(limits *gardenv1beta1.Limits) *int32 { return check.Value(limits).MaxNodesTotal }

// isTighter compares two optional limits.
func isTighter(limit, than *int32) bool { return limit != nil && (than == nil || *limit < *than) }
