// Package machine holds the rules of provider "local", which runs a Shoot's nodes on Espalier's own host. Simulated
// Workers follow the same rules.
//
//   - decide.go: one pass over a Worker ([Decide]). report.go has the status that follows from it.
//   - pool.go: which machines a pool gets and loses.
//   - drain.go: how a machine leaves. node.go keeps its Node as the pool says.
//   - network.go: the machines' addresses, and what they may reach ([Network.Route]).
//   - certificates.go: which certificates a node gets ([Approve]).
//   - volumes.go: the volumes of the default StorageClass ([DecideVolumes]).
//   - balancers.go: Services of type LoadBalancer ([DecideBalancers]).
//   - simulated.go: a pass over a Worker without a host. autoscale.go grows and shrinks its pools.
//   - failures.go: when passes that keep failing are reported ([Failures]).
package machine

import (
	"cmp"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/domain/tenant"
)

// Name is that of a machine and of its Node.
type Name string

// ClusterID tells one Shoot's machines from all others, also from those of an earlier Shoot of the same name.
type ClusterID struct {
	// Worker is in the Shoot's namespace on the Seed.
	Worker object.Key
	// Shoot is empty for a Worker that is gone, and then stands for any.
	Shoot object.UID
}

// Template is what a machine is made from. A pool gets new machines when it changes.
type Template struct {
	// Hash changes with the machine type, the image and whatever else Gardener rolls nodes for.
	Hash              string
	KubernetesVersion string
	// MaxPods is 0 for the kubelet's default. FeatureGates has the form "A=true,B=false".
	MaxPods      int
	FeatureGates string
}

// Pool is what a Worker asks for.
type Pool struct {
	Name string
	// Minimum is the number of its machines. MaxSurge and MaxUnavailable are numbers of machines too.
	Minimum, MaxSurge, MaxUnavailable int
	Zones                             []string
	Template                          Template
	Node                              NodeSettings
	// Only a simulated pool has these: how many machines it may grow to, and what each of them offers.
	Maximum  int
	Capacity Resources
	// The timeouts are 0 for their defaults.
	CreationTimeout, HealthTimeout, DrainTimeout time.Duration
}

// Phase says how a machine stands.
type Phase string

// The phases of a machine.
const (
	Starting Phase = "Starting"
	Ready    Phase = "Ready"
	NotReady Phase = "NotReady"
	Draining Phase = "Draining"
)

// Machine is one of a Worker's, as its status records it.
type Machine struct {
	Name       Name
	Pool, Zone string
	Template   Template
	// Slot gives it its addresses.
	Slot  int
	Phase Phase
	// Detail says what it waits for, or what is wrong with it.
	Detail string
	// Joined is true once it has been Ready.
	Joined bool
	// Leaving is when its drain began, or zero. A machine that has begun to leave never stays.
	Leaving time.Time
	// Unneeded is since when its pool could have shrunk by this machine, or zero.
	Unneeded time.Time
}

// Inventory is what the provider keeps in a Worker's status.
type Inventory struct {
	// Shoot and Ranges are as they were at the first request to reconcile the Worker, and Hibernated at the last.
	Shoot      object.UID
	Ranges     Ranges
	Hibernated bool
	// Simulated is true if the machines are. It never changes.
	Simulated bool
	// Made counts the machines that the Worker has ever had, so that no name is used twice.
	Made     int
	Machines []Machine
	// Grown has the number of machines for each zone that has more than its share of the pool's minimum.
	Grown map[PoolZone]int
}

// Worker is the extension object that orders machines.
type Worker struct {
	object.Meta
	// Owner is its Shoot, or absent if that is gone.
	Owner object.Meta
	Pools []Pool
	// Request is nil unless Espalier has asked for a reconciliation that the provider has not yet taken up.
	Request   *Request
	Inventory Inventory
	Report    Report
	// SeedPorts is empty unless the Shoot is a Seed. Its extensions' pods must then reach the API servers of the garden
	// and of its guests, which listen on these.
	SeedPorts HostPorts
	// Simulation is nil for a Worker whose machines are real.
	Simulation *Simulation
}

// Request is what a Worker's Shoot wants.
type Request struct {
	Hibernated bool
	// The ranges are CIDRs, or empty.
	Nodes, Pods, Services string
}

// ClusterID returns the identity of the Worker's machines.
func (w Worker) ClusterID() ClusterID {
	return ClusterID{Worker: w.Key, Shoot: cmp.Or(w.Inventory.Shoot, w.Owner.UID)}
}

// NeedsCluster is false if no rule has anything to do in the Shoot's cluster, which may then be asleep or gone.
func (w Worker) NeedsCluster() bool {
	asleep := w.Inventory.Hibernated && w.Report.State == shoot.Succeeded
	if w.Request != nil {
		asleep = w.Request.Hibernated && len(w.Inventory.Machines) == 0
	}
	return w.Exists() && !w.Terminating && !asleep
}

// Host is what the host of the machines knows about those of one cluster.
type Host struct {
	// Unknown says why the host cannot be asked. Nothing else is valid while it is set.
	Unknown string
	// Minors are the versions of Kubernetes that its nodes can run, such as "1.37".
	Minors []string
	// Lacks says what the host needs before it can run machines, and the cure. It is empty if the host has all.
	Lacks string
	// Limit is how many machines may run for all clusters together, and Room how many more may start.
	Limit, Room int
	// Reach is what the cluster's nodes and pods may call outside it.
	Reach tenant.Networks
	// Network is the zero value unless the cluster's network runs.
	Network Network
	// Processes has each machine that was booted since the network started.
	Processes map[Name]Process
	// Disks names the machines that have one, whether or not they run.
	Disks []Name
	// Problem says which of the network's own programs fails, if one does.
	Problem   string
	Balancers []Balancer
}

// Process is a machine that has been booted.
type Process struct {
	// Since is when it was started or, once it is up, when it came up.
	Since time.Time
	// Up is true once all of its programs have started. Exited is true if the machine has ended by itself.
	Up, Exited bool
	// Problem says which of its programs fails, if one does.
	Problem string
}

// Cluster is what the Shoot's own API server says. Nothing but Unknown is valid while that is set.
type Cluster struct {
	// Unknown says why the cluster cannot be read.
	Unknown string
	// Prepared is when the cluster last got the objects that nodes need, or zero.
	Prepared time.Time
	// Access is complete once the cluster has been prepared.
	Access Access
	// Nodes are those that the provider has made.
	Nodes     map[Name]Node
	Requests  []CertificateRequest
	Claims    []Claim
	Volumes   []Volume
	Balancers []BalancedService
	// Demands may be left out unless a pool could grow for one of them, or has grown.
	Demands []Demand
	// KubeletProblem says what keeps failing for the simulated kubelets, if anything does.
	KubeletProblem string
}

// Facts are all that the rules read.
type Facts struct {
	Worker  Worker
	Host    Host
	Cluster Cluster
	// Failure is the error with which the passes over the Worker keep ending, if they do.
	Failure string
}

func (f Facts) isSimulated() bool { return f.Worker.Simulation != nil }

// Decision is the outcome of one of this package's rules.
type Decision = object.Decision[Change]
