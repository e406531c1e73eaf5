package k8s

import (
	"errors"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/installations"
	"github.com/espalier-project/espalier/adapters/k8s/internal/managedresources"
	"github.com/espalier-project/espalier/adapters/k8s/internal/projects"
	"github.com/espalier-project/espalier/adapters/k8s/internal/provider"
	"github.com/espalier-project/espalier/adapters/k8s/internal/references"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootedseeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// AddProjects runs service.Projects.
func (c *Controllers) AddProjects(s Settings, service Reconciler) error {
	return projects.AddProjects(c.prepared(), s.inner(), service.Reconcile)
}

// AddStaleness runs service.Staleness.
func (c *Controllers) AddStaleness(s Settings, service Reconciler) error {
	return projects.AddStaleness(c.prepared(), s.inner(), service.Reconcile)
}

// AddActivity runs service.Activity. Its keys are namespaces.
func (c *Controllers) AddActivity(s Settings, service Reconciler, clock ports.Clock) error {
	return projects.AddActivity(c.prepared(), s.inner(), service.Reconcile, clock)
}

// AddSizing runs service.Sizing, which raises a Project's ResourceQuotas to fit its Shoots.
func (c *Controllers) AddSizing(s Settings, service Reconciler) error {
	return projects.AddSizing(c.prepared(), s.inner(), service.Reconcile)
}

// AddBindings runs service.Bindings for one kind of binding.
func (c *Controllers) AddBindings(s Settings, kind object.Kind, protection *service.Bindings) error {
	return bindings.AddBindings(c.prepared(), s.inner(), kind, protection)
}

// AddQuotas runs service.Quotas.
func (c *Controllers) AddQuotas(s Settings, quotas Reconciler) error {
	return bindings.AddQuotas(c.prepared(), s.inner(), quotas.Reconcile)
}

// AddReferences runs service.References for CloudProfiles, NamespacedCloudProfiles or ExposureClasses. Given the kind
// Shoot, it runs it for the Secrets, ConfigMaps and WorkloadIdentities that are named.
// While the controller lacks a right that it needs, it warns and does nothing.
func (c *Controllers) AddReferences(s Settings, kind object.Kind, protection *service.References) error {
	return references.Add(c.prepared(), s.inner(), kind, protection.Reconcile)
}

// AddSeeds runs service.Seeds, which gives the Seeds' heartbeats.
func (c *Controllers) AddSeeds(s Settings, heartbeats *service.Seeds) error {
	return seeds.AddHeartbeats(c.prepared(), s.inner(), heartbeats, &c.heartbeats)
}

// AddMonitor runs service.Monitor, which notices a Seed without heartbeats.
func (c *Controllers) AddMonitor(s Settings, monitor *service.Monitor) error {
	return seeds.AddMonitor(c.prepared(), s.inner(), monitor)
}

// AddExtensionsCheck runs service.ExtensionsCheck.
func (c *Controllers) AddExtensionsCheck(s Settings, check Reconciler) error {
	return installations.AddExtensionsCheck(c.prepared(), s.inner(), check.Reconcile)
}

// AddScheduler runs service.Scheduler.
func (c *Controllers) AddScheduler(s Settings, scheduler Reconciler) error {
	return shoots.AddScheduler(c.prepared(), s.inner(), scheduler.Reconcile)
}

// AddShoots runs service.Shoots. Shoots that are Seeds, and service.Updates, each get half as many workers again.
func (c *Controllers) AddShoots(s Settings, lifecycle *service.Shoots, updates service.Updates) error {
	return shoots.AddShoots(c.prepared(), s.inner(), lifecycle, updates)
}

// AddCare runs service.Care, which checks the Shoots' health.
func (c *Controllers) AddCare(s Settings, care *service.Care) error {
	return shoots.AddCare(c.prepared(), s.inner(), care)
}

// AddHibernation runs service.Calendar's Hibernate.
func (c *Controllers) AddHibernation(s Settings, calendar *service.Calendar) error {
	return shoots.AddHibernation(c.prepared(), s.inner(), calendar)
}

// AddMaintenance runs service.Calendar's Maintain.
func (c *Controllers) AddMaintenance(s Settings, calendar *service.Calendar) error {
	return shoots.AddMaintenance(c.prepared(), s.inner(), calendar)
}

// AddHosting runs service.Hosting, which registers Shoots as Seeds.
func (c *Controllers) AddHosting(s Settings, hosting Reconciler) error {
	return shootedseeds.Add(c.prepared(), s.inner(), hosting.Reconcile)
}

// AddPlanner runs service.Planner's Reconcile, which creates and deletes the Seeds' ControllerInstallations.
func (c *Controllers) AddPlanner(s Settings, planner *service.Planner) error {
	return installations.AddPlanner(c.prepared(), s.inner(), planner)
}

// AddHolds runs service.Planner's Hold for Seeds and ControllerRegistrations, which keeps their finalizers.
func (c *Controllers) AddHolds(s Settings, planner *service.Planner) error {
	return installations.AddFinalizers(c.prepared(), s.inner(), planner)
}

// AddDeployments runs service.Planner's Hold for ControllerDeployments.
func (c *Controllers) AddDeployments(s Settings, planner *service.Planner) error {
	return installations.AddDeployments(c.prepared(), s.inner(), planner)
}

// AddInstaller runs service.Installations' Install.
func (c *Controllers) AddInstaller(s Settings, installer *service.Installations) error {
	return installations.AddInstaller(c.prepared(), s.inner(), installer)
}

// AddInstallationCare runs service.Installations' Check.
func (c *Controllers) AddInstallationCare(s Settings, checker *service.Installations) error {
	return installations.AddCare(c.prepared(), s.inner(), checker)
}

// AddRequired runs service.Installations' Require.
func (c *Controllers) AddRequired(s Settings, usage *service.Installations) error {
	return installations.AddRequired(c.prepared(), s.inner(), usage)
}

// AddManaged runs service.Managed.
func (c *Controllers) AddManaged(s Settings, resources *service.Managed) error {
	return managedresources.Add(c.prepared(), s.inner(), resources)
}

// AddSimulator answers the extension objects of the types that their Seed is annotated to simulate, and gives
// simulated Workers their nodes.
func (c *Controllers) AddSimulator(s Settings) error {
	group, settings := c.prepared(), s.inner()
	return errors.Join(
		extensions.AddSimulator(group, settings),
		provider.AddSimulated(group, settings.Companion("-workers", settings.Workers)),
	)
}
