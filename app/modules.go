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

// shared is what every group of controllers needs from Core.
type shared struct {
	fx.In
	Setup       *setup
	Controllers *k8s.Controllers
	Events      ports.Events
	Clock       ports.Clock
	Sites       ports.Sites
	Metrics     ports.Metrics
}

// Projects runs the controllers of Projects.
func Projects() fx.Option {
	return fx.Module("projects", fx.Provide(k8s.NewProjects), fx.Invoke(func(s shared, projects ports.Projects) error {
		return errors.Join(
			s.Setup.ifRuns(ProjectController, func(settings k8s.Settings) error {
				return s.Controllers.AddProjects(settings, &service.Projects{Projects: projects, Events: s.Events, Quotas: s.Setup.config.Quotas})
			}),
			s.Setup.ifRuns(StaleController, func(settings k8s.Settings) error {
				return s.Controllers.AddStaleness(settings, &service.Staleness{Projects: projects, Events: s.Events, Clock: s.Clock, Policy: s.Setup.config.Staleness})
			}),
			s.Setup.ifRuns(SizingController, func(settings k8s.Settings) error {
				return s.Controllers.AddSizing(settings, &service.Sizing{Projects: projects, Events: s.Events})
			}),
			s.Setup.ifRuns(ActivityController, func(settings k8s.Settings) error {
				return s.Controllers.AddActivity(settings, &service.Activity{Projects: projects, Events: s.Events, Clock: s.Clock}, s.Clock)
			}),
		)
	}))
}

// Bindings runs the controllers of SecretBindings, CredentialsBindings and Quotas.
func Bindings() fx.Option {
	return fx.Module("bindings", fx.Provide(k8s.NewBindings), fx.Invoke(func(s shared, bindings ports.Bindings) error {
		add := func(kind object.Kind) func(k8s.Settings) error {
			return func(settings k8s.Settings) error {
				return s.Controllers.AddBindings(settings, kind, &service.Bindings{Bindings: bindings, Events: s.Events})
			}
		}
		return errors.Join(
			s.Setup.ifRuns(SecretBindingController, add(object.SecretBinding)),
			s.Setup.ifRuns(CredentialsBindingController, add(object.CredentialsBinding)),
			s.Setup.ifRuns(QuotaController, func(settings k8s.Settings) error {
				return s.Controllers.AddQuotas(settings, &service.Quotas{Bindings: bindings, Events: s.Events})
			}),
		)
	}))
}

// Seeds runs the scheduler, and both sides of the Seeds' heartbeats.
func Seeds() fx.Option {
	return fx.Module("seeds", fx.Provide(k8s.NewSeeds), fx.Invoke(func(s shared, seeds ports.Seeds, shoots ports.Shoots) error {
		return errors.Join(
			s.Setup.ifRuns(SchedulerController, func(settings k8s.Settings) error {
				return s.Controllers.AddScheduler(settings, &service.Scheduler{Shoots: shoots, Events: s.Events, Clock: s.Clock})
			}),
			s.Setup.ifRuns(SeedController, func(settings k8s.Settings) error {
				return s.Controllers.AddSeeds(settings, &service.Seeds{
					Seeds: seeds, Sites: s.Sites, Events: s.Events, Clock: s.Clock, Self: s.Setup.self, Period: s.Setup.config.HeartbeatPeriod, Room: s.Setup.config.Room,
				})
			}),
			s.Setup.ifRuns(MonitorController, func(settings k8s.Settings) error {
				return s.Controllers.AddMonitor(settings, &service.Monitor{Seeds: seeds, Shoots: shoots, Events: s.Events, Clock: s.Clock, Policy: s.Setup.config.MonitorPolicy()})
			}),
		)
	}))
}

// Shoots runs the lifecycle, care, schedules and maintenance of the Shoots on the Seeds that are
// served, and makes Seeds of those that ask for it. Control planes are pods, unless the application decorates ports.ControlPlanes.
func Shoots() fx.Option {
	return fx.Module("shoots", fx.Provide(k8s.NewShootCAs, k8s.NewHosting), fx.Invoke(addShootControllers, addHosting))
}

func addHosting(s shared, hosting ports.Hosting) error {
	return s.Setup.ifRuns(HostingController, func(settings k8s.Settings) error {
		return s.Controllers.AddHosting(settings, &service.Hosting{Hosting: hosting, Sites: s.Sites, Events: s.Events})
	})
}

func addShootControllers(s shared, shoots ports.Shoots, cas ports.ShootCAs, clusters ports.ShootClusters, catalogs ports.Catalogs, installations ports.Installations) error {
	policy := s.Setup.config.ShootPolicy()
	policy.Self = s.Setup.self
	calendar := &service.Calendar{Shoots: shoots, Sites: s.Sites, Events: s.Events, Clock: s.Clock}
	return errors.Join(
		s.Setup.ifRuns(HibernationController, func(settings k8s.Settings) error { return s.Controllers.AddHibernation(settings, calendar) }),
		s.Setup.ifRuns(MaintenanceController, func(settings k8s.Settings) error { return s.Controllers.AddMaintenance(settings, calendar) }),
		s.Setup.ifRuns(ShootController, func(settings k8s.Settings) error {
			return s.Controllers.AddShoots(settings, &service.Shoots{
				Shoots: shoots, CAs: cas, Sites: s.Sites, Clusters: clusters, Events: s.Events, Clock: s.Clock, Policy: policy, Metrics: s.Metrics,
			}, service.Updates{Installations: installations, Shoots: shoots, Sites: s.Sites, Events: s.Events})
		}),
		s.Setup.ifRuns(CareController, func(settings k8s.Settings) error {
			return s.Controllers.AddCare(settings, &service.Care{
				Shoots: shoots, Sites: s.Sites, Clusters: clusters, Events: s.Events, Clock: s.Clock, Catalogs: catalogs,
				Period: s.Setup.config.CarePeriod, Policy: s.Setup.config.Care,
			})
		}),
	)
}

// Extensions runs the controllers that plan and install extensions, apply their
// ManagedResources, and simulate them.
func Extensions() fx.Option {
	return fx.Module("extensions", fx.Provide(func() ports.Charts { return helm.New(UserAgent()) }), fx.Invoke(addExtensionControllers))
}

func addExtensionControllers(s shared, stored ports.Installations, charts ports.Charts, shoots ports.Shoots, clusters ports.ShootClusters) error {
	c := s.Controllers
	planner := &service.Planner{Installations: stored, Sites: s.Sites, Events: s.Events}
	installations := &service.Installations{Installations: stored, Charts: charts, Sites: s.Sites, Events: s.Events, Clock: s.Clock, CarePeriod: s.Setup.config.InstallationCarePeriod}
	return errors.Join(
		s.Setup.ifRuns(PlannerController, func(settings k8s.Settings) error {
			return errors.Join(c.AddPlanner(settings, planner), c.AddHolds(settings, planner))
		}),
		s.Setup.ifRuns(DeploymentController, func(settings k8s.Settings) error { return c.AddDeployments(settings, planner) }),
		s.Setup.ifRuns(InstallationController, func(settings k8s.Settings) error { return c.AddInstaller(settings, installations) }),
		s.Setup.ifRuns(InstallationCareController, func(settings k8s.Settings) error { return c.AddInstallationCare(settings, installations) }),
		s.Setup.ifRuns(RequiredController, func(settings k8s.Settings) error { return c.AddRequired(settings, installations) }),
		s.Setup.ifRuns(ManagedController, func(settings k8s.Settings) error {
			return c.AddManaged(settings, &service.Managed{Shoots: shoots, Sites: s.Sites, Clusters: clusters, Events: s.Events, Clock: s.Clock})
		}),
		s.Setup.ifRuns(SimulatorController, c.AddSimulator),
	)
}

// All is Core with every group of controllers. Config says which of them run.
func All() fx.Option {
	return fx.Options(Core(), Projects(), Bindings(), Seeds(), Shoots(), Extensions())
}
