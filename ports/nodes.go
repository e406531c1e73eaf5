package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// ShootNodes is optional for a ShootClusters. Without it, clusters are not prepared for nodes, and care checks none.
type ShootNodes interface {
	// PrepareForNodes lets kubelets join and the API server call them, and writes the data of kube-system/shoot-info.
	PrepareForNodes(ctx context.Context, access shoot.Access, info map[string]string) error
	// Nodes returns the cluster's nodes, sorted by name.
	Nodes(context.Context, shoot.Access) ([]shoot.Node, error)
	// ProbeKubelet has the API server ask a node's kubelet for its health.
	ProbeKubelet(context.Context, shoot.Access, shoot.Node) error
}

// Workers is the Workers of provider "local" on a Seed, with the clusters of their Shoots.
type Workers interface {
	// Facts returns a Worker, which is always read live, and its cluster. The service adds the host.
	// A Worker that another extension answers is absent.
	Facts(context.Context, object.Key, Freshness) (machine.Facts, error)
	// Apply makes one change that is no machine.HostChange.
	Apply(context.Context, machine.Worker, machine.Change) error
	// BootstrapToken returns a new, short-lived token with which only that machine can join.
	BootstrapToken(context.Context, machine.Worker, machine.Name) (string, error)
}

// Machines is a host that runs machines. Nothing that it runs outlives it, but disks and volumes do.
type Machines interface {
	// Observe returns what the host has of one cluster.
	Observe(context.Context, machine.ClusterID) (machine.Host, error)
	// Apply makes one change. It does not wait for a machine to be up.
	Apply(context.Context, machine.ClusterID, machine.HostChange) error
	// Subscribe registers a function, which is called with a Worker's key whenever Observe would answer differently
	// for its cluster, until the context ends. The function must not block.
	Subscribe(ctx context.Context, changed func(object.Key))
}
