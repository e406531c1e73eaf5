package machine

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/domain/tenant"
)

const (
	defaultNodeRange = "10.250.0.0/16"
	defaultPodRange  = "10.244.0.0/16"

	// The node range begins with its own address, the router and the gateway.
	firstMachine = 3
	// Each machine has a /24 for its pods.
	podBits = 24
)

// Ranges are a cluster's addresses. They exist only in its own network, so clusters may have the same.
type Ranges struct{ Nodes, Pods, Services netip.Prefix }

// ChooseRanges returns those that a Shoot asks for, with a default for each that it leaves open.
func ChooseRanges(r Request) (Ranges, error) {
	fields := []struct {
		name, cidr string
		maxBits    int
	}{
		{"nodes", cmp.Or(r.Nodes, defaultNodeRange), 29},
		{"pods", cmp.Or(r.Pods, defaultPodRange), podBits},
		{"services", cmp.Or(r.Services, shoot.DefaultServiceRange), 29},
	}
	const cure = "Edit spec.networking.nodes, or create the Shoot again to change its ranges of pods and services"
	var chosen []netip.Prefix
	for _, field := range fields {
		prefix, err := netip.ParsePrefix(field.cidr)
		if err != nil || !isOrdinary(prefix.Masked().Addr()) || prefix.Bits() < 8 || prefix.Bits() > field.maxBits {
			const format = "spec.networking.%s is %q, but provider local needs an ordinary IPv4 range from /8 to /%d. " + cure
			return Ranges{}, shoot.Misconfigured(format, field.name, field.cidr, field.maxBits)
		}
		if i := slices.IndexFunc(chosen, prefix.Overlaps); i >= 0 {
			const format = "the range of %s, %s, overlaps that of %s, %s. " + cure
			return Ranges{}, shoot.Misconfigured(format, field.name, prefix, fields[i].name, chosen[i])
		}
		chosen = append(chosen, prefix.Masked())
	}
	return Ranges{Nodes: chosen[0], Pods: chosen[1], Services: chosen[2]}, nil
}

// isOrdinary is false for loopback, link-local and multicast addresses, and for 0.0.0.0/8, which means the host.
func isOrdinary(address netip.Addr) bool {
	return address.Is4() && address.IsGlobalUnicast() && address.As4()[0] != 0
}

// slots returns how many machines the ranges hold.
func (r Ranges) slots() int {
	if !r.Nodes.IsValid() {
		return 0
	}
	return min(r.nodeAddresses(), r.podRanges())
}

func (r Ranges) nodeAddresses() int { return 1<<(32-r.Nodes.Bits()) - firstMachine - 1 }
func (r Ranges) podRanges() int     { return 1 << (podBits - r.Pods.Bits()) }

func nth(of netip.Prefix, n int) netip.Addr {
	first := of.Addr().As4()
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(first[:])+uint32(n))))
}

// Router returns the address that joins the machines to each other, and serves DNS.
func (r Ranges) Router() netip.Addr { return nth(r.Nodes, 1) }

// Gateway returns the address that leads to the host: to the control plane, and to the way out.
func (r Ranges) Gateway() netip.Addr { return nth(r.Nodes, 2) }

// AddressOf returns a machine's own address. Simulated machines that outnumber a range share its addresses.
func (r Ranges) AddressOf(m Machine) netip.Addr {
	return nth(r.Nodes, firstMachine+m.Slot%r.nodeAddresses())
}

// PodsOf returns the range of a machine's pods.
func (r Ranges) PodsOf(m Machine) netip.Prefix {
	return netip.PrefixFrom(nth(r.Pods, (m.Slot%r.podRanges())<<(32-podBits)), podBits)
}

// Access is what nodes need in order to work with their control plane.
type Access struct {
	// APIServer is a host and a port. The CAs are PEM.
	APIServer           string
	ClusterCA, ClientCA string
	Tunnel              shoot.TunnelAccess
	// DNSToken lets the DNS server read Services and their endpoints.
	DNSToken string
}

// Network joins a cluster's machines to each other, to their control plane and to the outside.
type Network struct {
	Ranges
	Access
	// SeedPorts are as in the Worker.
	SeedPorts HostPorts
	// Reach is as in the Host.
	Reach tenant.Networks
}

// HostPorts is a set of ports on the host's loopback. It is text, so that a Network can be compared.
type HostPorts string

// NewHostPorts leaves out port 0.
func NewHostPorts(ports ...uint16) (set HostPorts) {
	for _, port := range slices.Compact(slices.Sorted(slices.Values(ports))) {
		if port != 0 {
			set += HostPorts(fmt.Sprintf("[%d]", port))
		}
	}
	return set
}

func (set HostPorts) has(port uint16) bool {
	return strings.Contains(string(set), fmt.Sprintf("[%d]", port))
}

// The gateway's ports that lead to the control plane.
const (
	APIPort    = 443
	TunnelPort = 8132
)

// Route returns the host and port that the host dials when a node or a pod calls an address. services are further
// ports of the gateway, for the host's name servers and the operator's registries. But for SeedPorts, nothing else on
// the host's loopback can be reached, and no link-local address, where clouds serve credentials.
func (n Network) Route(to netip.AddrPort, services map[uint16]string) (target string, allowed bool) {
	address := to.Addr()
	switch {
	case address == n.Gateway() && to.Port() == APIPort:
		return n.APIServer, true
	case address == n.Gateway() && to.Port() == TunnelPort:
		return n.Tunnel.Address, true
	case address == n.Gateway() && n.SeedPorts.has(to.Port()):
		return fmt.Sprint("127.0.0.1:", to.Port()), true
	case address == n.Gateway():
		target, allowed = services[to.Port()]
		return target, allowed
	case !isOrdinary(address), n.Nodes.Contains(address), n.Pods.Contains(address), n.Services.Contains(address):
		return "", false
	case !n.Reach.Allows(to):
		return "", false
	}
	return to.String(), true
}
