// Package seed holds the rules for Seeds.
//
//   - heartbeat.go: giving the heartbeat ([Decide]), and what the garden does when it stops ([Monitor]).
//   - identity.go: refusing a kubeconfig that leads to another cluster than before ([Seed.CheckCluster]).
//   - backup.go: when its spec.backup takes effect.
//   - taint.go: which taints keep a Shoot off a Seed ([Untolerated]).
package seed

import (
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

// Name is the name of a Seed.
type Name string

// GardenletReady is the condition of a Seed that somebody serves.
const GardenletReady object.ConditionType = "GardenletReady"

// ExtensionsReady is the condition of a Seed on which every installed extension works. Its rule is
// installation.CheckSeed.
const ExtensionsReady object.ConditionType = "ExtensionsReady"

// Seed is a place that hosts control planes.
type Seed struct {
	object.Meta
	Labels                   map[string]string
	Provider, BackupProvider string
	Region                   string
	Zones                    []string
	Taints                   []Taint
	// Hidden is true if its scheduling setting makes it invisible to the scheduler.
	Hidden            bool
	Networks          Networks
	MinimumVolumeSize string
	// Owner is the Shoot that it was made from, if any, and Inherited are the keys of the labels that it has from there.
	Owner     object.UID
	Inherited []string
	DNS       DNS
	// Extensions has the types that it lists: true if enabled, false if disabled.
	Extensions map[string]bool
	// Simulated are the types of extension object that the simulator answers here, or AllTypes.
	Simulated []string
	// Provided are the types for which Espalier's own provider runs here.
	Provided []string
	// External names the registrations whose extensions are run by hand.
	External []string
	// EmergencyStop keeps every operation on its Shoots from starting.
	EmergencyStop bool
	// ConfirmedCluster is the value of its ConfirmAnnotation.
	ConfirmedCluster string
	// Backup is what its spec.backup asks of Espalier.
	Backup Backup
	Status Status
	// ExtensionsReady is the condition of that name. It is not part of Status, because another controller writes it.
	ExtensionsReady object.Condition
}

// Name returns the Seed's name.
func (s Seed) Name() Name { return Name(s.Key.Name) }

// AllTypes stands for every type of extension object.
const AllTypes = "all"

// Simulates reports whether objects of a type are simulated on the Seed.
func (s Seed) Simulates(objectType string) bool {
	return slices.Contains(s.Simulated, objectType) || slices.Contains(s.Simulated, AllTypes)
}

// Networks are the CIDRs of a Seed's cluster, the defaults for its Shoots, and those that they must not reach.
type Networks struct {
	Nodes, Pods, Services    string
	ShootPods, ShootServices string
	Blocked                  []string
}

// Room is how many Shoots a Seed takes. The zero value is any number.
type Room struct {
	Limited bool
	// Allocatable is what the scheduler may use of the Capacity.
	Capacity, Allocatable int
}

// DNS is where the names of a Seed's Shoots come from.
type DNS struct {
	// Provider is the type that serves the Seed's own records.
	Provider string
	Internal Domain
	Defaults []Domain
}

// Enabled is false for a Seed whose Shoots get no DNSRecords.
func (d DNS) Enabled() bool { return d.Internal.Name != "" || len(d.Defaults) > 0 }

// Domain is a DNS domain, and how records in it are made. The zero value is an absent one.
type Domain struct {
	Name, Provider, Zone string
	Credentials          object.Ref
}

// Status is the part of a Seed's status that its heartbeat owns.
type Status struct {
	Operator           object.Operator
	ObservedGeneration int64
	Cluster            Cluster
	Ready              object.Condition
	Room               Room
}

// Cluster is what a Seed's API server says about itself.
type Cluster struct {
	KubernetesVersion string
	// Identity is that in its ConfigMap kube-system/cluster-identity, or else the UID.
	Identity string
	// UID is that of namespace kube-system, which a cluster has for life. It is empty if it is not known.
	UID object.UID
}

// Unready says why the Seed cannot take work, or returns "" if it can.
func (s Seed) Unready() string {
	switch {
	case s.Status.Ready.Status != object.True:
		return fmt.Sprintf("its condition %s is not True", GardenletReady)
	case s.Status.ObservedGeneration != s.Generation:
		return "its latest change has not been observed"
	}
	return ""
}

// IsSilent reports whether the garden has stopped hearing from the Seed.
func (s Seed) IsSilent() bool { return s.Status.Ready.Status == object.Unknown || s.isRefused() }
