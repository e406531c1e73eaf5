// Package links sets up the network namespace that the calling thread is in. Every link joins just two namespaces.
package links

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// OfMachine is the name of a machine's own interface.
const OfMachine = "eth0"

// BecomeRouter raises the loopback interface and switches forwarding on. A new namespace inherits the host's settings,
// so it also resets those with which a router would not work.
func BecomeRouter() error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	failures := []error{netlink.LinkSetUp(loopback)}
	for name, value := range map[string]string{
		"ip_forward":              "1",
		"conf/all/rp_filter":      "0",
		"conf/default/rp_filter":  "0",
		"conf/all/arp_ignore":     "0",
		"conf/default/arp_ignore": "0",
	} {
		failures = append(failures, os.WriteFile("/proc/sys/net/ipv4/"+name, []byte(value), 0))
	}
	return errors.Join(failures...)
}

// Connect raises an interface with an address, and routes a range to the peer at its other end.
func Connect(name string, own, peer netip.Addr, behindPeer netip.Prefix) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return fmt.Errorf("finding %s: %w", name, err)
	}
	index := link.Attrs().Index
	toPeer := &netlink.Route{LinkIndex: index, Dst: network(netip.PrefixFrom(peer, 32)), Scope: netlink.SCOPE_LINK}
	err = errors.Join(
		netlink.AddrAdd(link, &netlink.Addr{IPNet: network(netip.PrefixFrom(own, 32))}),
		netlink.LinkSetUp(link),
		netlink.RouteReplace(toPeer),
		netlink.RouteReplace(&netlink.Route{LinkIndex: index, Dst: network(behindPeer), Gw: peer.AsSlice()}),
	)
	if err != nil {
		return fmt.Errorf("setting up %s: %w", name, err)
	}
	return nil
}

// Pin fixes a peer's hardware address.
func Pin(name string, peer netip.Addr, address net.HardwareAddr) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	return netlink.NeighSet(&netlink.Neigh{
		LinkIndex: link.Attrs().Index, IP: peer.AsSlice(), HardwareAddr: address, State: netlink.NUD_PERMANENT,
	})
}

// Reject answers "unreachable" for each address of a range that has no narrower route.
func Reject(addresses netip.Prefix) error {
	return netlink.RouteAdd(&netlink.Route{Dst: network(addresses), Type: unix.RTN_UNREACHABLE})
}

func network(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), 32)}
}
