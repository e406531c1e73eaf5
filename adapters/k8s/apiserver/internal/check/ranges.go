package check

import (
	"net/netip"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Range is the CIDR in an optional field of a Shoot or a Seed.
type Range struct {
	Path *field.Path
	CIDR string
}

// Ranges requires each range that is set to be a CIDR that overlaps no earlier one.
func Ranges(ranges []Range) field.ErrorList {
	var errs field.ErrorList
	for i, r := range ranges {
		prefix, err := netip.ParsePrefix(r.CIDR)
		if r.CIDR != "" && (err != nil || prefix != prefix.Masked()) {
			errs = append(errs, field.Invalid(r.Path, r.CIDR, "must be a network such as 10.96.0.0/16"))
		}
		errs = append(errs, r.NoOverlap(ranges[:i], "")...)
	}
	return errs
}

// NoOverlap names the first of the others that the range overlaps. whose goes before that name in the message.
func (r Range) NoOverlap(others []Range, whose string) field.ErrorList {
	prefix, _ := netip.ParsePrefix(r.CIDR) // An invalid range overlaps nothing.
	for _, other := range others {
		taken, _ := netip.ParsePrefix(other.CIDR)
		if taken.Overlaps(prefix) {
			return Invalid(r.Path, r.CIDR, []string{"overlaps " + whose + other.Path.String()})
		}
	}
	return nil
}

// IPFamilies checks the IP families of a Shoot or a Seed.
func IPFamilies(families []core.IPFamily, path *field.Path) field.ErrorList {
	return slices.Concat(
		Each(families, path, func(family core.IPFamily, at *field.Path) field.ErrorList {
			return OneOf(family, at, core.IPFamilyIPv4, core.IPFamilyIPv6)
		}),
		Distinct(families, path),
	)
}
