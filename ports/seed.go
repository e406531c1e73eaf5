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
	// Site returns false for a Seed that another process serves, or whose cluster cannot be reached.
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
	// Probe returns the cluster's identity and version. It fails unless the API server is healthy.
	Probe(context.Context) (seed.Cluster, error)
	// EnsureNamespace creates or updates a Shoot's namespace. It returns false while an earlier
	// namespace of that name is still being deleted.
	EnsureNamespace(context.Context, shoot.Shoot, extension.Catalog) (ready bool, err error)
	// DeleteNamespace asks for the deletion of a Shoot's namespace, and returns true once it is gone.
	DeleteNamespace(context.Context, shoot.TechnicalID) (gone bool, err error)
}

// Attempts stores the current attempt at each Shoot's operation, in a place where Project members cannot write.
type Attempts interface {
	Attempt(context.Context, object.Meta) (shoot.Attempt, error)
	Save(context.Context, object.Meta, shoot.Attempt) error
	Forget(context.Context, object.Meta) error
}

// ExtensionObjects is the extension objects on a Seed.
type ExtensionObjects interface {
	// Usage says whether the Seed holds any object of a kind and type, or that this is not yet known.
	Usage(context.Context, extension.Resource, Freshness) (extension.Usage, error)
	// Heartbeat returns the time of the last heartbeat of the extension in a namespace, or zero.
	Heartbeat(ctx context.Context, namespace string) (time.Time, error)
}

// ShootObjects is what a Seed holds about each Shoot for extensions to work with.
// Its content is copied from the garden. If the Shoot's spec has changed there since it was read,
// the methods fail with ErrConflict.
type ShootObjects interface {
	// Objects returns the extension objects in the Shoot's namespace, sorted by kind and name.
	Objects(context.Context, shoot.TechnicalID) ([]shoot.ExtensionObject, error)
	// Differs reports whether Trigger would change the spec of the order's object.
	Differs(context.Context, shoot.Shoot, shoot.Order) (bool, error)
	// Trigger creates or updates an extension object, and asks its extension to reconcile it.
	Trigger(context.Context, shoot.Trigger) error
	// Withdraw asks for the deletion of an extension object.
	Withdraw(context.Context, shoot.Withdraw) error

	// RefreshCluster writes the Cluster object, unless only the Shoot's progress or health has changed.
	RefreshCluster(context.Context, shoot.Shoot) error
	// RemoveCluster deletes the Cluster object.
	RemoveCluster(context.Context, shoot.TechnicalID) error
	// ShareSecrets copies the credentials of the Shoot and its orders, and the resources that it
	// refers to. For a Shoot that is being deleted, it skips what is gone on either side.
	ShareSecrets(context.Context, shoot.Shoot, []shoot.Order) error
	// ShareAccess keeps a valid kubeconfig for the Shoot in its namespace. If that is gone
	// or being deleted, it fails with sharing.ErrGone.
	ShareAccess(context.Context, shoot.TechnicalID, shoot.Access) error
}

// Sharing is optional for a ShootObjects. If it has these methods, the service asks sharing.Decide
// itself, and does not call ShareSecrets.
type Sharing interface {
	// SharingFacts returns what sharing.Decide reads. It fails with ErrConflict if the Shoot's spec
	// has changed since it was read.
	SharingFacts(context.Context, shoot.Shoot) (sharing.Facts, error)
	// Share makes one change. It fails with sharing.ErrGone if the original of a copy, or its namespace, is gone.
	Share(context.Context, sharing.Change) error
}

// Releases is the extensions that are installed on a Seed.
type Releases interface {
	// Capabilities returns what a chart may ask about the Seed's cluster.
	Capabilities(context.Context) (installation.Capabilities, error)
	// Release returns what the Seed holds of an installation.
	Release(context.Context, extension.Installation, Freshness) (installation.Release, error)
	// Deploy writes the installation's namespace and ManagedResource, unless they are current.
	Deploy(context.Context, extension.Installation, installation.Rendering) error
	// Uninstall deletes the ManagedResource or, once that is gone, the namespace.
	Uninstall(context.Context, extension.Installation) error
}

// ManagedResources is the ManagedResources on a Seed.
type ManagedResources interface {
	// Facts returns a ManagedResource with its manifests and its Shoot's key. The service adds Reach,
	// which depends on that Shoot's control plane.
	Facts(context.Context, object.Key, Freshness) (managed.Facts, error)
	// In returns those in a Shoot's namespace.
	In(context.Context, shoot.TechnicalID) ([]managed.Resource, error)
	// Apply makes one change to a ManagedResource itself. Its objects go to a Target.
	Apply(context.Context, managed.Change) error
	// Seed returns the Seed's own cluster.
	Seed() Target
}

// Target is a cluster to which manifests are applied.
type Target interface {
	// Put applies a manifest for the ManagedResource that owns it, unless the object matches it already.
	// It fails with managed.ErrUnserved if the cluster does not know the kind.
	Put(ctx context.Context, owner object.Key, m managed.Manifest) (managed.Object, error)
	// Observe returns an object as it is now.
	Observe(context.Context, managed.ID) (managed.Object, error)
	// Delete fails with ErrConflict unless the object is still as observed.
	Delete(context.Context, managed.Object) error
	// Close releases the connection.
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
	// Observe returns the state of a control plane, and how to reach it.
	Observe(context.Context, shoot.ControlPlaneID) (shoot.ControlPlane, error)
	// Remove begins to destroy a control plane and its data. Observe tells when it is gone.
	Remove(context.Context, shoot.ControlPlaneID) error
	// Subscribe registers a function, which is called with a Shoot's key whenever Observe would
	// answer differently, until the context ends. The function must not block.
	Subscribe(ctx context.Context, changed func(object.Key))
}

// ShootClusters is the API servers of Shoots.
type ShootClusters interface {
	// Probe asks the API server whether it is healthy.
	Probe(context.Context, shoot.Access) shoot.Probe
	// Webhooks returns the cluster's admission webhooks.
	Webhooks(context.Context, shoot.Access) ([]shoot.Webhook, error)
	// GrantAccess binds the groups that admin and viewer kubeconfigs carry.
	GrantAccess(context.Context, shoot.Access) error
	// Clean deletes users' webhooks, APIs and workloads. It names one object that still
	// holds a resource at the provider, such as a load balancer, or returns "" if there is none.
	Clean(context.Context, shoot.Access) (left string, err error)
	// Target connects to the cluster, to apply manifests to it.
	Target(shoot.Access) (Target, error)
}
