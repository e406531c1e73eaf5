package machine

import (
	"maps"
	"slices"
	"time"
)

const (
	// A machine leaves once it has been unneeded for this long. Gardener waits half an hour, which no test could.
	unneededTime = 10 * time.Second
	// Pods come and go too often for each to bring a pass.
	recheckGrown = 5 * time.Second
)

// Resources are what a node offers or a pod requests. Memory and Storage are in bytes.
type Resources struct{ MilliCPU, Memory, Storage, GPUs, Pods int64 }

func (r Resources) minus(taken Resources) Resources {
	return Resources{
		MilliCPU: r.MilliCPU - taken.MilliCPU,
		Memory:   r.Memory - taken.Memory,
		Storage:  r.Storage - taken.Storage,
		GPUs:     r.GPUs - taken.GPUs,
		Pods:     r.Pods - taken.Pods,
	}
}

func (r Resources) covers(needs Resources) bool {
	left := r.minus(needs)
	return min(left.MilliCPU, left.Memory, left.Storage, left.GPUs, left.Pods) >= 0
}

// Demand is a pod that is on a Node, or for which the scheduler has found none.
type Demand struct {
	// Node is empty in the second case.
	Node  Name
	Needs Resources
	// Suits has the parts of pools whose labels and taints allow the pod.
	Suits []PoolZone
	// Apart, unless empty, keeps the pod off a node with another that has the same value.
	Apart string
	// OnEveryNode is true for a DaemonSet's pod. Pinned is true for one that is not to be moved.
	OnEveryNode, Pinned bool
	// Guarded is true while a disruption budget forbids its eviction.
	Guarded bool
}

// bin is a machine, or one that is yet to come, with the pods that it has or would get.
type bin struct {
	part PoolZone
	// machine is nil for one that is yet to come.
	machine *Machine
	free    Resources
	pods    []Demand
	// closed is true if it takes no further pod. awaited is true if a pod that has no node would go here.
	closed, awaited bool
}

func (b *bin) takes(pod Demand) bool {
	clashes := func(other Demand) bool { return other.Apart == pod.Apart }
	return !b.closed && b.free.covers(pod.Needs) && slices.Contains(pod.Suits, b.part) &&
		(pod.Apart == "" || !slices.ContainsFunc(b.pods, clashes))
}

func (b *bin) add(pod Demand) {
	b.free = b.free.minus(pod.Needs)
	b.pods = append(b.pods, pod)
}

func firstFit(bins []*bin, pod Demand) *bin {
	for _, b := range bins {
		if b.takes(pod) {
			return b
		}
	}
	return nil
}

// scaling is the state of one run of autoscale.
type scaling struct {
	*pass
	size, least, most map[PoolZone]int
	// empty has what a new machine of each pool offers, once the DaemonSets have their pods on it.
	empty map[string]Resources
	bins  []*bin
}

// autoscale grows pools for the pods that fit on no machine, and shrinks them by machines whose pods fit on others.
func (p *pass) autoscale() {
	s := p.newScaling()
	for _, pod := range p.Cluster.Demands {
		if pod.Node == "" && !pod.OnEveryNode {
			s.place(pod)
		}
	}
	s.shrink()
	p.inventory.Grown = map[PoolZone]int{}
	for part, size := range s.size {
		if size > s.least[part] {
			p.inventory.Grown[part] = size
			p.lookAgain(recheckGrown)
		}
	}
}

func (p *pass) newScaling() *scaling {
	s := &scaling{
		pass: p, empty: map[string]Resources{},
		size: map[PoolZone]int{}, least: map[PoolZone]int{}, most: map[PoolZone]int{},
	}
	podsOn := map[Name][]Demand{}
	for _, pod := range p.Cluster.Demands {
		podsOn[pod.Node] = append(podsOn[pod.Node], pod)
	}
	for _, pool := range p.Worker.Pools {
		missing, _ := p.sizes(pool)
		maps.Copy(s.size, missing)
		maps.Copy(s.least, pool.spread(pool.Minimum))
		maps.Copy(s.most, pool.spread(pool.Maximum))
		s.empty[pool.Name] = pool.Capacity
		for _, m := range p.machinesReadyFirst(pool) {
			if !m.isLeaving() && m.Template == pool.Template && missing[m.part()] > 0 {
				missing[m.part()]--
				s.addBin(pool, m, podsOn[m.Name])
			}
		}
		for _, part := range pool.Parts() {
			for ; missing[part] > 0; missing[part]-- {
				s.bins = append(s.bins, s.emptyBin(part))
			}
		}
	}
	return s
}

func (s *scaling) addBin(pool Pool, m *Machine, pods []Demand) {
	b := &bin{part: m.part(), machine: m, free: pool.Capacity}
	b.closed = m.Phase == NotReady || s.Cluster.Nodes[m.Name].Cordoned
	withDaemons := pool.Capacity
	for _, pod := range pods {
		b.add(pod)
		if pod.OnEveryNode {
			withDaemons = withDaemons.minus(pod.Needs)
		}
	}
	if withDaemons.Pods < s.empty[pool.Name].Pods {
		s.empty[pool.Name] = withDaemons
	}
	s.bins = append(s.bins, b)
}

func (s *scaling) emptyBin(part PoolZone) *bin { return &bin{part: part, free: s.empty[part.Pool]} }

// place finds room for a pod that has no node. If there is room already, the scheduler is about to use it, or
// refuses the pod for a reason that another machine would not change.
func (s *scaling) place(pod Demand) {
	b := firstFit(s.bins, pod)
	if b == nil {
		b = s.grow(pod)
	}
	if b != nil {
		b.add(pod)
		b.awaited = true
	}
}

// grow adds a machine to the smallest zone that could take the pod, or returns nil.
func (s *scaling) grow(pod Demand) *bin {
	if len(s.bins) >= maxSimulatedMachines {
		return nil
	}
	var best *bin
	for _, part := range pod.Suits {
		b := s.emptyBin(part)
		if s.size[part] < s.most[part] && b.takes(pod) && (best == nil || s.size[part] < s.size[best.part]) {
			best = b
		}
	}
	if best != nil {
		s.size[best.part]++
		s.bins = append(s.bins, best)
	}
	return best
}

// shrink tries the newest machines first. While one is being replaced, it is not known where its pods will go.
func (s *scaling) shrink() {
	replacing := slices.ContainsFunc(s.inventory.Machines, func(m Machine) bool {
		return m.isLeaving() || m.Template != s.poolOf(m).Template
	})
	left := maps.Clone(s.size)
	for _, b := range slices.Backward(s.bins) {
		m := b.machine
		if m == nil {
			continue
		}
		if replacing || b.awaited || left[b.part] <= s.least[b.part] || !s.vacate(b) {
			m.Unneeded = time.Time{}
			continue
		}
		left[b.part]--
		if m.Unneeded.IsZero() {
			m.Unneeded = s.now.Truncate(time.Second)
		}
		if s.hasLasted(m.Unneeded, unneededTime) {
			s.size[b.part]--
			s.startLeaving(m, "Its pods fit on other machines.")
		}
	}
}

// vacate moves a bin's pods to others and closes it. If one of them cannot move, it changes nothing.
func (s *scaling) vacate(from *bin) (done bool) {
	before := map[*bin]bin{from: *from}
	from.closed = true
	for _, pod := range from.pods {
		if pod.OnEveryNode {
			continue
		}
		to := firstFit(s.bins, pod)
		if pod.Pinned || pod.Guarded || to == nil || to.machine == nil || to.machine.Phase != Ready {
			for b, was := range before {
				*b = was
			}
			return false
		}
		if _, saved := before[to]; !saved {
			before[to] = *to
		}
		to.add(pod)
	}
	return true
}
