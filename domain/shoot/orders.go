package shoot

import (
	"cmp"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
)

// Pool is a pool of workers.
type Pool struct {
	Name string
	// OperatingSystem is the name of its machine image.
	OperatingSystem string
	ImageVersion    string
	// KubernetesVersion is empty if the pool follows the control plane.
	KubernetesVersion string
	// Hash changes with whatever needs new machines.
	Hash     string
	Runtimes []string
	Minimum  int
}

// Key names the pool's configuration, and so its OperatingSystemConfigs.
func (p Pool) Key() string { return "gardener-node-agent-" + p.Name + "-" + p.Hash }

// UserData returns the name of the OperatingSystemConfig with which the pool's machines boot.
func (p Pool) UserData() string { return p.Key() + "-init" }

// Task is an item of the annotation shoot.gardener.cloud/tasks. It asks for work that is not part of every
// reconciliation.
type Task string

// The tasks.
const (
	InfrastructureTask Task = "deployInfrastructure"
	InternalDNSTask    Task = "deployDNSRecordInternal"
	ExternalDNSTask    Task = "deployDNSRecordExternal"
	IngressDNSTask     Task = "deployDNSRecordIngress"
)

// DNSTasks returns the tasks that are about DNSRecords.
func DNSTasks() []Task { return []Task{InternalDNSTask, ExternalDNSTask, IngressDNSTask} }

// withTasks returns the Shoot's tasks, followed by those of more that it does not have yet.
func (s Shoot) withTasks(more ...Task) []Task {
	return slices.Concat(s.Tasks, slices.DeleteFunc(more, func(t Task) bool { return slices.Contains(s.Tasks, t) }))
}

// Order is an extension object that a Shoot wants in its namespace on the Seed.
type Order struct {
	extension.Resource
	Name string
	// Task, if set, means that a ready and unchanged object is reconciled only when the Shoot has that task.
	Task Task
	// Moment is for Extensions, Pool for OperatingSystemConfigs and ContainerRuntimes, Record for DNSRecords.
	Moment extension.Moment
	Pool   Pool
	Record Record
}

// HasWorkers is false for a Shoot that is a control plane alone.
func (s Shoot) HasWorkers() bool { return len(s.Pools) > 0 }

// Orders returns every extension object that the Shoot wants while it is awake.
func (s Shoot) Orders(c extension.Catalog) []Order {
	orders := slices.Concat(s.records(c.Seed.DNS), s.extensionOrders(c))
	if !s.HasWorkers() {
		return orders
	}
	name := s.Key.Name
	infrastructure := newOrder(extension.Infrastructure, s.Provider, name)
	infrastructure.Task = InfrastructureTask
	orders = append(orders,
		infrastructure,
		newOrder(extension.ControlPlane, s.Provider, name),
		newOrder(extension.Network, s.Network, name),
		newOrder(extension.Worker, s.Provider, name),
	)
	for _, pool := range s.Pools {
		orders = append(orders, pool.orders()...)
	}
	return orders
}

func newOrder(kind extension.Kind, objectType, name string) Order {
	return Order{Resource: extension.Resource{Kind: kind, Type: objectType}, Name: name}
}

// extensionOrders returns the objects of kind Extension that the Shoot lists, or gets by default.
func (s Shoot) extensionOrders(c extension.Catalog) []Order {
	byDefault := func(t extension.Traits) bool { return t.ForShoots && (t.Workerless || s.HasWorkers()) }
	var orders []Order
	for _, enabled := range c.Enabled(s.Extensions, byDefault) {
		o := newOrder(extension.Extension, enabled, enabled)
		o.Moment = cmp.Or(c.Traits(o.Resource).Reconcile, extension.AfterAPIServer)
		if s.HasWorkers() || o.Moment != extension.AfterWorker {
			orders = append(orders, o)
		}
	}
	return orders
}

// orders returns the pool's two OperatingSystemConfigs and its ContainerRuntimes.
func (p Pool) orders() []Order {
	orders := []Order{
		newOrder(extension.OperatingSystemConfig, p.OperatingSystem, p.UserData()),
		newOrder(extension.OperatingSystemConfig, p.OperatingSystem, p.Key()+"-original"),
	}
	for _, runtime := range p.Runtimes {
		orders = append(orders, newOrder(extension.ContainerRuntime, runtime, runtime+"-"+p.Name))
	}
	for i := range orders {
		orders[i].Pool = p
	}
	return orders
}

// needs returns the distinct resources of the Shoot's orders that pass the filter, sorted.
func (f Facts) needs(filter func(extension.Resource) bool) []extension.Resource {
	var needs []extension.Resource
	for _, order := range f.Shoot.Orders(f.Catalog) {
		if filter(order.Resource) {
			needs = append(needs, order.Resource)
		}
	}
	slices.SortFunc(needs, func(a, b extension.Resource) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(needs)
}

// waitLimits say how long an extension may take.
type waitLimits struct {
	timeout time.Duration
	// An object's error fails the step only if it is still reported this long after the request, because a
	// provider often fails for a while and then succeeds.
	grace, deletionGrace time.Duration
}

// The simulator and the built-in provider answer at once, and their errors do not pass. They need only a short grace.
const simulatedGrace = 3 * time.Second

func waitLimitsFor(r extension.Resource, c extension.Catalog) waitLimits {
	limits := waitLimits{timeout: cmp.Or(c.Traits(r).Timeout, 3*time.Minute), grace: 30 * time.Second}
	switch r.Kind {
	case extension.Infrastructure:
		limits.timeout, limits.grace = 10*time.Minute, 3*time.Minute
	case extension.Worker:
		limits.timeout = 10 * time.Minute
	case extension.DNSRecord:
		limits.timeout, limits.grace = 2*time.Minute, 15*time.Second
	}
	limits.deletionGrace = limits.timeout
	if c.Simulates(r) || c.Provides(r) {
		limits.grace, limits.deletionGrace = simulatedGrace, simulatedGrace
	}
	return limits
}
