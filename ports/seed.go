package ports

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Sites gives the ports of each Seed that this process serves.
type Sites interface {
	// Site reports false for a Seed that is somebody else's, or out of reach.
	Site(seed.Name) (Site, bool)
}

// Site is the ports of one Seed.
type Site struct {
	Cluster          SeedCluster
	Attempts         Attempts
	ExtensionObjects ExtensionObjects
	ShootObjects     ShootObjects
	Releases         Releases
	Managed          ManagedResources
	ControlPlanes    ControlPlanes
}

// SeedCluster is the Kubernetes cluster behind a Seed.
type SeedCluster interface {
	// Probe fails unless the cluster's API server is healthy.
	Probe(context.Context) (seed.Cluster, error)
	// EnsureNamespace reports false while an earlier namespace of that name is still going.
	EnsureNamespace(context.Context, shoot.Shoot, extension.Catalog) (ready bool, err error)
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
	// Heartbeat returns the last that an extension has given in its namespace, or zero.
	Heartbeat(ctx context.Context, namespace string) (time.Time, error)
}

// ShootObjects is what a Seed holds about each Shoot for extensions to work with.
// Its content is copied from the garden; a Shoot whose spec has moved on gives ErrConflict.
type ShootObjects interface {
	// Objects returns the extension objects in the Shoot's namespace, sorted by kind and name.
	Objects(context.Context, shoot.TechnicalID) ([]shoot.ExtensionObject, error)
	// Differs reports whether Trigger would change the spec of the order's object.
	Differs(context.Context, shoot.Shoot, shoot.Order) (bool, error)
	Trigger(context.Context, shoot.Trigger) error
	Withdraw(context.Context, shoot.Withdraw) error

	// RefreshCluster writes the Cluster object, unless only the Shoot's progress or health has changed.
	RefreshCluster(context.Context, shoot.Shoot) error
	RemoveCluster(context.Context, shoot.TechnicalID) error
	// ShareSecrets copies the credentials of the Shoot and its orders, and the resources that it
	// refers to. For a Shoot that is being deleted, it skips what is gone on either side.
	ShareSecrets(context.Context, shoot.Shoot, []shoot.Order) error
	// ShareAccess keeps a valid kubeconfig for the Shoot in its namespace. If that is gone
	// or going, it fails with sharing.ErrGone.
	ShareAccess(context.Context, shoot.TechnicalID, shoot.Access) error
}

// Sharing is optional for a ShootObjects. If it has these methods, the service asks sharing.Decide
// itself, and does not call ShareSecrets.
type Sharing interface {
	// SharingFacts gives ErrConflict for a Shoot whose spec has moved on.
	SharingFacts(context.Context, shoot.Shoot) (sharing.Facts, error)
	// Share fails with sharing.ErrGone if a copy lacks its original or its namespace.
	Share(context.Context, sharing.Change) error
}

// Releases is the extensions that are installed on a Seed.
type Releases interface {
	Capabilities(context.Context) (installation.Capabilities, error)
	Release(context.Context, extension.Installation, Freshness) (installation.Release, error)
	// Deploy writes the installation's namespace and ManagedResource, unless they are current.
	Deploy(context.Context, extension.Installation, installation.Rendering) error
	// Uninstall deletes the ManagedResource or, once that is gone, the namespace.
	Uninstall(context.Context, extension.Installation) error
}

// ManagedResources is those on a Seed.
type ManagedResources interface {
	// Facts has all but the reach.
	Facts(context.Context, object.Key, Freshness) (managed.Facts, error)
	In(context.Context, shoot.TechnicalID) ([]managed.Resource, error)
	Apply(context.Context, managed.Change) error
	// Seed returns the Seed's own cluster.
	Seed() Target
}

// Target is a cluster to which manifests are applied.
type Target interface {
	// Put applies a manifest for its owner, unless the object is as it says already.
	// It fails with managed.ErrUnserved if the cluster does not know the kind.
	Put(ctx context.Context, owner object.Key, m managed.Manifest) (managed.Object, error)
	Observe(context.Context, managed.ID) (managed.Object, error)
	// Delete fails with ErrConflict unless the object is still as observed.
	Delete(context.Context, managed.Object) error
	// Close lets go of the connection.
	Close()
}

// ControlPlanes hosts control planes. It keeps each one running as last
// ensured, across its own restarts too, until it is removed. No method waits
// for a component to start or stop.
type ControlPlanes interface {
	// Ensure creates or updates a control plane. On return its CAs are known, its address
	// may follow, and no component counts as ready that has yet to take a change. It fails with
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
	// Clean deletes users' webhooks, APIs and workloads. It returns an object that stands for
	// something at a provider and is not gone yet, or "" if there is none.
	Clean(context.Context, shoot.Access) (left string, err error)
	Target(shoot.Access) (Target, error)
}
