// Package gateway is the only way between a cluster's network and the host's. gVisor's network stack ends each
// connection on the cluster's side, and an ordinary socket continues it on the host's. So the host gets no interface,
// route or firewall rule, and nothing passes that the Router does not allow.
package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/fdbased"
	"gvisor.dev/gvisor/pkg/tcpip/network/arp"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"
)

const (
	nic = 1
	mtu = 1500

	dialTimeout        = 30 * time.Second
	backendDialTimeout = 2 * time.Second
	maxPendingDials    = 1024
	udpIdleTimeout     = 30 * time.Second
)

// MAC is the gateway's hardware address.
var MAC = net.HardwareAddr{0x02, 0, 0, 0, 0, 0x02}

// Router returns what the host dials for an address that the cluster calls.
type Router func(to netip.AddrPort) (target string, allowed bool)

// Gateway forwards TCP and UDP.
type Gateway struct {
	stack *stack.Stack
	route Router
}

// New serves the packet socket of a link whose other end has the router's address.
func New(packetSocket int, own, router netip.Addr, route Router) (*Gateway, error) {
	link, err := fdbased.New(&fdbased.Options{
		FDs:            []int{packetSocket},
		MTU:            mtu,
		EthernetHeader: true,
		Address:        tcpip.LinkAddress(MAC),
		// Linux leaves checksums to the hardware, and a veth has none.
		RXChecksumOffload:    true,
		ProcessorsPerChannel: 1,
	})
	if err != nil {
		return nil, err
	}
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol, arp.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	g := &Gateway{stack: s, route: route}
	s.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(s, 0, maxPendingDials, g.forwardTCP).HandlePacket)
	s.SetTransportProtocolHandler(udp.ProtocolNumber, udp.NewForwarder(s, g.forwardUDP).HandlePacket)
	address := tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: toStack(own).WithPrefix()}
	for _, failure := range []tcpip.Error{
		s.CreateNIC(nic, link),
		s.AddProtocolAddress(nic, address, stack.AddressProperties{}),
		// These two let the stack receive and answer for any address.
		s.SetPromiscuousMode(nic, true),
		s.SetSpoofing(nic, true),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPSACKEnabled(true))),
	} {
		if failure != nil {
			return nil, errors.New(failure.String())
		}
	}
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, Gateway: toStack(router), NIC: nic}})
	return g, nil
}

func toStack(address netip.Addr) tcpip.Address { return tcpip.AddrFrom4(address.As4()) }

func (g *Gateway) dialHost(network string, id stack.TransportEndpointID) (net.Conn, error) {
	target, allowed := g.route(netip.AddrPortFrom(netip.AddrFrom4(id.LocalAddress.As4()), id.LocalPort))
	if !allowed {
		return nil, errors.New("it is not allowed")
	}
	return net.DialTimeout(network, target, dialTimeout)
}

func (g *Gateway) forwardTCP(request *tcp.ForwarderRequest) {
	outside, err := g.dialHost("tcp", request.ID())
	if err != nil {
		request.Complete(true) // The caller gets a reset.
		return
	}
	var events waiter.Queue
	endpoint, failure := request.CreateEndpoint(&events)
	request.Complete(failure != nil)
	if failure != nil {
		_ = outside.Close()
		return
	}
	// A machine that is killed closes nothing.
	endpoint.SocketOptions().SetKeepAlive(true)
	_ = endpoint.SetSockOpt(new(tcpip.KeepaliveIdleOption(time.Minute))) // Any positive time is valid.
	join(gonet.NewTCPConn(&events, endpoint), outside.(*net.TCPConn))
}

// forwardUDP runs on the stack's only receiving goroutine. Dialling UDP sends nothing, and so does not block.
func (g *Gateway) forwardUDP(request *udp.ForwarderRequest) (handled bool) {
	outside, err := g.dialHost("udp", request.ID())
	if err != nil {
		return false
	}
	var events waiter.Queue
	endpoint, failure := request.CreateEndpoint(&events)
	if failure != nil {
		_ = outside.Close()
		return false
	}
	inside := gonet.NewUDPConn(&events, endpoint)
	closeBoth := func() { _, _ = inside.Close(), outside.Close() }
	idle := time.AfterFunc(udpIdleTimeout, closeBoth)
	relay := func(to, from net.Conn) {
		defer closeBoth()
		datagram := make([]byte, header.UDPMaximumPacketSize)
		for {
			n, err := from.Read(datagram)
			if err != nil {
				return
			}
			idle.Reset(udpIdleTimeout)
			_, _ = to.Write(datagram[:n]) // UDP may lose it.
		}
	}
	go relay(inside, outside)
	go relay(outside, inside)
	return true
}

// Deliver joins a connection from the host to the first of the backends that accepts, and returns when it has ended.
func (g *Gateway) Deliver(outside *net.TCPConn, backends []netip.AddrPort) {
	for _, backend := range backends {
		ctx, cancel := context.WithTimeout(context.Background(), backendDialTimeout)
		address := tcpip.FullAddress{NIC: nic, Addr: toStack(backend.Addr()), Port: backend.Port()}
		inside, err := gonet.DialContextTCP(ctx, g.stack, address, ipv4.ProtocolNumber)
		cancel()
		if err == nil {
			join(inside, outside)
			return
		}
	}
	_ = outside.Close()
}

type stream interface {
	net.Conn
	CloseWrite() error
}

// join copies both ways. It passes on the end of one direction, and closes both if either breaks.
func join(a, b stream) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	var copying sync.WaitGroup
	for _, ends := range [][2]stream{{a, b}, {b, a}} {
		to, from := ends[0], ends[1]
		copying.Go(func() {
			if _, err := io.Copy(to, from); err != nil || to.CloseWrite() != nil {
				closeBoth()
			}
		})
	}
	copying.Wait()
}
