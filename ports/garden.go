package ports

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Projects is the garden's Projects, with their namespaces and RBAC.
type Projects interface {
	// Facts returns a Project with its namespace, its roles and their bindings, its ResourceQuota and its Shoots.
	Facts(ctx context.Context, name string, fresh Freshness) (project.Facts, error)
	// OfNamespace returns the Project whose spec.namespace is the given one.
	OfNamespace(ctx context.Context, namespace string) (project.Project, error)
	// Usage returns a Project with whatever shows that it is in use, from which its staleness is decided.
	Usage(ctx context.Context, name string, fresh Freshness) (project.Usage, error)
	// Sizing returns the ResourceQuota of the key, with what decides how much room it must leave for Shoots.
	Sizing(context.Context, object.Key) (project.Sizing, error)
	// Apply makes one change.
	Apply(context.Context, project.Change) error
}

// Bindings is the garden's SecretBindings and CredentialsBindings, with the credentials and Quotas that they refer to.
type Bindings interface {
	// Facts returns a binding, the objects that it refers to, their other bindings, and the Shoots that use it.
	Facts(context.Context, object.Ref, Freshness) (binding.Facts, error)
	// Quota returns a Quota and the bindings that list it.
	Quota(context.Context, object.Key, Freshness) (binding.QuotaFacts, error)
	// Apply makes one change.
	Apply(context.Context, binding.Change) error
}

// References is what Shoots name besides their bindings: CloudProfiles, NamespacedCloudProfiles, ExposureClasses,
// Secrets, ConfigMaps and WorkloadIdentities.
type References interface {
	// Facts returns an object, and the objects that name it.
	Facts(context.Context, object.Ref, Freshness) (binding.ReferenceFacts, error)
	// Apply makes one change: a binding.Mark or a binding.MergeProfile.
	Apply(context.Context, binding.Change) error
}

// Shoots is the garden's Shoots.
type Shoots interface {
	// Shoot returns the Shoot alone.
	Shoot(context.Context, object.Key) (shoot.Shoot, error)
	// OnSeed returns the Shoots that the Seed works on.
	OnSeed(context.Context, seed.Name) ([]shoot.Shoot, error)
	// Facts returns the garden's part of a Shoot's facts: Shoot, Project, MissingProfile, MissingSetting, Catalog,
	// GardenIdentity and Hosting. service.ShootGatherer adds the Seed's part.
	Facts(context.Context, object.Key, Freshness) (shoot.Facts, error)
	// Placement returns a Shoot with the Seeds that it could be scheduled to.
	Placement(context.Context, object.Key) (shoot.Placement, error)
	// Offers returns the versions in the Shoot's CloudProfile. It fails if there is no such profile.
	Offers(context.Context, object.Key) (shoot.Offers, error)
	// Apply makes one change in the garden. The changes on a Seed go to Attempts and ShootObjects.
	Apply(context.Context, shoot.Change) error
}

// ShootCAs is the garden's copies of Shoots' certificate authorities, from
// which it issues kubeconfigs.
type ShootCAs interface {
	// Publish stores a Shoot's CAs in the garden.
	Publish(context.Context, object.Meta, shoot.Access) error
	// Withdraw deletes them.
	Withdraw(context.Context, object.Meta) error
}

// Seeds is the garden's Seeds.
type Seeds interface {
	// Seed returns the Seed alone.
	Seed(context.Context, seed.Name) (seed.Seed, error)
	// Heartbeat returns the time of the Seed's last heartbeat, or zero. It is always live.
	Heartbeat(context.Context, seed.Name) (time.Time, error)
	// Apply makes one change.
	Apply(context.Context, seed.Change) error
}

// Hosting is the garden's Shoots that are used as Seeds, with the Seed and the Secret that are registered for each.
type Hosting interface {
	// Facts returns the Shoot of the key, and what the garden has registered for it. The service adds Access,
	// which comes from the Shoot's control plane.
	Facts(context.Context, object.Key, Freshness) (hosting.Facts, error)
	// Apply makes one change.
	Apply(context.Context, hosting.Change) error
}

// Catalogs says which extension serves which extension objects on each Seed.
type Catalogs interface {
	// Catalog returns a Seed, the garden's ControllerRegistrations, and the Seed's ControllerInstallations.
	Catalog(context.Context, seed.Name) (extension.Catalog, error)
}

// Installations is the garden's ControllerInstallations, with what they refer to.
type Installations interface {
	// Facts returns the garden's part of an installation's facts: Installation, Registration, Seed and HasChart.
	// The services add Usage and Release from the Seed.
	Facts(ctx context.Context, name string, fresh Freshness) (installation.Facts, error)
	// Demand returns what the garden says about the extensions that a Seed needs: Catalog, Shoots, Backups,
	// Deselected and Outdated. service.GatherDemand adds Busy from the Seed.
	Demand(context.Context, seed.Name, Freshness) (installation.Demand, error)
	// Hold returns a Seed, ControllerRegistration or ControllerDeployment, and the objects that refer to it.
	Hold(context.Context, object.Ref, Freshness) (installation.Hold, error)
	// Chart returns an installation's Helm chart and values. The service adds Target from Releases.Capabilities.
	// A mistake in the ControllerDeployment gives an installation.InvalidError.
	Chart(context.Context, extension.Installation) (installation.Chart, error)
	// Apply makes one change in the garden. An installation.Uninstall goes to the Seed's Releases.
	Apply(context.Context, installation.Change) error
}

// Charts renders Helm charts.
type Charts interface {
	// Render returns a chart's manifests. A chart that cannot be rendered gives an installation.InvalidError.
	Render(context.Context, installation.Chart) (installation.Rendering, error)
}
