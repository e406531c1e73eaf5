package quota

import (
	"cmp"
	"maps"
)

// Metric is a key of a Quota's spec.metrics.
type Metric string

const (
	cpu             Metric = "cpu"
	gpu             Metric = "gpu"
	memory          Metric = "memory"
	standardStorage Metric = "storage.standard"
	premiumStorage  Metric = "storage.premium"
	loadBalancers   Metric = "loadbalancer"
)

// Amount is a whole number of thousandths of a core, a byte or a piece. It is a float so that no product overflows.
type Amount float64

const one Amount = 1000

// Amounts has an amount for some of the metrics.
type Amounts map[Metric]Amount

// Add adds more to the amounts.
func (a Amounts) Add(more Amounts) {
	for metric, amount := range more {
		a[metric] += amount
	}
}

// Order is what a Shoot's spec asks of its provider, along with what its CloudProfile says about that.
type Order struct {
	Pools []Pool
	// Ingress is true if the addon nginxIngress is enabled.
	Ingress bool
	// MachineTypes and VolumeClasses are keyed by the names of the profile's machine types and volume types.
	MachineTypes  map[string]MachineType
	VolumeClasses map[string]string
}

// Pool is a worker pool. VolumeType and VolumeSize are those of its root volume, if it names one.
type Pool struct {
	Maximum     int
	MachineType string
	VolumeType  string
	VolumeSize  Amount
}

// MachineType is what one machine brings. StorageClass and StorageSize are those of its own disk, if it has one.
type MachineType struct {
	CPU, GPU, Memory Amount
	StorageClass     string
	StorageSize      Amount
}

// AtLeast returns the order with each type at no less than its size and class in the parent's offer.
// A Project's admins write their NamespacedCloudProfile, and could otherwise make any machine count as nothing.
func (o Order) AtLeast(parent Order) Order {
	o.MachineTypes, o.VolumeClasses = maps.Clone(o.MachineTypes), maps.Clone(o.VolumeClasses)
	for name, own := range o.MachineTypes {
		least := parent.MachineTypes[name]
		o.MachineTypes[name] = MachineType{
			CPU:          max(own.CPU, least.CPU),
			GPU:          max(own.GPU, least.GPU),
			Memory:       max(own.Memory, least.Memory),
			StorageClass: cmp.Or(least.StorageClass, own.StorageClass),
			StorageSize:  max(own.StorageSize, least.StorageSize),
		}
	}
	for name, own := range o.VolumeClasses {
		o.VolumeClasses[name] = cmp.Or(parent.VolumeClasses[name], own)
	}
	return o
}

// Needs returns what the Shoot uses once every pool has grown to its maximum, whether or not it is hibernated.
func (o Order) Needs() Amounts {
	needs := Amounts{loadBalancers: one} // That of the API server.
	if o.Ingress {
		needs[loadBalancers] += one
	}
	for _, pool := range o.Pools {
		for metric, amount := range o.oneNodeOf(pool) {
			if amount > 0 && pool.Maximum > 0 {
				needs[metric] += amount * Amount(pool.Maximum)
			}
		}
	}
	return needs
}

func (o Order) oneNodeOf(pool Pool) Amounts {
	machine, offered := o.MachineTypes[pool.MachineType]
	if !offered {
		machine = o.smallestMachine()
	}
	storage := standardStorage
	if cmp.Or(machine.StorageClass, o.VolumeClasses[pool.VolumeType]) == "premium" {
		storage = premiumStorage
	}
	return Amounts{
		cpu:     machine.CPU,
		gpu:     machine.GPU,
		memory:  machine.Memory,
		storage: cmp.Or(pool.VolumeSize, machine.StorageSize),
	}
}

// smallestMachine stands in for a machine type that has left the profile, and whose size is therefore unknown.
// Its pool can then still grow, though not without limit, and it holds up no other Shoot under the same Quota.
func (o Order) smallestMachine() MachineType {
	var smallest MachineType
	first := true
	for _, m := range o.MachineTypes {
		if first {
			smallest, first = MachineType{CPU: m.CPU, GPU: m.GPU, Memory: m.Memory}, false
		}
		smallest.CPU = min(smallest.CPU, m.CPU)
		smallest.GPU = min(smallest.GPU, m.GPU)
		smallest.Memory = min(smallest.Memory, m.Memory)
	}
	return smallest
}
