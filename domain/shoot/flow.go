package shoot

import (
	"slices"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/rotation"
)

// Step is one row of a flow. It runs in each pass from when its needs are met until it is done. A new attempt
// starts from the top, so running a step twice must do no harm.
//
// To add a step, give it an ID in step_ids.go, a row in this file, and a handler in the table stepHandlers in
// domain/service/shoot_steps.go. The tests of domain/service say what is still missing.
type Step struct {
	// Name is the step's stable ID.
	Name StepName
	// Title is what users read about the step in descriptions and errors. Nothing depends on its wording.
	Title string
	// Needs are the steps that must be done first. They stand earlier in the same flow.
	Needs []StepName
	// Repeats is true for a step that runs in every pass, done or not.
	Repeats bool

	// Orders are the extension objects that the step reconciles.
	Orders []Order
	// Tasks are taken off the Shoot's annotation once the step is done.
	Tasks []Task
	// Removes selects the extension objects that the step deletes.
	Removes func(ExtensionObject) bool
	// Detached is true if the step does not wait for the deleted objects to be gone.
	Detached bool
	// Migrates is true if the step asks every extension to let go of its objects.
	Migrates bool
	// Rotates is the stage of a rotation that the step is for.
	Rotates rotation.Change
}

func after(steps ...StepName) []StepName { return steps }

// Flow returns the steps of the Shoot's operation, each after those that it needs.
func Flow(f Facts) []Step {
	s := f.Shoot
	wanted := orders(s.Orders(f.Catalog))
	first := []Step{{Name: DescribeCluster, Title: "Describing the cluster to extensions", Repeats: true}}
	switch {
	case s.Terminating && s.Forced:
		return f.withLastBackup(slices.Concat(first, forcedDeletionSteps()), DeleteEverything)
	case s.Terminating:
		deletion := slices.Concat(first, extensionDeletionSteps(f.Catalog), finalDeletionSteps())
		return f.withLastBackup(deletion, WakeControlPlane)
	case s.nextType() == Migrate:
		return slices.Concat(first, migrationSteps())
	case s.Hibernation.Enabled:
		return f.withDataSteps(slices.Concat(
			first,
			preparationSteps(wanted),
			extensionSteps(wanted, DeployInfrastructure, true),
			workerSteps(wanted, true),
			hibernationSteps(wanted),
		))
	default:
		return f.withDataSteps(f.withRotationSteps(slices.Concat(
			first,
			preparationSteps(wanted),
			controlPlaneSteps(wanted, f.nodeSupport()),
			extensionSteps(wanted, GrantAccess, false),
			workerSteps(wanted, false),
			s.Availability.replicaSteps(),
		)))
	}
}

// preparationSteps begin every creation and reconciliation, whether or not the Shoot is hibernated.
func preparationSteps(wanted orders) []Step {
	return []Step{
		{Name: AwaitExtensions, Title: "Waiting for the extensions to be installed", Needs: after(DescribeCluster)},
		{Name: CreateNamespace, Title: "Creating the namespace on the Seed", Needs: after(AwaitExtensions)},
		{Name: ShareSecrets, Title: "Copying credentials and resources to the Seed", Needs: after(CreateNamespace)},
		{Name: PrepareControlPlane, Title: "Preparing the control plane", Needs: after(CreateNamespace)},
		{Name: PublishCAs, Title: "Publishing the certificate authorities", Needs: after(PrepareControlPlane)},
		{
			Name:   DeployInfrastructure,
			Title:  "Reconciling the Infrastructure",
			Needs:  after(ShareSecrets, PrepareControlPlane),
			Orders: wanted.ofKind(extension.Infrastructure),
			Tasks:  []Task{InfrastructureTask},
		},
	}
}

// controlPlaneSteps start the control plane of a Shoot that is not hibernated: on creation, reconciliation and wake-up.
func controlPlaneSteps(wanted orders, nodes NodeSupport) []Step {
	deploy := []Step{
		{
			Name:   DeployDNSRecords,
			Title:  "Reconciling the DNSRecords",
			Needs:  after(ShareSecrets, PrepareControlPlane),
			Orders: wanted.ofKind(extension.DNSRecord),
			Tasks:  DNSTasks(),
		},
		{
			Name:   DeployEarlyExtensions,
			Title:  "Reconciling the Extensions before kube-apiserver",
			Needs:  after(DeployInfrastructure),
			Orders: wanted.atMoment(extension.BeforeAPIServer),
		},
		{
			Name:    DeployControlPlane,
			Title:   "Deploying the control plane",
			Needs:   after(DeployEarlyExtensions),
			Repeats: true, // An upgrade goes one minor version at a time.
		},
	}
	grant := Step{
		Name:  GrantAccess,
		Title: "Granting access to admins, viewers and extensions",
		Needs: after(AwaitAPIServer),
	}
	if !nodes.Enabled {
		return slices.Concat(deploy, awaitSteps(nodes), []Step{grant})
	}
	prepare := Step{Name: PrepareForNodes, Title: "Preparing the cluster for nodes", Needs: after(AwaitAPIServer)}
	grant.Needs = after(PrepareForNodes)
	return slices.Concat(deploy, awaitSteps(nodes), []Step{prepare, grant})
}

// awaitSteps has one step for each component, so that no operation succeeds while one is not ready.
func awaitSteps(nodes NodeSupport) []Step {
	var steps []Step
	for _, component := range nodes.Components() {
		previous := AwaitAPIServer
		switch component {
		case Etcd, Tunnel:
			previous = DeployControlPlane
		case APIServer:
			previous = AwaitEtcd
		}
		title := "Waiting for " + string(component)
		steps = append(steps, Step{Name: component.AwaitStep(), Title: title, Needs: after(previous)})
	}
	return steps
}

// extensionSteps reconcile the extension objects that need only the step begin. An extension may be unable to clean
// up in a hibernated cluster, so such a Shoot does not wait for its unwanted objects to go until it wakes up.
func extensionSteps(wanted orders, begin StepName, hibernated bool) []Step {
	return []Step{
		{
			Name:   DeployProvider,
			Title:  "Reconciling the ControlPlane",
			Needs:  after(begin),
			Orders: wanted.ofKind(extension.ControlPlane),
		},
		{
			Name:   DeployRuntimes,
			Title:  "Reconciling the ContainerRuntimes",
			Needs:  after(begin),
			Orders: wanted.ofKind(extension.ContainerRuntime),
		},
		{
			Name:   DeployExtensions,
			Title:  "Reconciling the Extensions",
			Needs:  after(begin),
			Orders: wanted.atMoment(extension.AfterAPIServer),
		},
		{
			Name:     PruneExtensions,
			Title:    "Deleting unwanted Extensions",
			Needs:    after(begin),
			Removes:  unwanted(wanted, extension.Extension),
			Detached: hibernated,
		},
	}
}

// workerSteps reconcile the network and the machines, and what comes after them.
func workerSteps(wanted orders, hibernated bool) []Step {
	return []Step{
		{
			Name:   DeployNetwork,
			Title:  "Reconciling the Network",
			Needs:  after(DeployProvider, DeployExtensions),
			Orders: wanted.ofKind(extension.Network),
		},
		{
			Name:   DeploySystems,
			Title:  "Reconciling the OperatingSystemConfigs",
			Needs:  after(DeployProvider, DeployExtensions),
			Orders: wanted.ofKind(extension.OperatingSystemConfig),
		},
		{
			Name:   DeployWorker,
			Title:  "Reconciling the Worker",
			Needs:  after(DeploySystems),
			Orders: wanted.ofKind(extension.Worker),
		},
		{
			Name:   DeployLateExtensions,
			Title:  "Reconciling the Extensions after the Worker",
			Needs:  after(DeployWorker),
			Orders: wanted.atMoment(extension.AfterWorker),
		},
		{
			Name:     PrunePools,
			Title:    "Deleting unwanted OperatingSystemConfigs and ContainerRuntimes",
			Needs:    after(DeployWorker),
			Removes:  unwanted(wanted, extension.OperatingSystemConfig, extension.ContainerRuntime),
			Detached: hibernated,
		},
	}
}

// hibernationSteps stop the control plane after the extensions have scaled their parts down.
func hibernationSteps(wanted orders) []Step {
	return []Step{
		{
			Name:  StopControlPlane,
			Title: "Stopping the control plane",
			Needs: after(DeployRuntimes, DeployNetwork, DeployLateExtensions),
		},
		{
			Name:   DeployEarlyExtensions,
			Title:  "Reconciling the Extensions before kube-apiserver",
			Needs:  after(StopControlPlane),
			Orders: wanted.atMoment(extension.BeforeAPIServer),
		},
		{
			Name:    DeleteDNSRecords,
			Title:   "Deleting the DNSRecords",
			Needs:   after(StopControlPlane),
			Removes: every(extension.DNSRecord),
		},
	}
}

// extensionDeletionSteps begin a deletion. They remove what may need the Shoot's API server in order to go.
func extensionDeletionSteps(c extension.Catalog) []Step {
	return []Step{
		{Name: ShareSecrets, Title: "Copying credentials and resources to the Seed", Needs: after(DescribeCluster)},
		{Name: WakeControlPlane, Title: "Waking the control plane for the extensions", Needs: after(DescribeCluster)},
		{Name: CleanCluster, Title: "Cleaning the cluster", Needs: after(ShareSecrets, WakeControlPlane)},
		{
			Name:    DeleteNetwork,
			Title:   "Deleting the Network",
			Needs:   after(CleanCluster),
			Removes: every(extension.Network),
		},
		{
			Name:    DeleteRuntimes,
			Title:   "Deleting the ContainerRuntimes",
			Needs:   after(CleanCluster),
			Removes: every(extension.ContainerRuntime),
		},
		{
			Name:    DeleteWorker,
			Title:   "Deleting the Worker",
			Needs:   after(CleanCluster),
			Removes: every(extension.Worker),
		},
		{
			Name:    DeleteSystems,
			Title:   "Deleting the OperatingSystemConfigs",
			Needs:   after(DeleteWorker),
			Removes: every(extension.OperatingSystemConfig),
		},
		{
			Name:    DeleteExtensions,
			Title:   "Deleting the Extensions",
			Needs:   after(DeleteSystems),
			Removes: extensionsDeletedBeforeAPIServer(c),
		},
		{
			Name:    DeleteProvider,
			Title:   "Deleting the ControlPlane",
			Needs:   after(DeleteNetwork, DeleteRuntimes, DeleteExtensions),
			Removes: every(extension.ControlPlane),
		},
	}
}

// finalDeletionSteps end a deletion. None of them needs the Shoot's API server.
func finalDeletionSteps() []Step {
	return []Step{
		{
			Name:    DeleteInfrastructure,
			Title:   "Deleting the Infrastructure",
			Needs:   after(DeleteProvider),
			Removes: every(extension.Infrastructure),
		},
		{Name: WithdrawCAs, Title: "Withdrawing the certificate authorities", Needs: after(DeleteProvider)},
		{Name: RemoveControlPlane, Title: "Removing the control plane", Needs: after(DeleteProvider)},
		{
			Name:    DeleteLateExtensions,
			Title:   "Deleting the Extensions after kube-apiserver",
			Needs:   after(RemoveControlPlane),
			Removes: every(extension.Extension),
		},
		{
			Name:    DeleteExternalRecord,
			Title:   "Deleting the external DNSRecord",
			Needs:   after(RemoveControlPlane),
			Removes: isExternalRecord,
		},
		{
			Name:    DeleteDNSRecords,
			Title:   "Deleting the DNSRecords",
			Needs:   after(DeleteInfrastructure, DeleteLateExtensions, DeleteExternalRecord),
			Removes: every(extension.DNSRecord),
		},
		{Name: DeleteNamespace, Title: "Deleting the namespace on the Seed", Needs: after(DeleteDNSRecords)},
		{Name: RemoveCluster, Title: "Removing the Cluster object", Needs: after(DeleteNamespace, WithdrawCAs)},
	}
}

// forcedDeletionSteps delete all extension objects at once, and clean nothing inside the cluster.
func forcedDeletionSteps() []Step {
	return []Step{
		{
			Name:    DeleteEverything,
			Title:   "Deleting all extension objects by force",
			Needs:   after(DescribeCluster),
			Removes: every(extension.ShootKinds()...),
		},
		{Name: WithdrawCAs, Title: "Withdrawing the certificate authorities", Needs: after(DeleteEverything)},
		{Name: RemoveControlPlane, Title: "Removing the control plane", Needs: after(DeleteEverything)},
		{Name: DeleteNamespace, Title: "Deleting the namespace on the Seed", Needs: after(RemoveControlPlane)},
		{Name: RemoveCluster, Title: "Removing the Cluster object", Needs: after(DeleteNamespace, WithdrawCAs)},
	}
}
