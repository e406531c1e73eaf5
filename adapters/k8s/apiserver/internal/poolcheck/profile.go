package poolcheck

import (
	"fmt"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

var versionPath = specPath.Child("kubernetes", "version")

// Request is a write of a Shoot, with the profile that has to offer what the Shoot asks for.
type Request struct {
	// Old is empty for a new Shoot.
	Spec, Old gardenv1beta1.ShootSpec
	// Profile is a CloudProfile, with the additions of a NamespacedCloudProfile if the Shoot names one.
	Profile gardenv1beta1.CloudProfileSpec
	Now     time.Time
}

// Unoffered lists what the Shoot newly asks for and the profile does not offer. What the Shoot has already is not
// judged again: a pool whose machine type was withdrawn can still be scaled.
func (r Request) Unoffered() field.ErrorList {
	if r.Spec.Region != r.Old.Region {
		if errs := r.place(); len(errs) > 0 {
			return errs // All other errors would follow from these.
		}
	}
	return slices.Concat(
		r.version(r.Spec.Kubernetes.Version, r.Old.Kubernetes.Version, r.Old.Kubernetes.Version == "", versionPath),
		r.accessRestrictions(),
		r.pinnedZones(),
		r.nodeLimit(),
		check.Each(r.Spec.Provider.Workers, workersPath, r.pool),
	)
}

// Lost lists what a Shoot uses and the profile that it moves to lacks. An expired version still counts as offered.
func (r Request) Lost() field.ErrorList {
	return slices.Concat(
		r.place(),
		check.OneOf(r.Spec.Kubernetes.Version, versionPath, r.released(shootspec.Offers(r.Profile))...),
		check.Each(r.Spec.Provider.Workers, workersPath, r.lostByPool),
	)
}

func (r Request) lostByPool(w gardenv1beta1.Worker, at *field.Path) field.ErrorList {
	image := check.Value(w.Machine.Image)
	machineTypes := names(r.Profile.MachineTypes, func(t gardenv1beta1.MachineType) string { return t.Name })
	volumeTypes := names(r.Profile.VolumeTypes, func(t gardenv1beta1.VolumeType) string { return t.Name })
	return slices.Concat(
		check.OneOf(w.Machine.Type, at.Child("machine", "type"), machineTypes...),
		check.OptionalOneOf(check.Value(w.Volume).Type, at.Child("volume", "type"), volumeTypes...),
		check.OptionalOneOf(image.Version, at.Child("machine", "image", "version"),
			r.released(shootspec.AllImageOffers(r.Profile, image.Name))...),
		check.OptionalOneOf(check.Value(w.Kubernetes).Version, at.Child("kubernetes", "version"),
			r.released(shootspec.Offers(r.Profile))...),
	)
}

func (r Request) place() field.ErrorList {
	regions := names(r.Profile.Regions, func(region gardenv1beta1.Region) string { return region.Name })
	return slices.Concat(
		check.OneOf(r.Spec.Provider.Type, specPath.Child("provider", "type"), r.Profile.Type),
		check.OneOf(r.Spec.Region, specPath.Child("region"), regions...),
	)
}

func (r Request) region() gardenv1beta1.Region {
	return object.First(r.Profile.Regions, func(region gardenv1beta1.Region) bool { return region.Name == r.Spec.Region })
}

// version checks the Kubernetes version of a Shoot or a pool. An upgrade may have to pass through an expired minor.
func (r Request) version(version, old string, isNew bool, at *field.Path) field.ErrorList {
	offers := shootspec.Offers(r.Profile)
	switch {
	case version == old:
		return nil
	case isNew && slices.Contains(r.released(offers), version) && offers.ClassOf(version, r.Now) == shoot.Expired:
		why := "it has expired; choose one of " + strings.Join(Usable(offers, r.Now), ", ")
		return field.ErrorList{field.Invalid(at, version, why)}
	case isNew:
		return check.OneOf(version, at, Usable(offers, r.Now)...)
	}
	return check.OneOf(version, at, r.released(offers)...)
}

// Usable returns the versions that a new Shoot or pool may choose.
func Usable(offers shoot.Offers, now time.Time) []string {
	return versionsExcept(offers, now, shoot.Unavailable, shoot.Expired)
}

func (r Request) released(offers shoot.Offers) []string {
	return versionsExcept(offers, r.Now, shoot.Unavailable)
}

func versionsExcept(offers shoot.Offers, now time.Time, classes ...shoot.Class) []string {
	var versions []string
	for i, offer := range offers {
		if !slices.Contains(classes, offers[i:].ClassOf(offer.Version, now)) {
			versions = append(versions, offer.Version)
		}
	}
	return versions
}

func (r Request) accessRestrictions() field.ErrorList {
	offered := names(r.region().AccessRestrictions, func(a gardenv1beta1.AccessRestriction) string { return a.Name })
	nameOf := func(a gardenv1beta1.AccessRestrictionWithOptions) string { return a.Name }
	return addedOneOf(names(r.Spec.AccessRestrictions, nameOf), names(r.Old.AccessRestrictions, nameOf),
		specPath.Child("accessRestrictions"), offered)
}

// addedOneOf requires each item that is not among the old ones to be on offer.
func addedOneOf(items, old []string, at *field.Path, offered []string) field.ErrorList {
	return check.Each(items, at, func(item string, at *field.Path) field.ErrorList {
		switch {
		case slices.Contains(old, item):
			return nil
		case len(offered) == 0:
			return field.ErrorList{field.Invalid(at, item, "the CloudProfile has none for the Shoot's region")}
		}
		return check.OneOf(item, at, offered...)
	})
}

func (r Request) pinnedZones() field.ErrorList {
	isPinned := func(spec gardenv1beta1.ShootSpec) bool { return len(check.Value(spec.ControlPlane).Zones) > 0 }
	isAllowed := isPinned(r.Old) || check.Value(r.Profile.ControlPlane).AllowZonePinning
	return check.ForbiddenIf(isPinned(r.Spec) && !isAllowed, specPath.Child("controlPlane", "zones"),
		"it needs controlPlane.allowZonePinning in the CloudProfile")
}

// nodeLimit lets a Shoot that is above the limit stay as it is, or shrink.
func (r Request) nodeLimit() field.ErrorList {
	limit, wanted := check.Value(r.Profile.Limits).MaxNodesTotal, leastNodes(r.Spec)
	staysWithProfile := check.Same(r.Spec.CloudProfile, r.Old.CloudProfile)
	if limit == nil || wanted <= int64(*limit) || staysWithProfile && wanted <= leastNodes(r.Old) {
		return nil
	}
	why := fmt.Sprintf("the pools' minimums add up to %d nodes, and the CloudProfile allows %d", wanted, *limit)
	return field.ErrorList{field.Forbidden(workersPath, why)}
}

func leastNodes(spec gardenv1beta1.ShootSpec) (sum int64) {
	for _, w := range spec.Provider.Workers {
		sum += int64(w.Minimum)
	}
	return sum
}
