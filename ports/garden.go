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
// Here and in every port, an absent object is a zero value and not an error.
type Projects interface {
	Facts(ctx context.Context, name string, fresh Freshness) (project.Facts, error)
	// OfNamespace returns the Project whose spec.namespace is the given one.
	OfNamespace(ctx context.Context, namespace string) (project.Project, error)
	Usage(ctx context.Context, name string, fresh Freshness) (project.Usage, error)
	// Sizing is about one ResourceQuota.
	Sizing(context.Context, object.Key) (project.Sizing, error)
	Apply(context.Context, project.Change) error
}

// Bindings is the garden's bindings of both kinds, with their targets.
type Bindings interface {
	Facts(context.Context, object.Ref, Freshness) (binding.Facts, error)
	Quota(context.Context, object.Key, Freshness) (binding.QuotaFacts, error)
	Apply(context.Context, binding.Change) error
}

// Shoots is the garden's Shoots.
type Shoots interface {
	Shoot(context.Context, object.Key) (shoot.Shoot, error)
	OnSeed(context.Context, seed.Name) ([]shoot.Shoot, error)
	// Facts has all but the attempt, the room and the objects, which are the Seed's to give.
	Facts(context.Context, object.Key, Freshness) (shoot.Facts, error)
	Placement(context.Context, object.Key) (shoot.Placement, error)
	// Offers are the versions in the Shoot's CloudProfile. It fails if there is no such profile.
	Offers(context.Context, object.Key) (shoot.Offers, error)
	// Apply takes every change but those to attempts and to objects on the Seed.
	Apply(context.Context, shoot.Change) error
}

// ShootCAs is the garden's copies of Shoots' certificate authorities, from
// which it issues kubeconfigs.
type ShootCAs interface {
	Publish(context.Context, object.Meta, shoot.Access) error
	Withdraw(context.Context, object.Meta) error
}

// Seeds is the garden's Seeds.
type Seeds interface {
	Seed(context.Context, seed.Name) (seed.Seed, error)
	// Heartbeat returns the Seed's last, or zero. It is always live.
	Heartbeat(context.Context, seed.Name) (time.Time, error)
	Apply(context.Context, seed.Change) error
}

// Hosting is the garden's Shoots that are Seeds, with what is registered for them.
type Hosting interface {
	// Facts has all but the access, which is the Seed's to give.
	Facts(context.Context, object.Key, Freshness) (hosting.Facts, error)
	Apply(context.Context, hosting.Change) error
}

// Catalogs says who serves which extension objects on each Seed.
type Catalogs interface {
	Catalog(context.Context, seed.Name) (extension.Catalog, error)
}

// Installations is the garden's ControllerInstallations, with what they refer to.
type Installations interface {
	// Facts has all but the usage and the release, which are the Seed's to give.
	Facts(ctx context.Context, name string, fresh Freshness) (installation.Facts, error)
	// Demand has all but which installations are busy.
	Demand(context.Context, seed.Name, Freshness) (installation.Demand, error)
	// Hold is about a Seed, ControllerRegistration or ControllerDeployment.
	Hold(context.Context, object.Ref, Freshness) (installation.Hold, error)
	// Chart has all but the target's capabilities. A fault of the deployment is an installation.InvalidError.
	Chart(context.Context, extension.Installation) (installation.Chart, error)
	// Apply takes every change but Uninstall.
	Apply(context.Context, installation.Change) error
}

// Charts renders Helm charts.
type Charts interface {
	// Render fails with an installation.InvalidError.
	Render(context.Context, installation.Chart) (installation.Rendering, error)
}
