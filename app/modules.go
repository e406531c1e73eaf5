package app

import (
	"errors"

	"go.uber.org/fx"

	"github.com/espalier-project/espalier/adapters/helm"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

type moduleName string

const (
	projectsModule   moduleName = "projects"
	bindingsModule   moduleName = "bindings"
	referencesModule moduleName = "references"
	seedsModule      moduleName = "seeds"
	shootsModule     moduleName = "shoots"
	extensionsModule moduleName = "extensions"
	rolloutsModule   moduleName = "rollouts"

	shootQuotasModule moduleName = "shoot-quotas"
)

// Projects runs the controllers of Projects.
// It provides service.Projects, Activity, Staleness and Sizing, each as a [Provided].
func Projects() fx.Option {
	return module(projectsModule, fx.Provide(k8s.NewProjects, newProjects, newActivity, newStaleness, newSizing))
}

// Bindings runs the controllers of SecretBindings, CredentialsBindings and Quotas.
// It provides service.Bindings and Quotas, each as a [Provided].
func Bindings() fx.Option {
	return module(bindingsModule, fx.Provide(k8s.NewBindings, newBindings, newQuotas))
}

// References runs the controllers that keep what Shoots name: CloudProfiles, NamespacedCloudProfiles, ExposureClasses,
// Secrets, ConfigMaps and WorkloadIdentities. Each of them warns and does nothing while it lacks a right that it needs.
// It provides service.References as a [Provided].
func References() fx.Option {
	return module(referencesModule, fx.Provide(k8s.NewReferences, newReferences))
}

// Seeds runs the scheduler, and the controllers that give the Seeds' heartbeats, monitor them, and report on a Seed's
// extensions. It provides service.Scheduler, Seeds, Monitor and ExtensionsCheck, each as a [Provided].
func Seeds() fx.Option {
	return module(seedsModule, fx.Provide(k8s.NewSeeds, newScheduler, newSeeds, newMonitor, newExtensionsCheck))
}

// Shoots runs the lifecycle, care, schedules and maintenance of the Shoots on the Seeds that are served, and makes
// Seeds of those that ask for it. Control planes are pods, unless the application decorates ports.ControlPlanes.
// It provides service.Shoots, Updates, Care, Backups, Calendar and Hosting, each as a [Provided].
func Shoots() fx.Option {
	return module(shootsModule, fx.Provide(
		k8s.NewShootCAs, k8s.NewHosting, k8s.NewMaintenance,
		newShoots, newUpdates, newCare, newBackups, newCalendar, newHosting,
	))
}

// Extensions runs the controllers that plan and install extensions, apply their ManagedResources, and simulate them.
// It provides service.Planner, Installations and Managed, each as a [Provided].
func Extensions() fx.Option {
	newCharts := func() ports.Charts { return helm.New(UserAgent()) }
	return module(extensionsModule, fx.Provide(newCharts, newPlanner, newInstallations, newManaged))
}

// Rollouts runs the controller of Rollouts. It warns and does nothing while the garden lacks that kind, or it a right.
// It provides service.Rollouts as a [Provided].
func Rollouts() fx.Option {
	return module(rolloutsModule, fx.Provide(k8s.NewRollouts, newRollouts))
}

// All is Core with every group of controllers but ShootQuotas. Config says which of them run.
func All() fx.Option {
	return fx.Options(Core(), Projects(), Bindings(), References(), Seeds(), Shoots(), Extensions(), Rollouts())
}

// module has the given ports and services, and adds the controllers that controllerTable assigns to it.
func module(name moduleName, provide fx.Option) fx.Option {
	options := []fx.Option{provide}
	for _, c := range controllerTable {
		if c.module == name {
			options = append(options, c.add(c.name))
		}
	}
	return fx.Module(string(name), options...)
}

// adder returns the fx.Invoke that adds a controller to the manager, if the configuration has it run.
// A row of controllerTable makes one from an Add method of k8s.Controllers, usually with withService.
type adder func(Controller) fx.Option

// withNeeds returns the adder of a controller that needs something of type Needs from fx.
func withNeeds[Needs any](add func(*k8s.Controllers, k8s.Settings, Needs) error) adder {
	return func(name Controller) fx.Option {
		return fx.Invoke(func(s *setup, controllers *k8s.Controllers, needs Needs) error {
			if !s.config.Runs(name) {
				return nil
			}
			s.added = append(s.added, name)
			return add(controllers, s.settings(name), needs)
		})
	}
}

// withService returns the adder of a controller that needs one service.
func withService[S any](add func(*k8s.Controllers, k8s.Settings, S) error) adder {
	return withNeeds(func(c *k8s.Controllers, s k8s.Settings, p Provided[S]) error {
		return add(c, s, p.Service)
	})
}

// withReconciler is withService for an Add method that takes an interface, and so does not say which service it needs.
func withReconciler[S k8s.Reconciler](add func(*k8s.Controllers, k8s.Settings, k8s.Reconciler) error) adder {
	return withService(func(c *k8s.Controllers, s k8s.Settings, reconciler S) error { return add(c, s, reconciler) })
}

func addActivity(c *k8s.Controllers, s k8s.Settings, activity *service.Activity) error {
	return c.AddActivity(s, activity, activity.Clock)
}

func addBindings(kind object.Kind) adder {
	return withService(func(c *k8s.Controllers, s k8s.Settings, bindings *service.Bindings) error {
		return c.AddBindings(s, kind, bindings)
	})
}

func addReferences(kind object.Kind) adder {
	return withService(func(c *k8s.Controllers, s k8s.Settings, references *service.References) error {
		return c.AddReferences(s, kind, references)
	})
}

func addPlanner(c *k8s.Controllers, s k8s.Settings, planner *service.Planner) error {
	return errors.Join(c.AddPlanner(s, planner), c.AddHolds(s, planner))
}

type shootServices struct {
	fx.In
	Shoots  Provided[*service.Shoots]
	Updates Provided[*service.Updates]
}

func addShoots(c *k8s.Controllers, s k8s.Settings, services shootServices) error {
	return c.AddShoots(s, services.Shoots.Service, *services.Updates.Service)
}

// addSimulator needs no service, because the simulator lives in the adapter alone.
func addSimulator(c *k8s.Controllers, s k8s.Settings, _ struct{ fx.In }) error {
	return c.AddSimulator(s)
}
