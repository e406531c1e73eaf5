package apiserver

import (
	"net/netip"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// addressRange is the CIDR in an optional field of a Shoot or a Seed.
type addressRange struct {
	path *field.Path
	cidr string
}

// validateRanges requires each range that is set to be a CIDR that overlaps no earlier one.
func validateRanges(ranges []addressRange) field.ErrorList {
	var errs field.ErrorList
	for i, r := range ranges {
		prefix, err := netip.ParsePrefix(r.cidr)
		if r.cidr != "" && (err != nil || prefix != prefix.Masked()) {
			errs = append(errs, field.Invalid(r.path, r.cidr, "must be a network such as 10.96.0.0/16"))
		}
		errs = append(errs, r.validateNoOverlap(ranges[:i], "")...)
	}
	return errs
}

// validateNoOverlap names the first of the others that the range overlaps. whose goes before that name in the message.
func (r addressRange) validateNoOverlap(others []addressRange, whose string) field.ErrorList {
	prefix, _ := netip.ParsePrefix(r.cidr) // An invalid range overlaps nothing.
	for _, other := range others {
		taken, _ := netip.ParsePrefix(other.cidr)
		if taken.Overlaps(prefix) {
			return invalid(r.path, r.cidr, []string{"overlaps " + whose + other.path.String()})
		}
	}
	return nil
}
