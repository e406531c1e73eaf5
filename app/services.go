package app

import (
	"go.uber.org/fx"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// Provided is how the modules provide a service to fx, such as Provided[*service.Staleness]. Decorate it to give one
// service a port or a policy of its own; a decorated port would reach every service that uses it.
//
// The wrapper leaves the service's own type to the application. One that provides a *service.Staleness
// for itself neither collides with the module's, nor changes it.
type Provided[S any] struct {
	// Service is what the controllers run. Do not change it once the decorator has returned.
	Service S
}

func provide[S any](s S) Provided[S] { return Provided[S]{Service: s} }

// common is what most services need from Core.
type common struct {
	fx.In
	Setup   *setup
	Events  ports.Events
	Clock   ports.Clock
	Sites   ports.Sites
	Metrics ports.Metrics
}

// newTroubles gives the service a Wake that does nothing. The first controller that is added replaces it.
func newTroubles(stored ports.Troubles, events ports.Events, clock ports.Clock) Provided[*service.Troubles] {
	return provide(&service.Troubles{Troubles: stored, Events: events, Clock: clock, Wake: func(object.TroubleKey) {}})
}

func newProjects(c common, projects ports.Projects) Provided[*service.Projects] {
	return provide(&service.Projects{Projects: projects, Events: c.Events, Quotas: c.Setup.config.Quotas})
}

func newActivity(c common, projects ports.Projects) Provided[*service.Activity] {
	return provide(&service.Activity{Projects: projects, Events: c.Events, Clock: c.Clock})
}

func newStaleness(c common, projects ports.Projects) Provided[*service.Staleness] {
	return provide(&service.Staleness{
		Projects: projects,
		Events:   c.Events,
		Clock:    c.Clock,
		Policy:   c.Setup.config.Staleness,
	})
}

func newSizing(c common, projects ports.Projects) Provided[*service.Sizing] {
	return provide(&service.Sizing{Projects: projects, Events: c.Events})
}

func newBindings(c common, bindings ports.Bindings) Provided[*service.Bindings] {
	return provide(&service.Bindings{Bindings: bindings, Events: c.Events})
}

func newQuotas(c common, bindings ports.Bindings) Provided[*service.Quotas] {
	return provide(&service.Quotas{Bindings: bindings, Events: c.Events})
}

func newReferences(c common, references ports.References) Provided[*service.References] {
	return provide(&service.References{References: references, Events: c.Events})
}

func newScheduler(c common, shoots ports.Shoots) Provided[*service.Scheduler] {
	return provide(&service.Scheduler{Shoots: shoots, Events: c.Events, Clock: c.Clock})
}

func newRollouts(c common, rollouts ports.Rollouts) Provided[*service.Rollouts] {
	return provide(&service.Rollouts{Rollouts: rollouts, Events: c.Events, Clock: c.Clock})
}

func newSeeds(c common, seeds ports.Seeds) Provided[*service.Seeds] {
	return provide(&service.Seeds{
		Seeds:  seeds,
		Sites:  c.Sites,
		Events: c.Events,
		Clock:  c.Clock,
		Self:   c.Setup.self,
		Period: c.Setup.config.HeartbeatPeriod,
		Room:   c.Setup.config.Room,
	})
}

func newExtensionsCheck(c common, catalogs ports.Catalogs, seeds ports.Seeds) Provided[*service.ExtensionsCheck] {
	return provide(&service.ExtensionsCheck{Catalogs: catalogs, Seeds: seeds, Events: c.Events, Clock: c.Clock})
}

func newMonitor(c common, seeds ports.Seeds, shoots ports.Shoots) Provided[*service.Monitor] {
	return provide(&service.Monitor{
		Seeds:  seeds,
		Shoots: shoots,
		Events: c.Events,
		Clock:  c.Clock,
		Policy: c.Setup.config.MonitorPolicy(),
	})
}

func newShoots(
	c common,
	shoots ports.Shoots,
	cas ports.ShootCAs,
	clusters ports.ShootClusters,
	backups Provided[*service.Backups],
) Provided[*service.Shoots] {
	policy := c.Setup.config.ShootPolicy()
	policy.Self = c.Setup.self
	return provide(&service.Shoots{
		Shoots:   shoots,
		CAs:      cas,
		Sites:    c.Sites,
		Clusters: clusters,
		Events:   c.Events,
		Clock:    c.Clock,
		Policy:   policy,
		Metrics:  c.Metrics,
		Backups:  backups.Service,
	})
}

func newUpdates(c common, installations ports.Installations, shoots ports.Shoots) Provided[*service.Updates] {
	return provide(&service.Updates{
		Installations: installations,
		Shoots:        shoots,
		Sites:         c.Sites,
		Events:        c.Events,
	})
}

func newCare(
	c common,
	shoots ports.Shoots,
	catalogs ports.Catalogs,
	clusters ports.ShootClusters,
) Provided[*service.Care] {
	return provide(&service.Care{
		Shoots:   shoots,
		Catalogs: catalogs,
		Sites:    c.Sites,
		Clusters: clusters,
		Events:   c.Events,
		Clock:    c.Clock,
		Period:   c.Setup.config.CarePeriod,
		Policy:   c.Setup.config.Care,
	})
}

func newCalendar(c common, shoots ports.Shoots, maintenance ports.Maintenance) Provided[*service.Calendar] {
	return provide(&service.Calendar{
		Shoots:      shoots,
		Maintenance: maintenance,
		Sites:       c.Sites,
		Events:      c.Events,
		Clock:       c.Clock,
	})
}

func newHosting(c common, hosting ports.Hosting) Provided[*service.Hosting] {
	return provide(&service.Hosting{Hosting: hosting, Sites: c.Sites, Events: c.Events})
}

func newPlanner(c common, installations ports.Installations) Provided[*service.Planner] {
	return provide(&service.Planner{Installations: installations, Sites: c.Sites, Events: c.Events})
}

func newInstallations(
	c common,
	installations ports.Installations,
	charts ports.Charts,
) Provided[*service.Installations] {
	return provide(&service.Installations{
		Installations: installations,
		Charts:        charts,
		Sites:         c.Sites,
		Events:        c.Events,
		Clock:         c.Clock,
		CarePeriod:    c.Setup.config.InstallationCarePeriod,
	})
}

func newManaged(c common, shoots ports.Shoots, clusters ports.ShootClusters) Provided[*service.Managed] {
	return provide(&service.Managed{
		Shoots:   shoots,
		Sites:    c.Sites,
		Clusters: clusters,
		Events:   c.Events,
		Clock:    c.Clock,
	})
}
