package machine

import (
	"crypto/sha256"
	"net/netip"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// A port that is taken is polled, because nothing announces that another program has given it up.
const recheckPorts = 10 * time.Second

// BalancedService is a Service of type LoadBalancer that names no other balancer's class.
type BalancedService struct {
	object.Meta
	Ports []ServicePort
	// Sticky is true if a client is to stay with one pod.
	Sticky bool
	// Ingress is what its status says.
	Ingress Ingress
}

// ServicePort is a port of a Service, with the ready pods behind it.
type ServicePort struct {
	Protocol       string
	Port, NodePort uint16
	Backends       []netip.AddrPort
}

// Ingress is where the host reaches a Service.
type Ingress struct {
	Address netip.Addr
	Ports   []IngressPort
}

// IngressPort is the outcome for one ServicePort.
type IngressPort struct {
	Protocol string
	Port     uint16
	// Problem is one CamelCase word, or empty if the host listens.
	Problem object.Reason
}

// Balancer passes the TCP connections to one of the host's loopback addresses on to pods.
type Balancer struct {
	Address netip.AddrPort
	// Fallback is the port to use if the host's user may not listen on that of Address, such as 80. It may be 0.
	Fallback uint16
	Backends []netip.AddrPort
	Sticky   bool
	// Listening is the port on which the host listens, or 0 if it cannot. Only the host sets it.
	Listening uint16
}

// DecideBalancers gives each Service an address of its own on the host's loopback.
func DecideBalancers(f Facts) Decision {
	if f.isSimulated() {
		return simulateBalancers(f)
	}
	var d Decision
	if f.Host.Network == (Network{}) || f.Cluster.Unknown != "" {
		return d
	}
	var wanted []Balancer
	for _, service := range f.Cluster.Balancers {
		wanted = append(wanted, service.balancers(f.Worker.ClusterID())...)
	}
	if !slices.EqualFunc(wanted, f.Host.Balancers, Balancer.asksTheSame) {
		return Decision{Changes: []Change{Balance{Balancers: wanted}}, Again: object.AtOnce}
	}
	if slices.ContainsFunc(f.Host.Balancers, func(b Balancer) bool { return b.Listening == 0 }) {
		d.Changes, d.Again = []Change{Balance{Balancers: wanted}}, recheckPorts
	}
	for _, service := range f.Cluster.Balancers {
		ingress := service.ingress(f.Worker.ClusterID(), f.Host.Balancers)
		if ingress.Address != service.Ingress.Address || !slices.Equal(ingress.Ports, service.Ingress.Ports) {
			d.Changes = append(d.Changes, Publish{Service: service.Meta, Ingress: ingress})
		}
	}
	return d
}

// address follows from UIDs, which no user chooses, and is the same after a restart. It is never in 127.0.0.0/16,
// where the host's own programs listen.
func (s BalancedService) address(id ClusterID) netip.Addr {
	sum := sha256.Sum256([]byte(id.Shoot + s.UID))
	return netip.AddrFrom4([4]byte{127, 1 + sum[0]%254, sum[1], 1 + sum[2]%254})
}

const tcp = "TCP"

func (s BalancedService) balancers(id ClusterID) []Balancer {
	var balancers []Balancer
	for _, port := range s.Ports {
		if port.Protocol == tcp {
			address := netip.AddrPortFrom(s.address(id), port.Port)
			balancers = append(balancers,
				Balancer{Address: address, Fallback: port.NodePort, Backends: port.Backends, Sticky: s.Sticky})
		}
	}
	return balancers
}

func (s BalancedService) ingress(id ClusterID, running []Balancer) Ingress {
	ingress := Ingress{Address: s.address(id)}
	for _, port := range s.Ports {
		address := netip.AddrPortFrom(ingress.Address, port.Port)
		listening := object.First(running, func(b Balancer) bool { return b.Address == address }).Listening
		outcome := IngressPort{Protocol: port.Protocol, Port: port.Port}
		switch {
		case port.Protocol != tcp:
			outcome.Problem = "OnlyTCPIsSupported"
		case listening == 0:
			outcome.Problem = "PortUnavailableOnHost"
		default:
			outcome.Port = listening
		}
		ingress.Ports = append(ingress.Ports, outcome)
	}
	return ingress
}

func (b Balancer) asksTheSame(other Balancer) bool {
	samePort := b.Address == other.Address && b.Fallback == other.Fallback
	return samePort && b.Sticky == other.Sticky && slices.Equal(b.Backends, other.Backends)
}
