package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Sites gives the ports of each Seed that this process serves.
type Sites interface {
	Served() []seed.Name
	// Site reports false for a Seed that is somebody else's.
	Site(seed.Name) (Site, bool)
}

// Site is the ports of one Seed.
type Site struct {
	Cluster          SeedCluster
	Attempts         Attempts
	ExtensionObjects ExtensionObjects
	ControlPlanes    ControlPlanes
}

// OneSite is the Sites of a process that serves a single Seed.
type OneSite struct {
	Seed  seed.Name
	Ports Site
}

// Served returns the one Seed.
func (o OneSite) Served() []seed.Name { return []seed.Name{o.Seed} }

// Site returns the ports if name is the one Seed.
func (o OneSite) Site(name seed.Name) (Site, bool) {
	if name != o.Seed {
		return Site{}, false
	}
	return o.Ports, true
}

// SeedCluster is the Kubernetes cluster behind a Seed.
type SeedCluster interface {
	// Probe fails unless the cluster's API server is healthy.
	Probe(context.Context) (seed.Cluster, error)
	// EnsureNamespace reports false while an earlier namespace of that name is still going.
	EnsureNamespace(context.Context, shoot.Shoot, seed.Seed) (ready bool, err error)
	DeleteNamespace(context.Context, shoot.TechnicalID) (gone bool, err error)
}

// Attempts keeps each Shoot's current attempt where Project members cannot write.
type Attempts interface {
	Attempt(context.Context, object.Meta) (shoot.Attempt, error)
	Save(context.Context, object.Meta, shoot.Attempt) error
	Forget(context.Context, object.Meta) error
}

// ExtensionObjects is the extension objects on a Seed.
type ExtensionObjects interface {
	Usage(context.Context, extension.Resource, Freshness) (extension.Usage, error)
}

// ControlPlanes hosts control planes. It keeps each one running as last
// ensured, across its own restarts too, until it is removed. No method waits
// for a component to start or stop.
type ControlPlanes interface {
	// Ensure creates or updates a control plane. On return its Access is known,
	// and no component counts as ready that has yet to take a change. It fails with
	// shoot.ErrNoRoom if one more control plane may not run.
	Ensure(context.Context, shoot.ControlPlaneSpec) error
	Observe(context.Context, shoot.ControlPlaneID) (shoot.ControlPlane, error)
	// Remove begins to destroy a control plane and its data. Observe tells when it is gone.
	Remove(context.Context, shoot.ControlPlaneID) error
	// Subscribe has changed called with a Shoot's key whenever Observe would
	// answer differently, until the context ends. changed must not block.
	Subscribe(ctx context.Context, changed func(object.Key))
}

// ShootClusters is the API servers of Shoots.
type ShootClusters interface {
	Probe(context.Context, shoot.Access) shoot.Probe
	Webhooks(context.Context, shoot.Access) ([]shoot.Webhook, error)
	// GrantAccess binds the groups that admin and viewer kubeconfigs carry.
	GrantAccess(context.Context, shoot.Access) error
}
