package seedcheck

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// widestServices is the shortest prefix of an IPv4 range of Services, which Gardener maps into a reserved /8.
const widestServices = 8

var networksPath = specPath.Child("networks")

var reserved = []netip.Prefix{
	netip.MustParsePrefix(constants.DefaultVPNRangeV6),
	netip.MustParsePrefix(constants.ReservedKubeApiServerMappingRange),
	netip.MustParsePrefix(constants.ReservedSeedPodNetworkMappedRange),
	netip.MustParsePrefix(constants.ReservedShootNodeNetworkMappedRange),
	netip.MustParsePrefix(constants.ReservedShootServiceNetworkMappedRange),
	netip.MustParsePrefix(constants.ReservedShootPodNetworkMappedRange),
}

// FamilyOf returns the IP family of a range, or "" if it is malformed.
func FamilyOf(cidr string) core.IPFamily {
	prefix, err := netip.ParsePrefix(cidr)
	switch {
	case err != nil:
		return ""
	case prefix.Addr().Is4():
		return core.IPFamilyIPv4
	default:
		return core.IPFamilyIPv6
	}
}

// OwnRanges returns the ranges of the Seed's own cluster.
func OwnRanges(n core.SeedNetworks) []check.Range {
	return []check.Range{
		{Path: networksPath.Child("pods"), CIDR: n.Pods},
		{Path: networksPath.Child("services"), CIDR: n.Services},
		{Path: networksPath.Child("nodes"), CIDR: check.Value(n.Nodes)},
	}
}

// NetworksChange lets each of the Seed's own ranges get its first value, and no other.
func NetworksChange(n, old core.SeedNetworks) field.ErrorList {
	var errs field.ErrorList
	was := OwnRanges(old)
	for i, own := range OwnRanges(n) {
		errs = append(errs, check.ImmutableOnceSet(own.CIDR, was[i].CIDR, own.Path)...)
	}
	if slices.ContainsFunc(was, func(r check.Range) bool { return r.CIDR != "" }) {
		errs = append(errs, check.Immutable(n.IPFamilies, old.IPFamilies, networksPath.Child("ipFamilies"))...)
	}
	return errs
}

func networks(n core.SeedNetworks) field.ErrorList {
	defaults, at := check.Value(n.ShootDefaults), networksPath.Child("shootDefaults")
	pods := check.Range{Path: at.Child("pods"), CIDR: check.Value(defaults.Pods)}
	services := check.Range{Path: at.Child("services"), CIDR: check.Value(defaults.Services)}
	own, forShoots := OwnRanges(n), []check.Range{pods, services}
	unusable := servicerange.Problem(services.CIDR)
	errs := slices.Concat(
		check.IPFamilies(n.IPFamilies, networksPath.Child("ipFamilies")),
		check.Optional(n.Nodes, networksPath.Child("nodes"), check.Required),
		check.Optional(defaults.Pods, pods.Path, check.Required),
		check.Optional(defaults.Services, services.Path, check.Required),
		check.Ranges(own),
		check.Ranges(forShoots),
		ownServices(n.Services),
		check.InvalidIf(unusable != "", services.Path, services.CIDR, unusable),
	)
	for _, r := range slices.Concat(own, forShoots) {
		errs = slices.Concat(errs, ofFamily(r, n.IPFamilies), Unreserved(r))
	}
	for _, r := range forShoots {
		if FamilyOf(r.CIDR) == core.IPFamilyIPv6 { // A Shoot's IPv4 ranges may overlap its Seed's.
			errs = append(errs, r.NoOverlap(own, "")...)
		}
	}
	return errs
}

func ownServices(cidr string) field.ErrorList {
	prefix, err := netip.ParsePrefix(cidr)
	tooWide := err == nil && prefix.Addr().Is4() && prefix.Bits() < widestServices
	why := fmt.Sprintf("may be at most as wide as a /%d", widestServices)
	return check.InvalidIf(tooWide, networksPath.Child("services"), cidr, why)
}

func ofFamily(r check.Range, families []core.IPFamily) field.ErrorList {
	family := FamilyOf(r.CIDR)
	why := fmt.Sprintf("it is an %s range, but spec.networks.ipFamilies is %v", family, families)
	return check.InvalidIf(family != "" && !slices.Contains(families, family), r.Path, r.CIDR, why)
}

// Unreserved refuses a range that overlaps one of those that Gardener keeps for its tunnel.
func Unreserved(r check.Range) field.ErrorList {
	prefix, _ := netip.ParsePrefix(r.CIDR) // An invalid range overlaps nothing.
	if i := slices.IndexFunc(reserved, prefix.Overlaps); i >= 0 {
		return check.Invalid(r.Path, r.CIDR, []string{fmt.Sprintf("overlaps %s, which is reserved", reserved[i])})
	}
	return nil
}
