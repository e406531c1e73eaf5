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
	// Hash changes with whatever needs new machines.
	Hash     string
	Runtimes []string
}

// Key names the pool's configuration, and so its OperatingSystemConfigs.
func (p Pool) Key() string { return "gardener-node-agent-" + p.Name + "-" + p.Hash }

// UserData returns the name of the OperatingSystemConfig with which the pool's machines boot.
func (p Pool) UserData() string { return p.Key() + "-init" }

// Task is an item of the annotation shoot.gardener.cloud/tasks. It asks for work that is not part of every reconciliation.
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

// withTasks keeps those that others have asked for.
func (s Shoot) withTasks(more ...Task) []Task {
	return slices.Concat(s.Tasks, slices.DeleteFunc(more, func(t Task) bool { return slices.Contains(s.Tasks, t) }))
}

// Order is an extension object that a Shoot wants in its namespace on the Seed.
type Order struct {
	extension.Resource
	Name string
	// Task, if set, spares a settled object the trigger unless the Shoot has that task.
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
	orders := s.records(c.Seed.DNS)
	order := func(kind extension.Kind, of, name string) Order {
		return Order{Resource: extension.Resource{Kind: kind, Type: of}, Name: name}
	}
	for _, enabled := range c.Enabled(s.Extensions, func(t extension.Traits) bool { return t.ForShoots && (t.Workerless || s.HasWorkers()) }) {
		o := order(extension.Extension, enabled, enabled)
		if o.Moment = cmp.Or(c.Traits(o.Resource).Reconcile, extension.AfterAPIServer); s.HasWorkers() || o.Moment != extension.AfterWorker {
			orders = append(orders, o)
		}
	}
	if !s.HasWorkers() {
		return orders
	}
	name := s.Key.Name
	infrastructure := order(extension.Infrastructure, s.Provider, name)
	infrastructure.Task = InfrastructureTask
	orders = append(orders, infrastructure, order(extension.ControlPlane, s.Provider, name), order(extension.Network, s.Network, name), order(extension.Worker, s.Provider, name))
	for _, pool := range s.Pools {
		first := len(orders)
		orders = append(orders, order(extension.OperatingSystemConfig, pool.OperatingSystem, pool.UserData()), order(extension.OperatingSystemConfig, pool.OperatingSystem, pool.Key()+"-original"))
		for _, runtime := range pool.Runtimes {
			orders = append(orders, order(extension.ContainerRuntime, runtime, runtime+"-"+pool.Name))
		}
		for i := first; i < len(orders); i++ {
			orders[i].Pool = pool
		}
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

// patience is how long an extension may take.
type patience struct {
	timeout time.Duration
	// An error that is still reported after these ends the wait: providers fail for a while as a matter of course.
	grace, deletionGrace time.Duration
}

// The simulator means its errors, and answers at once.
const simulatedGrace = 3 * time.Second

func patienceFor(r extension.Resource, c extension.Catalog) patience {
	p := patience{timeout: cmp.Or(c.Traits(r).Timeout, 3*time.Minute), grace: 30 * time.Second}
	switch r.Kind {
	case extension.Infrastructure:
		p.timeout, p.grace = 10*time.Minute, 3*time.Minute
	case extension.Worker:
		p.timeout = 10 * time.Minute
	case extension.DNSRecord:
		p.timeout, p.grace = 2*time.Minute, 15*time.Second
	}
	if p.deletionGrace = p.timeout; c.Simulates(r) {
		p.grace, p.deletionGrace = simulatedGrace, simulatedGrace
	}
	return p
}
