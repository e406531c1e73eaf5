package machine

import (
	"net/netip"

	"github.com/espalier-project/espalier/domain/object"
)

// Change is a write that a rule asks for.
type Change interface{ change() }

// HostChange is a Change that the machines' host makes. All others go to the Seed's API or to the Shoot's.
type HostChange interface {
	Change
	onHost()
}

// FailsAlone is true for a change on which no later one depends, and which the cluster's users can make fail.
func FailsAlone(c Change) bool {
	_, is := c.(Evict)
	return is
}

type inAPI struct{}

func (inAPI) change() {}

type onTheHost struct{ inAPI }

func (onTheHost) onHost() {}

// The changes of a Worker.
type (
	// SetStatus writes the status. It also takes up the Worker's request, and protects the Worker with a finalizer.
	SetStatus struct {
		inAPI
		Inventory Inventory
		Report    Report
	}
	// Release takes the finalizer off.
	Release struct{ inAPI }
)

// The changes of a Shoot's cluster.
type (
	// Prepare writes the objects that nodes need: roles, the endpoints of the API and of DNS, and the StorageClass.
	Prepare struct {
		inAPI
		Ranges Ranges
	}
	// PutNode creates or updates a machine's Node.
	PutNode struct {
		inAPI
		Name     Name
		PodRange netip.Prefix
		Settings NodeSettings
		// A real kubelet reports the rest itself.
		Address           netip.Addr
		Capacity          Resources
		KubernetesVersion string
	}
	// Cordon keeps new pods off a Node.
	Cordon struct {
		inAPI
		Name Name
	}
	// Evict asks a pod to end. It is no failure if a disruption budget forbids that for now.
	Evict struct {
		inAPI
		Pod           Pod
		IgnoreBudgets bool
	}
	// DeleteNode deletes the Node of a machine that is gone, and its pods.
	DeleteNode struct {
		inAPI
		Name Name
	}
	// ApproveRequest approves a CertificateSigningRequest.
	ApproveRequest struct {
		inAPI
		Request object.Meta
	}
	// PutVolume creates the PersistentVolume for a claim.
	PutVolume struct {
		inAPI
		Name  VolumeName
		Claim Claim
	}
	// RefuseClaim tells a claim's owner why it gets no volume.
	RefuseClaim struct {
		inAPI
		Claim Claim
	}
	// DeleteVolume deletes a PersistentVolume.
	DeleteVolume struct {
		inAPI
		Volume object.Meta
	}
	// Publish writes a Service's status.
	Publish struct {
		inAPI
		Service object.Meta
		Ingress Ingress
	}
)

// The changes of the host.
type (
	// StartNetwork starts a cluster's network, or gives the one that runs new credentials.
	StartNetwork struct {
		onTheHost
		Network Network
	}
	// StopNetwork stops the network and its machines, and keeps their disks and the volumes.
	StopNetwork struct{ onTheHost }
	// Boot starts a machine, on its disk if it has one. The service adds the bootstrap token.
	Boot struct {
		onTheHost
		Machine Machine
		Token   string
	}
	// Destroy ends a machine and deletes its disk.
	Destroy struct {
		onTheHost
		Name Name
	}
	// DestroyAll stops the network, and deletes every disk and volume.
	DestroyAll struct{ onTheHost }
	// CreateFolder makes a volume's folder, unless it is there.
	CreateFolder struct {
		onTheHost
		Name VolumeName
	}
	// DeleteFolder deletes a volume's data.
	DeleteFolder struct {
		onTheHost
		Name VolumeName
	}
	// Balance makes the host listen for these balancers and no others.
	Balance struct {
		onTheHost
		Balancers []Balancer
	}
)
