// Package servicerange knows with which ranges of Service addresses kube-apiserver cannot start.
package servicerange

import "net/netip"

// Problem says why no kube-apiserver starts with the range, whatever its other settings. It is empty
// for a usable range, and for one that is not IPv4, in whose place control planes use the default.
func Problem(cidr string) string {
	prefix, err := netip.ParsePrefix(cidr)
	if err == nil && prefix.Addr().Is4() && prefix.Bits() > 29 {
		return "must hold at least 8 addresses, as /29 does"
	}
	return ""
}
