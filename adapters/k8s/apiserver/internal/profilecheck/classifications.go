package profilecheck

import (
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Creation checks how a new CloudProfile classifies its versions. Those that have already expired do not count, so
// that an old manifest stays valid as its dates pass.
func Creation(spec gardenv1beta1.CloudProfileSpec, now time.Time) field.ErrorList {
	return classifications{now: now, ignoresExpired: true}.check(spec)
}

// classifications are the rules that compare the versions of Kubernetes, or of one image, with each other.
type classifications struct {
	now            time.Time
	ignoresExpired bool
}

func everyVersion(now time.Time) classifications { return classifications{now: now} }

func (c classifications) check(spec gardenv1beta1.CloudProfileSpec) field.ErrorList {
	kubernetes := listingsOf(spec.Kubernetes.Versions, nil)
	errs := c.checkList(kubernetes, versionsPath)
	if latest, found := newest(c.counted(kubernetes)); found {
		errs = append(errs, neverExpires(latest)...)
	}
	for i, image := range spec.MachineImages {
		at := imagesPath.Index(i)
		errs = append(errs, c.checkList(imageListings(image, at), at.Child("versions"))...)
	}
	return errs
}

func (c classifications) counted(versions []listing) []listing {
	return slices.DeleteFunc(slices.Clone(versions), func(v listing) bool {
		return c.ignoresExpired && classOf(v.ExpirableVersion, c.now) == shoot.Expired
	})
}

func (c classifications) checkList(all []listing, path *field.Path) field.ErrorList {
	counted := c.counted(all)
	errs := check.RequiredIf(len(all) > 0 && len(counted) == 0, path, "offer a version that has not expired")
	for _, v := range counted {
		errs = append(errs, classification(v, counted, c.now)...)
	}
	return errs
}

// classification checks one version among the others of its list. A minor has one supported version, which is the one
// that Shoots are updated to.
func classification(v listing, others []listing, now time.Time) field.ErrorList {
	path := v.path.Child("classification")
	if check.Value(v.Classification) == gardenv1beta1.ClassificationExpired {
		return field.ErrorList{field.Forbidden(path, "a version expires through its expirationDate")}
	}
	if !isSupported(v.ExpirableVersion, now) {
		return nil
	}
	for _, other := range others {
		if isEverSupported(other.ExpirableVersion) && arePatchesOfOneMinor(v.Version, other.Version) {
			why := fmt.Sprintf("only one version of a minor can be supported, and %s is too", other.Version)
			return field.ErrorList{field.Forbidden(path, why)}
		}
	}
	return nil
}

// isSupported is false for a version without a classification, though Shoots can use that like a supported one.
func isSupported(v gardenv1beta1.ExpirableVersion, now time.Time) bool {
	return v.Classification != nil && classOf(v, now) == shoot.Supported
}

func isEverSupported(v gardenv1beta1.ExpirableVersion) bool {
	const supported = gardenv1beta1.ClassificationSupported
	return check.Value(v.Classification) == supported ||
		slices.ContainsFunc(v.Lifecycle, func(s gardenv1beta1.LifecycleStage) bool { return s.Classification == supported })
}

func arePatchesOfOneMinor(first, second string) bool {
	a, errA := semver.NewVersion(first)
	b, errB := semver.NewVersion(second)
	return errA == nil && errB == nil && !a.Equal(b) && a.Major() == b.Major() && a.Minor() == b.Minor()
}

// newest passes over malformed versions.
func newest(versions []listing) (latest listing, found bool) {
	var highest *semver.Version
	for _, v := range versions {
		parsed, err := semver.NewVersion(v.Version)
		if err == nil && (highest == nil || parsed.GreaterThan(highest)) {
			latest, highest = v, parsed
		}
	}
	return latest, highest != nil
}

func neverExpires(latest listing) field.ErrorList {
	_, expires := expiryOf(latest.ExpirableVersion)
	return check.InvalidIf(expires, latest.path, latest.Version,
		"the newest Kubernetes version cannot expire, because its Shoots would have no version to move to")
}
