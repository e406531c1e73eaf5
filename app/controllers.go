package app

import (
	"slices"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

// Controller is the name of a controller in --controllers, logs and metrics.
type Controller string

// The garden's controllers.
const (
	ProjectController            Controller = "project"
	ActivityController           Controller = "project-activity"
	StaleController              Controller = "project-stale"
	SizingController             Controller = "project-resourcequota"
	SecretBindingController      Controller = "secretbinding"
	CredentialsBindingController Controller = "credentialsbinding"
	QuotaController              Controller = "quota"
	PlannerController            Controller = "controllerregistration"
	DeploymentController         Controller = "controllerdeployment"
	MonitorController            Controller = "seed-lifecycle"
	ExtensionsCheckController    Controller = "seed-extensions-check"
	SchedulerController          Controller = "scheduler"
)

// The garden's controllers that keep what Shoots name.
const (
	CloudProfileController           Controller = "cloudprofile"
	NamespacedCloudProfileController Controller = "namespacedcloudprofile"
	ExposureClassController          Controller = "exposureclass"
	ShootReferenceController         Controller = "shoot-reference"
)

// A Seed's controllers.
const (
	SeedController             Controller = "seed"
	ShootController            Controller = "shoot"
	CareController             Controller = "shoot-care"
	HibernationController      Controller = "shoot-hibernation"
	MaintenanceController      Controller = "shoot-maintenance"
	HostingController          Controller = "shooted-seed-registration"
	RequiredController         Controller = "controllerinstallation-required"
	InstallationController     Controller = "controllerinstallation"
	InstallationCareController Controller = "controllerinstallation-care"
	ManagedController          Controller = "managedresource"
	SimulatorController        Controller = "simulator"
)

// ShootQuotaController deletes the Shoots that have outlived their Quota's lifetime. It runs only if it is named:
// neither AllControllers nor GardenControllers lists it.
const ShootQuotaController Controller = "shoot-quota"

// BackupController keeps Shoots backed up. It is one of a Seed's, and runs only if the application provides Backups.
const BackupController Controller = "shoot-backup"

// RolloutController upgrades Shoots in waves. It runs in the garden, but Gardener has nothing like it, so
// GardenControllers does not list it.
const RolloutController Controller = "rollout"

// controllerSpec is one row of the table of controllers.
type controllerSpec struct {
	name Controller
	// program is the one of Gardener's that has this controller.
	program program
	// module is the fx module that provides its service and runs it.
	module moduleName
	// workers is the default of Config.Workers.
	workers int
	// add gives its service watches and workers.
	add adder
	// metrics are the kinds whose objects are counted while it runs. It must have them in its cache anyway.
	metrics []object.Kind
	// plan are the kinds for whose objects `espalier plan` shows its next pass.
	plan []object.Kind
	// controlPlanes is true if it uses the Shoots' control planes, which are otherwise not watched.
	controlPlanes bool
	// optional is true if it runs only where it is named.
	optional bool
}

type program string

const (
	controllerManagerProgram program = "gardener-controller-manager"
	schedulerProgram         program = "gardener-scheduler"
	gardenletProgram         program = "gardenlet"
	noProgram                program = "none"
)

// controllerTable describes every controller. Its order is that of AllControllers, and of the passes in a plan.
var controllerTable = []controllerSpec{
	{
		name:    ProjectController,
		program: controllerManagerProgram,
		module:  projectsModule,
		workers: 5,
		add:     withReconciler[*service.Projects]((*k8s.Controllers).AddProjects),
		metrics: []object.Kind{object.Project},
		plan:    []object.Kind{object.Project},
	},
	{
		name:    ActivityController,
		program: controllerManagerProgram,
		module:  projectsModule,
		workers: 5,
		add:     withService(addActivity),
		plan:    []object.Kind{object.Project},
	},
	{
		name:    StaleController,
		program: controllerManagerProgram,
		module:  projectsModule,
		workers: 5,
		add:     withReconciler[*service.Staleness]((*k8s.Controllers).AddStaleness),
		plan:    []object.Kind{object.Project},
	},
	{
		name:    SizingController,
		program: controllerManagerProgram,
		module:  projectsModule,
		workers: 5,
		add:     withReconciler[*service.Sizing]((*k8s.Controllers).AddSizing),
		plan:    []object.Kind{object.ResourceQuota},
	},
	{
		name:    SecretBindingController,
		program: controllerManagerProgram,
		module:  bindingsModule,
		workers: 5,
		add:     addBindings(object.SecretBinding),
		metrics: []object.Kind{object.SecretBinding, object.Secret},
		plan:    []object.Kind{object.SecretBinding},
	},
	{
		name:    CredentialsBindingController,
		program: controllerManagerProgram,
		module:  bindingsModule,
		workers: 5,
		add:     addBindings(object.CredentialsBinding),
		metrics: []object.Kind{object.CredentialsBinding},
		plan:    []object.Kind{object.CredentialsBinding},
	},
	{
		name:    QuotaController,
		program: controllerManagerProgram,
		module:  bindingsModule,
		workers: 5,
		add:     withReconciler[*service.Quotas]((*k8s.Controllers).AddQuotas),
		metrics: []object.Kind{object.Quota},
		plan:    []object.Kind{object.Quota},
	},
	{ // This row and the next three count no objects, because the process may lack the right to cache their kinds.
		name:    CloudProfileController,
		program: controllerManagerProgram,
		module:  referencesModule,
		workers: 5,
		add:     addReferences(object.CloudProfile),
		plan:    []object.Kind{object.CloudProfile},
	},
	{
		name:    NamespacedCloudProfileController,
		program: controllerManagerProgram,
		module:  referencesModule,
		workers: 5,
		add:     addReferences(object.NamespacedCloudProfile),
		plan:    []object.Kind{object.NamespacedCloudProfile},
	},
	{
		name:    ExposureClassController,
		program: controllerManagerProgram,
		module:  referencesModule,
		workers: 5,
		add:     addReferences(object.ExposureClass),
		plan:    []object.Kind{object.ExposureClass},
	},
	{
		name:    ShootReferenceController,
		program: controllerManagerProgram,
		module:  referencesModule,
		workers: 5,
		add:     addReferences(object.Shoot),
		plan: []object.Kind{
			object.Secret, object.ConfigMap, object.WorkloadIdentity, object.Shoot, object.Seed, object.ControllerDeployment,
		},
	},
	{
		name:     ShootQuotaController,
		program:  controllerManagerProgram,
		module:   shootQuotasModule,
		workers:  5,
		add:      withReconciler[*service.Lifetimes]((*k8s.Controllers).AddLifetimes),
		plan:     []object.Kind{object.Shoot},
		optional: true,
	},
	{
		name:    PlannerController,
		program: controllerManagerProgram,
		module:  extensionsModule,
		workers: 5,
		add:     withService(addPlanner),
		metrics: []object.Kind{object.ControllerInstallation, object.ControllerRegistration},
		plan:    []object.Kind{object.Seed, object.ControllerRegistration},
	},
	{
		name:    DeploymentController,
		program: controllerManagerProgram,
		module:  extensionsModule,
		workers: 5,
		add:     withService((*k8s.Controllers).AddDeployments),
		plan:    []object.Kind{object.ControllerDeployment},
	},
	{ // A plan leaves it out, because it waits for a whole period without a heartbeat before it changes anything.
		name:    MonitorController,
		program: controllerManagerProgram,
		module:  seedsModule,
		workers: 5,
		add:     withService((*k8s.Controllers).AddMonitor),
		metrics: []object.Kind{object.Seed},
	},
	{
		name:    ExtensionsCheckController,
		program: controllerManagerProgram,
		module:  seedsModule,
		workers: 5,
		add:     withReconciler[*service.ExtensionsCheck]((*k8s.Controllers).AddExtensionsCheck),
		plan:    []object.Kind{object.Seed},
	},
	{
		name:    SchedulerController,
		program: schedulerProgram,
		module:  seedsModule,
		workers: 1,
		add:     withReconciler[*service.Scheduler]((*k8s.Controllers).AddScheduler),
		plan:    []object.Kind{object.Shoot},
	},
	{
		name:    RolloutController,
		program: noProgram,
		module:  rolloutsModule,
		workers: 5,
		add:     withReconciler[*service.Rollouts]((*k8s.Controllers).AddRollouts),
		plan:    []object.Kind{object.Rollout},
	},
	{
		name:    SeedController,
		program: gardenletProgram,
		module:  seedsModule,
		workers: 20,
		add:     withService((*k8s.Controllers).AddSeeds),
	},
	{
		name:          ShootController,
		program:       gardenletProgram,
		module:        shootsModule,
		workers:       20,
		add:           withNeeds(addShoots),
		metrics:       []object.Kind{object.Shoot},
		controlPlanes: true,
	},
	{
		name:          CareController,
		program:       gardenletProgram,
		module:        shootsModule,
		workers:       20,
		add:           withService((*k8s.Controllers).AddCare),
		controlPlanes: true,
	},
	{
		name:          BackupController,
		program:       gardenletProgram,
		module:        shootsModule,
		workers:       10,
		add:           withService(addBackups),
		controlPlanes: true,
	},
	{
		name:    HibernationController,
		program: gardenletProgram,
		module:  shootsModule,
		workers: 5,
		add:     withService((*k8s.Controllers).AddHibernation),
	},
	{
		name:    MaintenanceController,
		program: gardenletProgram,
		module:  shootsModule,
		workers: 5,
		add:     withService((*k8s.Controllers).AddMaintenance),
	},
	{
		name:          HostingController,
		program:       gardenletProgram,
		module:        shootsModule,
		workers:       11,
		add:           withReconciler[*service.Hosting]((*k8s.Controllers).AddHosting),
		controlPlanes: true,
	},
	{
		name:    InstallationController,
		program: gardenletProgram,
		module:  extensionsModule,
		workers: 20,
		add:     withService((*k8s.Controllers).AddInstaller),
	},
	{
		name:    InstallationCareController,
		program: gardenletProgram,
		module:  extensionsModule,
		workers: 20,
		add:     withService((*k8s.Controllers).AddInstallationCare),
	},
	{
		name:    RequiredController,
		program: gardenletProgram,
		module:  extensionsModule,
		workers: 1,
		add:     withService((*k8s.Controllers).AddRequired),
	},
	{
		name:          ManagedController,
		program:       gardenletProgram,
		module:        extensionsModule,
		workers:       20,
		add:           withService((*k8s.Controllers).AddManaged),
		controlPlanes: true,
	},
	{
		name:    SimulatorController,
		program: gardenletProgram,
		module:  extensionsModule,
		workers: 5,
		add:     withNeeds(addSimulator),
	},
}

// GardenControllers returns those that do the work of gardener-controller-manager, without ShootQuotaController.
func GardenControllers() []Controller {
	return controllersWhere(func(c controllerSpec) bool { return c.program == controllerManagerProgram && !c.optional })
}

// SeedControllers returns those that do the work of a gardenlet.
func SeedControllers() []Controller {
	return controllersWhere(func(c controllerSpec) bool { return c.program == gardenletProgram })
}

// AllControllers returns every controller but ShootQuotaController.
func AllControllers() []Controller {
	return controllersWhere(func(c controllerSpec) bool { return !c.optional })
}

func controllersWhere(matches func(controllerSpec) bool) []Controller {
	var names []Controller
	for _, c := range controllerTable {
		if matches(c) {
			names = append(names, c.name)
		}
	}
	return slices.Clip(names)
}

// PlannedKinds returns the kinds for whose objects `espalier plan` shows the controller's next pass.
// It returns none for a controller that a plan leaves out.
func (c Controller) PlannedKinds() []object.Kind {
	row := object.First(controllerTable, func(row controllerSpec) bool { return row.name == c })
	return slices.Clone(row.plan)
}
