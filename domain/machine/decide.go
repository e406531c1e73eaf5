package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	// Nothing announces that a missing program has been installed, that an API server has started, or that a budget
	// allows an eviction.
	recheckCluster = time.Second
	recheckHost    = 5 * time.Second
	recheckDrain   = time.Second
	// Preparing a cluster renews the credentials of its DNS server.
	preparationLasts = 24 * time.Hour
)

// pass collects the outcome of Decide.
type pass struct {
	Facts
	now time.Time
	// inventory starts as a copy of the Worker's, and is what its status gets.
	inventory Inventory
	// obstacle is what a person has to put right. misconfigured is true if that is in the Shoot's spec.
	obstacle      string
	misconfigured bool
	// waitingFor is the first thing that is not yet as the Worker asks.
	waitingFor string
	changes    []Change
	again      time.Duration
}

// Decide returns what brings a Worker's machines closer to its pools. The status comes first among the changes, so
// that a machine is on record before it boots or drains.
func Decide(f Facts, now time.Time) Decision {
	w := f.Worker
	if !w.Exists() || w.Terminating && !w.Protected {
		d := object.Because[Change](object.Gone, "The Worker is gone, or another extension answers it.")
		if f.Host.Network != (Network{}) {
			d.Changes = []Change{StopNetwork{}}
		}
		return d
	}
	p := &pass{Facts: f, now: now, inventory: w.Inventory}
	p.inventory.Machines = slices.Clone(w.Inventory.Machines)
	p.inventory.Grown = maps.Clone(w.Inventory.Grown)
	switch {
	case w.Terminating:
		p.release()
	case p.isSimulated() && w.Simulation.Held:
		return p.hold()
	case w.Request != nil || w.Inventory.Shoot != "":
		p.takeUpRequest()
		p.converge()
	default:
		return object.Because[Change](object.NotOurs, "The Worker has not been asked to reconcile.")
	}
	return p.conclude()
}

// release destroys data only along with its Shoot. A Shoot that lives on gets a new Worker, which finds its volumes.
func (p *pass) release() {
	owner := p.Worker.Owner
	if owner.Exists() && owner.UID == p.Worker.ClusterID().Shoot && !owner.Terminating {
		p.waitFor("The machines are being stopped.")
		p.do(StopNetwork{}, Release{})
		return
	}
	p.waitFor("The machines are being destroyed.")
	p.do(DestroyAll{}, Release{})
}

func (p *pass) takeUpRequest() {
	request := p.Worker.Request
	if request == nil {
		return
	}
	p.inventory.Shoot = p.Worker.ClusterID().Shoot
	p.inventory.Hibernated = request.Hibernated
	switch {
	case p.inventory.Ranges.Nodes.IsValid(): // Machines keep their addresses for life.
	case p.isSimulated():
		p.inventory.Ranges, p.inventory.Simulated = simulatedRanges(*request), true
	default:
		// The Infrastructure reports the error, and converge reports that there are no ranges.
		p.inventory.Ranges, _ = ChooseRanges(*request)
	}
}

func (p *pass) converge() {
	if p.isSimulated() {
		p.simulate()
		return
	}
	if p.inventory.Simulated { // Its volumes have no folders, and its ranges were never checked.
		p.obstacle = "The Shoot's nodes are simulated, and cannot become real; start with --simulate local again."
		return
	}
	if p.Host.Unknown != "" {
		p.waitFor("The host cannot be asked: " + p.Host.Unknown)
		return
	}
	if p.inventory.Hibernated {
		p.scaleToZero()
		return
	}
	if p.Worker.Owner.Terminating {
		p.dropUnbootable()
	}
	p.observeUnbooted()
	if !p.canRun() {
		return
	}
	p.observeMachines()
	p.resizePools()
	p.drainLeaving()
	p.removeStrays()
	p.keepNodes()
	p.bootMachines()
}

// dropUnbootable takes the machines that the host cannot boot off the record. A Shoot's deletion waits for pods to
// end, and those on such a machine never would.
func (p *pass) dropUnbootable() {
	if p.Host.Lacks == "" && p.Host.Room > 0 {
		return
	}
	p.inventory.Machines = slices.DeleteFunc(p.inventory.Machines, func(m Machine) bool {
		_, booted := p.Host.Processes[m.Name]
		return !booted
	})
	if p.Host.Lacks != "" { // canRun will end the pass before converge gets to this.
		p.removeStrays()
	}
}

// canRun reports whether the host, the cluster and the network are ready for machines, and gets them there.
func (p *pass) canRun() bool {
	network := Network{
		Ranges: p.inventory.Ranges, Access: p.Cluster.Access, SeedPorts: p.Worker.SeedPorts, Reach: p.Host.Reach,
	}
	tooMany := p.tooManyMachines()
	switch {
	case p.Host.Lacks != "":
		p.obstacle = p.Host.Lacks
		p.lookAgain(recheckHost)
		return false
	case !network.Nodes.IsValid():
		p.obstacle, p.misconfigured = "The ranges in spec.networking do not suit provider local.", true
		return false
	case !p.clusterIsPrepared():
		return false
	}
	if tooMany != "" {
		p.obstacle, p.misconfigured = tooMany, true
	}
	if p.Host.Network != network {
		p.do(StartNetwork{Network: network})
	}
	if p.Worker.Request != nil || p.now.Sub(p.Cluster.Prepared) >= preparationLasts {
		p.do(Prepare{Ranges: network.Ranges})
	}
	p.lookAgain(time.Hour)
	return true
}

// clusterIsPrepared reports whether the cluster answers and has the objects that nodes need, and gets it there.
func (p *pass) clusterIsPrepared() bool {
	switch {
	case p.Cluster.Unknown != "":
		p.waitFor("Waiting for the cluster's API: " + p.Cluster.Unknown)
		p.lookAgain(recheckCluster)
		return false
	case p.Cluster.Prepared.IsZero():
		p.waitFor("The cluster is being prepared for nodes.")
		p.do(Prepare{Ranges: p.inventory.Ranges})
		p.lookAgain(object.AtOnce)
		return false
	}
	return true
}

// minimum returns the sum of the pools' minimums.
func (p *pass) minimum() (machines int) {
	for _, pool := range p.Worker.Pools {
		machines += pool.Minimum
	}
	return machines
}

// tooManyMachines says why the pools can never have their machines, or returns "".
func (p *pass) tooManyMachines() string {
	wanted := p.minimum()
	if ranges := p.inventory.Ranges; wanted > ranges.slots() {
		const format = "The pools ask for %d machines, but the Shoot's ranges hold %d: " +
			"each machine takes an address of %s and a /%d of %s."
		return fmt.Sprintf(format, wanted, ranges.slots(), ranges.Nodes, podBits, ranges.Pods)
	}
	return ""
}

// scaleToZero needs neither a host that can run machines nor, in the end, a cluster that answers.
func (p *pass) scaleToZero() {
	p.inventory.Grown = nil
	for i := range p.inventory.Machines {
		p.startLeaving(&p.inventory.Machines[i], "The Shoot hibernates.")
	}
	p.drainLeaving()
	p.removeStrays()
	// The host starts a network in order to destroy a disk.
	runs := p.Host.Network != (Network{}) || len(p.destroyable()) > 0
	if len(p.inventory.Machines) == 0 && runs {
		p.waitFor("The network is being stopped.")
		p.do(StopNetwork{})
	}
}

func (p *pass) bootMachines() {
	room := p.Host.Room
	for _, m := range p.inventory.Machines {
		if _, booted := p.Host.Processes[m.Name]; booted || m.isLeaving() {
			continue
		}
		if room <= 0 {
			p.lackRoom()
			return
		}
		room--
		p.do(Boot{Machine: m})
	}
}

func (p *pass) lackRoom() {
	const format = "The host has no room for another machine; raise --max-machines from %d, or have Shoots use fewer."
	p.obstacle = cmp.Or(p.obstacle, fmt.Sprintf(format, p.Host.Limit))
	p.lookAgain(recheckHost)
}

// removeStrays takes away the processes, the disks and the Nodes of machines that are no longer on record.
func (p *pass) removeStrays() {
	onRecord := map[Name]bool{}
	for _, m := range p.inventory.Machines {
		onRecord[m.Name] = true
	}
	for _, name := range p.destroyable() {
		if !onRecord[name] {
			p.waitFor(fmt.Sprintf("Machine %s is being destroyed.", name))
			p.do(Destroy{Name: name})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Cluster.Nodes)) {
		if onRecord[name] {
			continue
		}
		p.waitFor(fmt.Sprintf("Node %s is being deleted.", name))
		if !p.Cluster.Nodes[name].Terminating {
			p.do(DeleteNode{Name: name})
		}
	}
}

// destroyable names the machines that are on the host. A host that cannot run machines cannot delete their disks.
func (p *pass) destroyable() []Name {
	if p.Host.Lacks != "" {
		return nil
	}
	names := slices.Concat(slices.Collect(maps.Keys(p.Host.Processes)), p.Host.Disks)
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (p *pass) do(changes ...Change) { p.changes = append(p.changes, changes...) }

func (p *pass) waitFor(what string) { p.waitingFor = cmp.Or(p.waitingFor, what) }

func (p *pass) lookAgain(after time.Duration) {
	p.again = object.Sooner(p.again, max(after, object.AtOnce))
}
