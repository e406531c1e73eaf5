package machine

import (
	"crypto/sha256"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	// The record of more machines would not fit into one object of etcd.
	maxSimulatedMachines = 3000
	// This has a /24 for each of that many machines.
	simulatedPodRange = "100.96.0.0/11"
)

// Simulation is what the annotation espalier.dev/simulate asks of a simulated Worker.
type Simulation struct {
	// Held is true while the Worker is to be slow, to fail or to be silent. HeldFor is what is left of a delay.
	Held    bool
	HeldFor time.Duration
	// Unhealthy has it report a failing check.
	Unhealthy bool
}

// hold leaves the machines as they are, and the status to the simulator.
func (p *pass) hold() Decision {
	d := object.Because[Change](object.NotOurs, "The simulator answers the Worker as its annotation says.")
	if left := p.Worker.Simulation.HeldFor; left > 0 {
		p.lookAgain(left)
	}
	if p.Worker.NeedsCluster() && p.Cluster.Unknown != "" { // The nodes that it has need the connection.
		p.lookAgain(recheckCluster)
	}
	d.Again = p.again
	return d
}

// simulate is converge for machines that are only Nodes.
func (p *pass) simulate() {
	p.Host = p.simulatedHost()
	if p.inventory.Hibernated {
		p.scaleToZero()
		return
	}
	if !p.clusterIsPrepared() {
		return
	}
	p.observeMachines()
	if wanted := p.minimum(); wanted > maxSimulatedMachines {
		const format = "The pools ask for %d machines, but at most %d are simulated."
		p.obstacle, p.misconfigured = fmt.Sprintf(format, wanted, maxSimulatedMachines), true
	} else {
		p.autoscale()
		p.resizePools()
	}
	p.drainLeaving()
	p.removeStrays()
	p.keepNodes()
}

// simulatedHost runs each machine on record. Time in which nobody played its kubelet does not count against it.
func (p *pass) simulatedHost() Host {
	host := Host{Room: math.MaxInt, Processes: map[Name]Process{}, Problem: p.Cluster.KubeletProblem}
	for _, m := range p.inventory.Machines {
		node, exists := p.Cluster.Nodes[m.Name]
		process := Process{Since: p.now, Up: m.Joined || node.Ready}
		if exists {
			process.Since = node.Created
		}
		if p.Cluster.Prepared.After(process.Since) {
			process.Since = p.Cluster.Prepared
		}
		if !node.Ready {
			process.Problem = node.Problem
		}
		host.Processes[m.Name] = process
	}
	return host
}

// simulatedRanges refuses nothing, since no packet is ever sent. A range that cannot be used gets a default. The
// bounds for pods are those within which kube-controller-manager is given the range, and checks each Node against it.
func simulatedRanges(r Request) Ranges {
	choose := func(cidr, otherwise string, maxBits int) netip.Prefix {
		prefix, err := netip.ParsePrefix(cidr)
		if err != nil || !prefix.Addr().Is4() || prefix.Bits() < 8 || prefix.Bits() > maxBits {
			return netip.MustParsePrefix(otherwise)
		}
		return prefix.Masked()
	}
	return Ranges{Nodes: choose(r.Nodes, defaultNodeRange, 29), Pods: choose(r.Pods, simulatedPodRange, podBits)}
}

// simulateBalancers gives each Service an address in 198.18.0.0/15, which is reserved for tests and is not routed.
func simulateBalancers(f Facts) Decision {
	var d Decision
	for _, service := range f.Cluster.Balancers {
		sum := sha256.Sum256([]byte(service.UID))
		address := netip.AddrFrom4([4]byte{198, 18 + sum[0]%2, sum[1], 1 + sum[2]%254})
		if service.Ingress.Address != address {
			d.Changes = append(d.Changes, Publish{Service: service.Meta, Ingress: Ingress{Address: address}})
		}
	}
	return d
}
