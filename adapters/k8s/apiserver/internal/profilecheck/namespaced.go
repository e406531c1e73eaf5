package profilecheck

import (
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
)

// NamespacedSpec checks a NamespacedCloudProfile by itself.
func NamespacedSpec(own gardenv1beta1.NamespacedCloudProfileSpec) field.ErrorList {
	parent, versions := specPath.Child("parent"), check.Value(own.Kubernetes).Versions
	return slices.Concat(
		check.OneOf(own.Parent.Kind, parent.Child("kind"), constants.CloudProfileReferenceKindCloudProfile),
		check.Text(own.Parent.Name, validation.IsDNS1123Subdomain, parent.Child("name")),
		kubernetesVersions(versions),
		check.Each(versions, versionsPath, func(v gardenv1beta1.ExpirableVersion, at *field.Path) field.ErrorList {
			return check.ForbiddenIf(v.Classification != nil, at.Child("classification"), onlyDates)
		}),
		images(own.MachineImages),
		machineTypes(own.MachineTypes),
		volumeTypes(own.VolumeTypes),
		check.AtLeast(nodeLimit(own.Limits), 1, nodeLimitPath),
		check.Optional(own.CABundle, specPath.Child("caBundle"), caBundle),
	)
}

const (
	onlyDates = "of a version that the parent offers, only the expirationDate or the lifecycle can be overridden"
	needsDate = "it overrides the date at which the parent's version expires"
)

// NamespacedChange is a write to a NamespacedCloudProfile. Old is empty for a new one.
type NamespacedChange struct {
	Parent   gardenv1beta1.CloudProfileSpec
	Own, Old gardenv1beta1.NamespacedCloudProfileSpec
	Now      time.Time
}

// AgainstParent checks what the write changes against the parent, which may have changed since the last write.
func (c NamespacedChange) AgainstParent() field.ErrorList {
	c.Own, c.Old = shootspec.InFormatOf(c.Parent, c.Own), shootspec.InFormatOf(c.Parent, c.Old)
	return slices.Concat(
		check.Added(c.additions(c.Own), c.additions(c.Old)),
		check.Each(c.Own.MachineImages, imagesPath, c.imageOverride),
		c.movedIntoThePast(),
	)
}

func ownListings(own gardenv1beta1.NamespacedCloudProfileSpec) []listing {
	return listingsOf(check.Value(own.Kubernetes).Versions, own.MachineImages)
}

// additions checks what the spec adds to the parent as if it stood there.
func (c NamespacedChange) additions(own gardenv1beta1.NamespacedCloudProfileSpec) field.ErrorList {
	merged, defined := shootspec.Extend(c.Parent, own), definedBy(c.Parent)
	var errs field.ErrorList
	for _, v := range listingsOf(check.Value(own.Kubernetes).Versions, nil) {
		errs = append(errs, c.kubernetesOverride(v)...)
	}
	for i, image := range own.MachineImages {
		whole, _ := find(merged.MachineImages, imageName, image.Name)
		errs = append(errs, c.addedImageVersions(image, whole, imagesPath.Index(i))...)
	}
	if len(defined) > 0 { // Otherwise the architecture has a default.
		errs = append(errs, check.Each(own.MachineTypes, machineTypesPath, defined.completeMachineType)...)
	}
	return errs
}

func (c NamespacedChange) kubernetesOverride(v listing) field.ErrorList {
	offered := listingsOf(c.Parent.Kubernetes.Versions, nil)
	var choices []string
	for _, other := range offered {
		choices = append(choices, other.Version)
	}
	errs := slices.Concat(
		check.OneOf(v.Version, v.path.Child("version"), choices...),
		check.RequiredIf(!hasDates(v.ExpirableVersion), v.path.Child("expirationDate"), needsDate),
	)
	if latest, found := newest(offered); found && latest.id == v.id {
		errs = append(errs, neverExpires(v)...)
	}
	return errs
}

// addedImageVersions checks the versions that the parent lacks. whole is the image in the merged profile.
func (c NamespacedChange) addedImageVersions(own, whole gardenv1beta1.MachineImage, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	defined, all := definedBy(c.Parent), imageListings(whole, path)
	inherited, parentHasImage := find(c.Parent.MachineImages, imageName, own.Name)
	if !parentHasImage {
		errs = defined.completeImage(own, path)
	}
	for i, v := range imageListings(own, path) {
		if _, overrides := find(inherited.Versions, imageVersionName, v.Version); overrides {
			continue
		}
		errs = append(errs, classification(v, all, c.Now)...)
		if parentHasImage {
			errs = append(errs, defined.completeImageVersion(own.Versions[i], v.path)...)
		}
	}
	return errs
}

// imageOverride checks what the write does to an image of the parent. The Project may have described a version in full
// before the parent came to offer it. That description can stay, but it cannot change.
func (c NamespacedChange) imageOverride(own gardenv1beta1.MachineImage, path *field.Path) field.ErrorList {
	inherited, found := find(c.Parent.MachineImages, imageName, own.Name)
	if !found {
		return nil
	}
	old, wasListed := find(c.Old.MachineImages, imageName, own.Name)
	errs := check.ForbiddenIf(wasListed && !check.Same(own.UpdateStrategy, old.UpdateStrategy),
		path.Child("updateStrategy"), "it cannot change while both this profile and its parent list the image")
	for i, v := range own.Versions {
		if _, overrides := find(inherited.Versions, imageVersionName, v.Version); !overrides {
			continue
		}
		at := path.Child("versions").Index(i)
		was, versionWasListed := find(old.Versions, imageVersionName, v.Version)
		errs = slices.Concat(errs,
			check.RequiredIf(!versionWasListed && !hasDates(v.ExpirableVersion), at.Child("expirationDate"), needsDate),
			sameDescription(v, was, at))
	}
	return errs
}

// sameDescription objects to each field but the dates in which an image version differs from what it was.
func sameDescription(v, was gardenv1beta1.MachineImageVersion, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, f := range []struct {
		name string
		same bool
	}{
		{"classification", check.Same(v.Classification, was.Classification)},
		{"cri", check.Same(v.CRI, was.CRI)},
		{"architectures", check.Same(v.Architectures, was.Architectures)},
		{"capabilityFlavors", check.Same(v.CapabilityFlavors, was.CapabilityFlavors)},
		{"kubeletVersionConstraint", check.Same(v.KubeletVersionConstraint, was.KubeletVersionConstraint)},
		{"inPlaceUpdates", check.Same(v.InPlaceUpdates, was.InPlaceUpdates)},
	} {
		errs = append(errs, check.ForbiddenIf(!f.same, path.Child(f.name), onlyDates)...)
	}
	return errs
}

// movedIntoThePast keeps a mistyped year from turning an extension into a forced update.
func (c NamespacedChange) movedIntoThePast() field.ErrorList {
	var errs field.ErrorList
	inherited, old := offersOf(c.Parent), indexed(ownListings(c.Old))
	for _, v := range ownListings(c.Own) {
		when, _ := expiryOf(v.ExpirableVersion)
		before, _ := expiryOf(old[v.id])
		moved := inherited.has(v.id) && old.has(v.id) && !when.Equal(before)
		errs = append(errs, check.InvalidIf(moved && classOf(v.ExpirableVersion, c.Now) == shoot.Expired,
			v.path, v.Version, "the date at which it expires cannot be moved into the past")...)
	}
	return errs
}
