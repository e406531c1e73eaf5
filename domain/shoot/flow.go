package shoot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
)

// StepName is what users read about a step in descriptions and errors.
type StepName string

// The steps that Espalier carries out itself.
const (
	DescribeCluster        StepName = "Describing the cluster to extensions"
	AwaitExtensions        StepName = "Waiting for the extensions to be installed"
	CreateNamespace        StepName = "Creating the namespace on the Seed"
	ShareSecrets           StepName = "Copying credentials and resources to the Seed"
	PrepareControlPlane    StepName = "Preparing the control plane"
	PublishCAs             StepName = "Publishing the certificate authorities"
	DeployControlPlane     StepName = "Deploying the control plane"
	AwaitEtcd              StepName = "Waiting for etcd"
	AwaitAPIServer         StepName = "Waiting for kube-apiserver"
	AwaitControllerManager StepName = "Waiting for kube-controller-manager"
	GrantAccess            StepName = "Granting access to admins, viewers and extensions"
	StopControlPlane       StepName = "Stopping the control plane"

	WakeControlPlane   StepName = "Waking the control plane for the extensions"
	CleanCluster       StepName = "Cleaning the cluster"
	WithdrawCAs        StepName = "Withdrawing the certificate authorities"
	RemoveControlPlane StepName = "Removing the control plane"
	DeleteNamespace    StepName = "Deleting the namespace on the Seed"
	RemoveCluster      StepName = "Removing the Cluster object"
)

// The steps that extensions carry out.
const (
	DeployInfrastructure  StepName = "Reconciling the Infrastructure"
	DeployDNSRecords      StepName = "Reconciling the DNSRecords"
	DeployEarlyExtensions StepName = "Reconciling the Extensions before kube-apiserver"
	DeployProvider        StepName = "Reconciling the ControlPlane"
	DeployRuntimes        StepName = "Reconciling the ContainerRuntimes"
	DeployExtensions      StepName = "Reconciling the Extensions"
	DeployNetwork         StepName = "Reconciling the Network"
	DeploySystems         StepName = "Reconciling the OperatingSystemConfigs"
	DeployWorker          StepName = "Reconciling the Worker"
	DeployLateExtensions  StepName = "Reconciling the Extensions after the Worker"
	PruneExtensions       StepName = "Deleting unwanted Extensions"
	PrunePools            StepName = "Deleting unwanted OperatingSystemConfigs and ContainerRuntimes"

	DeleteNetwork        StepName = "Deleting the Network"
	DeleteRuntimes       StepName = "Deleting the ContainerRuntimes"
	DeleteWorker         StepName = "Deleting the Worker"
	DeleteSystems        StepName = "Deleting the OperatingSystemConfigs"
	DeleteExtensions     StepName = "Deleting the Extensions"
	DeleteProvider       StepName = "Deleting the ControlPlane"
	DeleteInfrastructure StepName = "Deleting the Infrastructure"
	DeleteLateExtensions StepName = "Deleting the Extensions after kube-apiserver"
	DeleteExternalRecord StepName = "Deleting the external DNSRecord"
	DeleteDNSRecords     StepName = "Deleting the DNSRecords"
	DeleteEverything     StepName = "Deleting all extension objects by force"
)

// Step is one row of a flow. It runs in each pass from when its needs are met
// until it is done, and a new attempt starts from the top, so running one twice
// must do no harm.
type Step struct {
	Name  StepName
	Needs []StepName
	// Repeats is true for a step that runs in every pass, done or not.
	Repeats bool

	// Orders are the extension objects that it reconciles, and Tasks those that are then done.
	Orders []Order
	Tasks  []Task
	// Removes selects the extension objects that it deletes. If Detached, it does not wait for them.
	Removes  func(ExtensionObject) bool
	Detached bool
}

func after(steps ...StepName) []StepName { return steps }

// Flow returns the steps of the Shoot's operation, each after those that it needs.
func Flow(f Facts) []Step {
	steps := []Step{{Name: DescribeCluster, Repeats: true}}
	switch s, orders := f.Shoot, orders(f.Shoot.Orders(f.Catalog)); {
	case s.Terminating && s.Forced:
		return append(steps, forcedDeletion()...)
	case s.Terminating:
		return append(steps, deletion(f.Catalog)...)
	case s.Hibernation.Enabled:
		return slices.Concat(steps, orders.groundwork(), orders.furnishing(DeployInfrastructure, true), orders.fallingAsleep())
	default:
		return slices.Concat(steps, orders.groundwork(), orders.startUp(), orders.furnishing(GrantAccess, false))
	}
}

type orders []Order

func (all orders) of(kind extension.Kind) []Order {
	return slices.DeleteFunc(slices.Clone(all), func(o Order) bool { return o.Kind != kind })
}

func (all orders) at(moment extension.Moment) []Order {
	return slices.DeleteFunc(slices.Clone(all), func(o Order) bool { return o.Moment != moment })
}

func (all orders) unwanted(kinds ...extension.Kind) func(ExtensionObject) bool {
	return func(o ExtensionObject) bool {
		return slices.Contains(kinds, o.Kind) && !slices.ContainsFunc(all, func(order Order) bool { return order.Kind == o.Kind && order.Name == o.Key.Name })
	}
}

func every(kinds ...extension.Kind) func(ExtensionObject) bool { return orders(nil).unwanted(kinds...) }

func (all orders) groundwork() []Step {
	return []Step{
		{Name: AwaitExtensions, Needs: after(DescribeCluster)},
		{Name: CreateNamespace, Needs: after(AwaitExtensions)},
		{Name: ShareSecrets, Needs: after(CreateNamespace)},
		{Name: PrepareControlPlane, Needs: after(CreateNamespace)},
		{Name: PublishCAs, Needs: after(PrepareControlPlane)},
		{Name: DeployInfrastructure, Needs: after(ShareSecrets, PrepareControlPlane), Orders: all.of(extension.Infrastructure), Tasks: []Task{InfrastructureTask}},
	}
}

func (all orders) startUp() []Step {
	return []Step{
		{Name: DeployDNSRecords, Needs: after(ShareSecrets, PrepareControlPlane), Orders: all.of(extension.DNSRecord), Tasks: DNSTasks()},
		{Name: DeployEarlyExtensions, Needs: after(DeployInfrastructure), Orders: all.at(extension.BeforeAPIServer)},
		{Name: DeployControlPlane, Needs: after(DeployEarlyExtensions), Repeats: true}, // An upgrade goes one minor at a time.
		{Name: AwaitEtcd, Needs: after(DeployControlPlane)},
		{Name: AwaitAPIServer, Needs: after(AwaitEtcd)},
		{Name: AwaitControllerManager, Needs: after(AwaitAPIServer)},
		{Name: GrantAccess, Needs: after(AwaitAPIServer)},
	}
}

// An extension may be unable to clean up in a cluster that sleeps, so asleep leaves that for the waking.
func (all orders) furnishing(begin StepName, asleep bool) []Step {
	return []Step{
		{Name: DeployProvider, Needs: after(begin), Orders: all.of(extension.ControlPlane)},
		{Name: DeployRuntimes, Needs: after(begin), Orders: all.of(extension.ContainerRuntime)},
		{Name: DeployExtensions, Needs: after(begin), Orders: all.at(extension.AfterAPIServer)},
		{Name: PruneExtensions, Needs: after(begin), Removes: all.unwanted(extension.Extension), Detached: asleep},
		{Name: DeployNetwork, Needs: after(DeployProvider, DeployExtensions), Orders: all.of(extension.Network)},
		{Name: DeploySystems, Needs: after(DeployProvider, DeployExtensions), Orders: all.of(extension.OperatingSystemConfig)},
		{Name: DeployWorker, Needs: after(DeploySystems), Orders: all.of(extension.Worker)},
		{Name: DeployLateExtensions, Needs: after(DeployWorker), Orders: all.at(extension.AfterWorker)},
		{Name: PrunePools, Needs: after(DeployWorker), Removes: all.unwanted(extension.OperatingSystemConfig, extension.ContainerRuntime), Detached: asleep},
	}
}

func (all orders) fallingAsleep() []Step {
	return []Step{
		{Name: StopControlPlane, Needs: after(DeployRuntimes, DeployNetwork, DeployLateExtensions)},
		{Name: DeployEarlyExtensions, Needs: after(StopControlPlane), Orders: all.at(extension.BeforeAPIServer)},
		{Name: DeleteDNSRecords, Needs: after(StopControlPlane), Removes: every(extension.DNSRecord)},
	}
}

func extensionsDeleted(moment extension.Moment, c extension.Catalog) func(ExtensionObject) bool {
	return func(o ExtensionObject) bool {
		return o.Kind == extension.Extension && cmp.Or(c.Traits(o.Resource).Delete, extension.BeforeAPIServer) == moment
	}
}

func deletion(c extension.Catalog) []Step {
	external := func(o ExtensionObject) bool {
		return o.Kind == extension.DNSRecord && strings.HasSuffix(o.Key.Name, "-"+string(External))
	}
	return []Step{
		{Name: ShareSecrets, Needs: after(DescribeCluster)},
		{Name: WakeControlPlane, Needs: after(DescribeCluster)},
		{Name: CleanCluster, Needs: after(ShareSecrets, WakeControlPlane)},
		{Name: DeleteNetwork, Needs: after(CleanCluster), Removes: every(extension.Network)},
		{Name: DeleteRuntimes, Needs: after(CleanCluster), Removes: every(extension.ContainerRuntime)},
		{Name: DeleteWorker, Needs: after(CleanCluster), Removes: every(extension.Worker)},
		{Name: DeleteSystems, Needs: after(DeleteWorker), Removes: every(extension.OperatingSystemConfig)},
		{Name: DeleteExtensions, Needs: after(DeleteSystems), Removes: extensionsDeleted(extension.BeforeAPIServer, c)},
		{Name: DeleteProvider, Needs: after(DeleteNetwork, DeleteRuntimes, DeleteExtensions), Removes: every(extension.ControlPlane)},
		{Name: DeleteInfrastructure, Needs: after(DeleteProvider), Removes: every(extension.Infrastructure)},
		{Name: WithdrawCAs, Needs: after(DeleteProvider)},
		{Name: RemoveControlPlane, Needs: after(DeleteProvider)},
		{Name: DeleteLateExtensions, Needs: after(RemoveControlPlane), Removes: every(extension.Extension)},
		{Name: DeleteExternalRecord, Needs: after(RemoveControlPlane), Removes: external},
		{Name: DeleteDNSRecords, Needs: after(DeleteInfrastructure, DeleteLateExtensions, DeleteExternalRecord), Removes: every(extension.DNSRecord)},
		{Name: DeleteNamespace, Needs: after(DeleteDNSRecords)},
		{Name: RemoveCluster, Needs: after(DeleteNamespace, WithdrawCAs)},
	}
}

func forcedDeletion() []Step {
	return []Step{
		{Name: DeleteEverything, Needs: after(DescribeCluster), Removes: every(extension.ShootKinds()...)},
		{Name: WithdrawCAs, Needs: after(DeleteEverything)},
		{Name: RemoveControlPlane, Needs: after(DeleteEverything)},
		{Name: DeleteNamespace, Needs: after(RemoveControlPlane)},
		{Name: RemoveCluster, Needs: after(DeleteNamespace, WithdrawCAs)},
	}
}

// NeedsAPIServer reports whether a deletion has objects whose extensions may have to reach the cluster.
func (f Facts) NeedsAPIServer() bool {
	inCluster := every(extension.Network, extension.ContainerRuntime, extension.Worker, extension.OperatingSystemConfig, extension.ControlPlane)
	return slices.ContainsFunc(f.Objects, inCluster) || slices.ContainsFunc(f.Objects, extensionsDeleted(extension.BeforeAPIServer, f.Catalog))
}

// An extension that is being installed has this long before the attempt fails.
const installationTimeout = time.Minute

// CheckExtensions is the outcome of the step AwaitExtensions.
func (f Facts) CheckExtensions() Outcome {
	if err := f.Shoot.checkDomain(f.Seed.DNS); err != nil {
		return Outcome{Err: err}
	}
	var reasons []string
	for _, need := range f.UnreadyNeeds() {
		reasons = append(reasons, strings.TrimSuffix(f.Unready(need), "."))
	}
	return Outcome{WaitingFor: strings.Join(reasons, "; "), Timeout: installationTimeout}
}

// UnreadyNeeds returns what the Shoot orders and nobody would answer.
func (f Facts) UnreadyNeeds() []extension.Resource {
	return f.needs(func(r extension.Resource) bool { return f.Unready(r) != "" })
}
