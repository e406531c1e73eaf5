package profilecheck

import (
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
)

// versionID names a version of a machine image or, without an image, of Kubernetes.
type versionID struct{ image, version string }

func (id versionID) String() string {
	if id.image == "" {
		return "Kubernetes " + id.version
	}
	return fmt.Sprintf("version %s of the machine image %q", id.version, id.image)
}

// list returns the field that has, or had, the version.
func (id versionID) list() *field.Path {
	if id.image == "" {
		return versionsPath
	}
	return imagesPath
}

// listing is a version at its place in a spec.
type listing struct {
	gardenv1beta1.ExpirableVersion
	id   versionID
	path *field.Path
}

func listingsOf(kubernetes []gardenv1beta1.ExpirableVersion, images []gardenv1beta1.MachineImage) []listing {
	var all []listing
	for i, v := range kubernetes {
		all = append(all, listing{v, versionID{version: v.Version}, versionsPath.Index(i)})
	}
	for i, image := range images {
		all = append(all, imageListings(image, imagesPath.Index(i))...)
	}
	return all
}

func imageListings(image gardenv1beta1.MachineImage, path *field.Path) []listing {
	var all []listing
	for i, v := range image.Versions {
		all = append(all, listing{v.ExpirableVersion, versionID{image.Name, v.Version}, path.Child("versions").Index(i)})
	}
	return all
}

// offers has all versions that a spec lists.
type offers map[versionID]gardenv1beta1.ExpirableVersion

func offersOf(spec gardenv1beta1.CloudProfileSpec) offers {
	return indexed(listingsOf(spec.Kubernetes.Versions, spec.MachineImages))
}

func indexed(listings []listing) offers {
	all := offers{}
	for _, l := range listings {
		all[l.id] = l.ExpirableVersion
	}
	return all
}

func (o offers) has(id versionID) bool {
	_, found := o[id]
	return found
}

func classOf(v gardenv1beta1.ExpirableVersion, now time.Time) shoot.Class {
	return shootspec.Classified([]gardenv1beta1.ExpirableVersion{v}).ClassOf(v.Version, now)
}

func becomesUnavailable(v, was gardenv1beta1.ExpirableVersion, now time.Time) bool {
	return classOf(v, now) == shoot.Unavailable && classOf(was, now) != shoot.Unavailable
}

// hasDates reports whether a version says for how long it is offered.
func hasDates(v gardenv1beta1.ExpirableVersion) bool {
	return v.ExpirationDate != nil || len(v.Lifecycle) > 0
}

// expiryOf returns when a version expires, and whether it ever does.
func expiryOf(v gardenv1beta1.ExpirableVersion) (when *metav1.Time, expires bool) {
	for _, stage := range v.Lifecycle {
		if stage.Classification == gardenv1beta1.ClassificationExpired {
			return stage.StartTime, true
		}
	}
	return v.ExpirationDate, v.ExpirationDate != nil
}

func kubernetesVersions(versions []gardenv1beta1.ExpirableVersion) field.ErrorList {
	return slices.Concat(
		check.Unique(versions, versionsPath, func(v gardenv1beta1.ExpirableVersion) string { return v.Version }),
		check.Each(versions, versionsPath, func(v gardenv1beta1.ExpirableVersion, at *field.Path) field.ErrorList {
			return slices.Concat(check.Text(v.Version, isRelease, at.Child("version")), schedule(v, at))
		}),
	)
}

func isRelease(text string) []string {
	if v, err := semver.StrictNewVersion(text); err != nil || v.Prerelease()+v.Metadata() != "" {
		return []string{"must be a version such as 1.37.2"}
	}
	return nil
}

// classes are in the order in which a version passes through them.
var classes = []gardenv1beta1.VersionClassification{
	gardenv1beta1.ClassificationUnavailable,
	gardenv1beta1.ClassificationPreview,
	gardenv1beta1.ClassificationSupported,
	gardenv1beta1.ClassificationDeprecated,
	gardenv1beta1.ClassificationExpired,
}

// schedule checks a version's classification and expiration date, or the lifecycle that stands in for them.
func schedule(v gardenv1beta1.ExpirableVersion, path *field.Path) field.ErrorList {
	lifecycle := path.Child("lifecycle")
	errs := slices.Concat(
		// Only a lifecycle can begin with "unavailable".
		check.OptionalOneOf(v.Classification, path.Child("classification"), classes[1:]...),
		check.ForbiddenIf(len(v.Lifecycle) > 0 && (v.Classification != nil || v.ExpirationDate != nil), lifecycle,
			"a version has either a lifecycle, or a classification and an expirationDate"),
	)
	for i, stage := range v.Lifecycle {
		at := lifecycle.Index(i)
		unknown := check.OneOf(stage.Classification, at.Child("classification"), classes...)
		errs = append(errs, unknown...)
		if i > 0 && len(unknown) == 0 {
			errs = append(errs, stageAfter(v.Lifecycle[i-1], stage, at)...)
		}
	}
	return errs
}

func stageAfter(previous, stage gardenv1beta1.LifecycleStage, path *field.Path) field.ErrorList {
	inOrder := slices.Index(classes, previous.Classification) < slices.Index(classes, stage.Classification)
	start := path.Child("startTime")
	return slices.Concat(
		check.InvalidIf(!inOrder, path.Child("classification"), stage.Classification,
			fmt.Sprintf("each stage comes at most once, in the order %v", classes)),
		check.RequiredIf(stage.StartTime == nil, start, "only the first stage can do without one"),
		check.InvalidIf(stage.StartTime.Before(previous.StartTime), start, stage.StartTime,
			"must not be before the start of the previous stage"),
	)
}
