package shoot

import (
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
)

// Class is a version's classification in a CloudProfile.
type Class string

// The classes of a version.
const (
	Unavailable Class = "unavailable"
	Preview     Class = "preview"
	Supported   Class = "supported"
	Deprecated  Class = "deprecated"
	Expired     Class = "expired"
)

// Offer is a version of Kubernetes or of a machine image in a CloudProfile.
type Offer struct {
	Version string
	// Stages are in order. Without any, the version is supported.
	Stages []Stage
}

// Stage is a version's class from some time on.
type Stage struct {
	Class Class
	From  time.Time
}

// Offers are a CloudProfile's versions of Kubernetes, or of one machine image.
type Offers []Offer

// ClassOf returns a version's class. One that is not on offer has expired.
func (offers Offers) ClassOf(version string, now time.Time) Class {
	i := slices.IndexFunc(offers, func(o Offer) bool { return o.Version == version })
	if i < 0 {
		return Expired
	}
	for _, stage := range slices.Backward(offers[i].Stages) {
		if !now.Before(stage.From) {
			return stage.Class
		}
	}
	if len(offers[i].Stages) > 0 {
		return Unavailable
	}
	return Supported
}

// Newest returns the highest version that fits, from the first of the classes that has one; or "".
func (offers Offers) Newest(fits func(*semver.Version) bool, now time.Time, classes ...Class) string {
	for _, class := range classes {
		var fitting semver.Collection
		for _, offer := range offers {
			v, err := semver.NewVersion(offer.Version)
			if err == nil && fits(v) && offers.ClassOf(offer.Version, now) == class {
				fitting = append(fitting, v)
			}
		}
		if len(fitting) > 0 {
			return slices.MaxFunc(fitting, (*semver.Version).Compare).Original()
		}
	}
	return ""
}

func (offers Offers) has(version string) bool {
	return slices.ContainsFunc(offers, func(o Offer) bool { return o.Version == version })
}
