package shoot

import (
	"cmp"
	"time"

	"github.com/Masterminds/semver/v3"
)

// UpdateStrategy says how far an automatic update of a machine image may go. The zero value is MajorUpdates.
type UpdateStrategy string

// The update strategies.
const (
	PatchUpdates UpdateStrategy = "patch"
	MinorUpdates UpdateStrategy = "minor"
	MajorUpdates UpdateStrategy = "major"
)

// sameSeries is true if the strategy lets an automatic update go from one version to the other.
func (u UpdateStrategy) sameSeries(a, b *semver.Version) bool {
	switch u {
	case PatchUpdates:
		return a.Major() == b.Major() && a.Minor() == b.Minor()
	case MinorUpdates:
		return a.Major() == b.Major()
	}
	return true
}

// laterInSeries returns the version that an automatic update goes to, or "". Every strategy takes a patch first.
func (offers Offers) laterInSeries(from *semver.Version, strategy UpdateStrategy, now time.Time) string {
	newest := func(u UpdateStrategy) string {
		later := func(v *semver.Version) bool { return u.sameSeries(from, v) && v.GreaterThan(from) }
		return offers.Newest(later, now, Supported, Deprecated)
	}
	if patch := newest(PatchUpdates); patch != "" || strategy == PatchUpdates {
		return patch
	}
	return newest(strategy)
}

// bestOfSeries returns the version at which a forced update enters a series, or "". If the whole series has expired,
// the update goes there all the same, and the next maintenance goes on from there.
func (offers Offers) bestOfSeries(member *semver.Version, strategy UpdateStrategy, now time.Time) string {
	inSeries := func(v *semver.Version) bool { return strategy.sameSeries(member, v) }
	return offers.Newest(inSeries, now, Supported, Deprecated, Expired)
}

// nextMinor returns the Kubernetes version that follows a minor, or "". Kubernetes can skip none.
func (offers Offers) nextMinor(from *semver.Version, now time.Time) string {
	return offers.bestOfSeries(semver.New(from.Major(), from.Minor()+1, 0, "", ""), PatchUpdates, now)
}

// nextSeries returns the version of an image that follows a series, or "". Images may have gaps in their numbers.
// The strategy "patch" never leaves the major version.
func (offers Offers) nextSeries(from *semver.Version, strategy UpdateStrategy, now time.Time) string {
	var nearest *semver.Version
	var next string
	for _, offer := range offers {
		v, err := parseVersion(offer.Version)
		switch {
		case err != nil, !v.GreaterThan(from), strategy.sameSeries(from, v):
		case strategy == PatchUpdates && v.Major() != from.Major():
		case nearest == nil || v.LessThan(nearest):
			if best := offers.bestOfSeries(v, strategy, now); best != "" {
				nearest, next = v, best
			}
		}
	}
	return next
}

// forcedImageVersion returns the version that an image goes to when it must leave its own, or "".
func (offers Offers) forcedImageVersion(from *semver.Version, strategy UpdateStrategy, now time.Time) string {
	return cmp.Or(offers.laterInSeries(from, strategy, now), offers.nextSeries(from, strategy, now))
}

// isLater is false unless both versions are well formed.
func isLater(version, than string) bool {
	a, errA := parseVersion(version)
	b, errB := parseVersion(than)
	return errA == nil && errB == nil && a.GreaterThan(b)
}

// A pool's kubelets may be this many minor versions older than the control plane.
const maxSkew = 3

func exceedsSkew(kubelet, controlPlane string) bool {
	k, errK := parseVersion(kubelet)
	c, errC := parseVersion(controlPlane)
	return errK == nil && errC == nil && c.Minor() > k.Minor()+maxSkew
}
