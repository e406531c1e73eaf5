package tenant

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Network is a range of addresses, or one port of one address.
type Network struct {
	addresses netip.Prefix
	// port is 0 for all ports.
	port uint16
}

// ParseNetwork takes a CIDR, an IP address, or an IP address with a port.
func ParseNetwork(text string) (Network, error) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return Network{addresses: prefix.Masked()}, nil
	}
	if address, err := netip.ParseAddr(text); err == nil {
		return Network{addresses: only(address)}, nil
	}
	if target, err := netip.ParseAddrPort(text); err == nil && target.Port() != 0 {
		return Network{addresses: only(target.Addr()), port: target.Port()}, nil
	}
	return Network{}, fmt.Errorf("%q is not a range such as 10.1.0.0/16, an IP address, or one with a port", text)
}

func only(address netip.Addr) netip.Prefix {
	return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
}

// String returns what ParseNetwork takes.
func (n Network) String() string {
	if n.port != 0 {
		return netip.AddrPortFrom(n.addresses.Addr(), n.port).String()
	}
	return n.addresses.String()
}

// Networks says what a tenant's programs may call. The zero value allows everything.
type Networks struct {
	// Limited keeps them to public addresses, and to the Exceptions.
	Limited bool
	// Exceptions are Network values, separated by commas. They are text, so that Networks can be compared.
	Exceptions string
}

// Networks returns what every Project's API servers and pods may call.
func (l Limits) Networks() Networks {
	var exceptions []string
	for _, n := range l.Reachable {
		exceptions = append(exceptions, n.String())
	}
	return Networks{Limited: l.Shared, Exceptions: strings.Join(exceptions, ",")}
}

// Allows takes the address that is about to be dialled. A name would not do, since it can resolve to anything.
func (n Networks) Allows(to netip.AddrPort) bool {
	address := to.Addr().Unmap().WithZone("")
	if !n.Limited || isPublic(address) {
		return true
	}
	for text := range strings.SplitSeq(n.Exceptions, ",") {
		exception, _ := ParseNetwork(text) // One that cannot be read contains nothing.
		if exception.addresses.Contains(address) && (exception.port == 0 || exception.port == to.Port()) {
			return true
		}
	}
	return false
}

// CheckDial is Allows for the "IP:PORT" that a dialer is about to call, which it has resolved from any name.
func (n Networks) CheckDial(address string) error {
	to, err := netip.ParseAddrPort(address)
	if err == nil && !n.Allows(to) {
		return errors.New("a shared garden refuses private addresses; its operator can allow some with --allow-network")
	}
	return err
}

// notPublic are the ranges that package netip counts as global, though they lead to the host or its neighbours.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),        // The host itself.
	netip.MustParsePrefix("100.64.0.0/10"),    // Providers' inner networks, and overlay VPNs.
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's services for the machine.
	netip.MustParsePrefix("192.0.0.0/24"),     // Reserved for protocols.
	netip.MustParsePrefix("198.18.0.0/15"),    // Reserved for benchmarks, and used as a private range.
	netip.MustParsePrefix("240.0.0.0/4"),      // Reserved, and used as a private range.
	netip.MustParsePrefix("::/96"),            // These four carry an IPv4 address, which may be private.
	netip.MustParsePrefix("64:ff9b::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"), // IPv6's earlier private range.
}

func isPublic(address netip.Addr) bool {
	contains := func(p netip.Prefix) bool { return p.Contains(address) }
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(notPublic, contains)
}
