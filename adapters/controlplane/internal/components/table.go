// Package components is the table of a control plane's programs: what each needs, and its replicas, flags, files and
// probe. The hosts in process and pods run whatever the table lists.
//
// docs/architecture.md says how to add a component.
package components

import (
	"fmt"
	"maps"
	"slices"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/domain/shoot"
)

// table lists each component after those that it needs. Hosts start them in this order, and stop them in reverse.
var table = []Component{
	etcdComponent,
	konnectivityServer,
	kubeAPIServer,
	kubeControllerManager,
	kubeScheduler,
}

// Component describes one program of a control plane.
type Component struct {
	Name shoot.Component
	// Needs are the components that this one calls, if the control plane has them. It starts once they are ready, and
	// stops before they do. In pods, the NetworkPolicies allow these calls and no others between components.
	Needs []shoot.Component
	// Replicas is the number of its pods in a highly available control plane. Any other has one of each component.
	Replicas int32
	// Flags returns its command line.
	Flags func(Plane) Flags
	// RepeatedArgs returns further values for flags that take several, as arguments. It may be nil.
	RepeatedArgs func(Plane) []string
	// Certificates returns those that are issued for it, with their kubeconfigs.
	Certificates func(Plane) []certificates.Leaf
	// Configs returns its configuration files. It is nil for a component without any.
	Configs func(Plane) (certificates.Files, error)
	// OtherPorts are those on which it listens besides its main one, each with its number in a pod.
	OtherPorts map[PortName]int
	Probe      Probe
	Pod        Pod

	// StoresData marks the component that keeps the cluster's data in DataDir. Hosts guard that data against loss.
	StoresData bool
	// ServesAPI marks the component that users call. Its address is in their kubeconfigs and must not change. Once it
	// is ready, the data may be in the format of its Kubernetes version, which hosts therefore record.
	ServesAPI bool
	// Singleton marks a component of which two instances must never work at once. Its replicas elect a leader.
	Singleton bool
	// CostlyStart marks a component that takes seconds of processor time to start. The process host starts only a few
	// of those at once.
	CostlyStart bool
}

// PortName is a key of Plane.Ports: a component's name for its main port, or one of its OtherPorts. Hosts store it.
type PortName = shoot.Component

// PortNames returns all of the component's.
func (c Component) PortNames() []PortName {
	return append([]PortName{c.Name}, slices.Sorted(maps.Keys(c.OtherPorts))...)
}

// Pod is what only the pods host needs to know about a component.
type Pod struct {
	// Name is that of its workload and its NetworkPolicy. It, the two labels and the priority class follow Gardener.
	Name                string
	AppLabel, RoleLabel string
	PriorityClass       string
	// Repository, ImageTag and Command are for a program whose image differs from those of Kubernetes. They default to
	// the component's name, the Kubernetes version, and that name in /usr/local/bin.
	Repository, ImageTag, Command string
	// CPU and Memory are the container's requests.
	CPU, Memory string
	// Capabilities are the Linux capabilities that the container keeps.
	Capabilities []string
	// Port is where the container listens.
	Port int
	// Service and ServicePort are where other components reach it. One that none needs has no Service.
	Service     string
	ServicePort int
	// PortForNodes is one of OtherPorts that its Service offers too, to whoever may reach the API server.
	PortForNodes PortName
	// CallsWebhooks lets it call extensions and the internet.
	CallsWebhooks bool
}

// All returns every component, each after those that it needs.
func All() []Component { return slices.Clone(table) }

// DataStore returns the component that keeps the cluster's data.
func DataStore() Component { return etcdComponent }

// Lookup returns the component of that name, or an error if the control plane has none.
func (p Plane) Lookup(name shoot.Component) (Component, error) {
	for _, c := range p.Components() {
		if c.Name == name {
			return c, nil
		}
	}
	return Component{}, fmt.Errorf("there is no component %q", name)
}

// Components returns those that the control plane has, each after those that it needs. Their Needs name no others.
func (p Plane) Components() []Component {
	lacks := func(name shoot.Component) bool { return !slices.Contains(p.Nodes.Components(), name) }
	own := slices.DeleteFunc(All(), func(c Component) bool { return lacks(c.Name) })
	for i := range own {
		own[i].Needs = slices.DeleteFunc(slices.Clone(own[i].Needs), lacks)
	}
	return own
}

// Dependencies returns the control plane's components that one needs.
func (p Plane) Dependencies(c Component) []Component {
	return slices.DeleteFunc(p.Components(), func(other Component) bool { return !slices.Contains(c.Needs, other.Name) })
}

// Dependents returns the control plane's components that need one.
func (p Plane) Dependents(c Component) []Component {
	return slices.DeleteFunc(p.Components(), func(other Component) bool { return !slices.Contains(other.Needs, c.Name) })
}

// CanStart reports whether every component that this one needs is ready.
func (c Component) CanStart(health map[shoot.Component]shoot.Readiness) bool {
	return !slices.ContainsFunc(c.Needs, func(needed shoot.Component) bool { return !health[needed].Ready })
}
