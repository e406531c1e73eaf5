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
	return offers[i].classAt(now)
}

func (o Offer) classAt(now time.Time) Class {
	for _, stage := range slices.Backward(o.Stages) {
		if !now.Before(stage.From) {
			return stage.Class
		}
	}
	if len(o.Stages) > 0 {
		return Unavailable
	}
	return Supported
}

// Newest returns the highest version that fits, from the first of the classes that has one; or "".
func (offers Offers) Newest(fits func(*semver.Version) bool, now time.Time, classes ...Class) string {
	for _, class := range classes {
		var newest *semver.Version
		for _, offer := range offers {
			if offer.classAt(now) != class {
				continue
			}
			v, err := parseVersion(offer.Version)
			if err == nil && fits(v) && (newest == nil || v.GreaterThan(newest)) {
				newest = v
			}
		}
		if newest != nil {
			return newest.Original()
		}
	}
	return ""
}

// parseVersion is semver.NewVersion. A forecast reads thousands of versions, and the strict parser is much faster.
func parseVersion(text string) (*semver.Version, error) {
	if v, err := semver.StrictNewVersion(text); err == nil {
		return v, nil
	}
	return semver.NewVersion(text)
}

func (offers Offers) has(version string) bool {
	return slices.ContainsFunc(offers, func(o Offer) bool { return o.Version == version })
}
