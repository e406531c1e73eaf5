package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	defaultCreationTimeout = 20 * time.Minute
	defaultHealthTimeout   = 2 * time.Minute
	// A machine that has exited before it joined is replaced this long after its start, since the next may do the same.
	bootRetry = 15 * time.Second
)

func (m Machine) isLeaving() bool { return !m.Leaving.IsZero() }

func (p *pass) poolOf(m Machine) Pool {
	return object.First(p.Worker.Pools, func(pool Pool) bool { return pool.Name == m.Pool })
}

// observeUnbooted sets the phase of the machines that do not run, which is known even if none can start.
func (p *pass) observeUnbooted() {
	for i := range p.inventory.Machines {
		m := &p.inventory.Machines[i]
		if _, booted := p.Host.Processes[m.Name]; !booted && !m.isLeaving() {
			m.Phase, m.Detail = Starting, ""
		}
	}
}

// observeMachines sets the phase of each machine that runs, and lets those leave that have failed.
func (p *pass) observeMachines() {
	for i := range p.inventory.Machines {
		m := &p.inventory.Machines[i]
		process, booted := p.Host.Processes[m.Name]
		node := p.Cluster.Nodes[m.Name]
		switch {
		case m.isLeaving(), !booted:
		case process.Exited && (m.Joined || p.hasLasted(process.Since, bootRetry)):
			p.startLeaving(m, "It has exited.")
		case process.Exited:
			m.Phase, m.Detail = NotReady, cmp.Or(process.Problem, "it has exited")
			p.obstacle = cmp.Or(p.obstacle, fmt.Sprintf("Machine %s does not start: %s", m.Name, m.Detail))
		case process.Up && node.Ready:
			m.Phase, m.Detail, m.Joined = Ready, process.Problem, true
		default:
			p.observeUnready(m, process, node)
		}
	}
}

// observeUnready gives a machine longer while it boots, which includes loading images. The time for which it was
// stopped with Espalier does not count.
func (p *pass) observeUnready(m *Machine, process Process, node Node) {
	pool, since := p.poolOf(*m), process.Since
	m.Phase, m.Detail = Starting, process.Problem
	if m.Joined && process.Up {
		m.Phase, m.Detail = NotReady, cmp.Or(process.Problem, node.Problem)
	}
	if m.Phase == NotReady && node.Since.After(since) {
		since = node.Since
	}
	timeout := cmp.Or(pool.CreationTimeout, defaultCreationTimeout)
	if process.Up {
		timeout = cmp.Or(pool.HealthTimeout, defaultHealthTimeout)
	}
	if p.hasLasted(since, timeout) {
		p.startLeaving(m, fmt.Sprintf("It has not been Ready for %v.", timeout))
	}
}

// hasLasted reports whether the time has passed. If not, the next pass comes when it has.
func (p *pass) hasLasted(since time.Time, duration time.Duration) bool {
	left := since.Add(duration).Sub(p.now)
	if left > 0 {
		p.lookAgain(left)
	}
	return left <= 0
}

func (p *pass) startLeaving(m *Machine, why string) {
	if !m.isLeaving() {
		m.Leaving, m.Phase, m.Detail = p.now.Truncate(time.Second), Draining, why
	}
}

func (p *pass) resizePools() {
	for _, pool := range p.Worker.Pools {
		if p.isSimulated() || p.hostCanRun(pool) {
			p.resize(pool)
		}
	}
	_, hasSlot := p.freeSlot()
	// The machines of a pool that is gone stay until the other pools can take their pods, unless those need the room.
	othersAreReady := p.waitingFor == "" || p.Host.Room <= 0 || !hasSlot
	for i, m := range p.inventory.Machines {
		if p.poolOf(m).Name == "" && othersAreReady {
			p.startLeaving(&p.inventory.Machines[i], "Its pool is gone.")
		}
	}
}

// hostCanRun reports whether the nodes have the pool's version of Kubernetes. If not, it notes that as the obstacle.
func (p *pass) hostCanRun(pool Pool) bool {
	version := pool.Template.KubernetesVersion
	if slices.ContainsFunc(p.Host.Minors, func(minor string) bool { return strings.HasPrefix(version, minor+".") }) {
		return true
	}
	const format = "Pool %s asks for Kubernetes %s, but the nodes of provider local run only %s."
	p.obstacle, p.misconfigured = fmt.Sprintf(format, pool.Name, version, strings.Join(p.Host.Minors, ", ")), true
	p.waitFor(p.obstacle)
	return false
}

// PoolZone is the part of a pool that is in one zone. A pool without zones has one part, whose Zone is empty.
type PoolZone struct{ Pool, Zone string }

// Parts returns one PoolZone for each of the pool's zones.
func (pool Pool) Parts() []PoolZone {
	if len(pool.Zones) == 0 {
		return []PoolZone{{Pool: pool.Name}}
	}
	var parts []PoolZone
	for _, zone := range pool.Zones {
		parts = append(parts, PoolZone{Pool: pool.Name, Zone: zone})
	}
	return parts
}

func (m Machine) part() PoolZone { return PoolZone{Pool: m.Pool, Zone: m.Zone} }

// spread divides a number of machines among the pool's zones. Earlier zones get the remainder.
func (pool Pool) spread(machines int) map[PoolZone]int {
	shares := map[PoolZone]int{}
	parts := pool.Parts()
	for i, part := range parts {
		shares[part] += machines / len(parts)
		if i < machines%len(parts) {
			shares[part]++
		}
	}
	return shares
}

// sizes returns how many machines each of the pool's zones is to have, and their sum.
func (p *pass) sizes(pool Pool) (sizes map[PoolZone]int, sum int) {
	sizes, most := pool.spread(pool.Minimum), pool.spread(pool.Maximum)
	for part, least := range sizes {
		sizes[part] = max(least, min(p.inventory.Grown[part], most[part]))
		sum += sizes[part]
	}
	return sizes, sum
}

// resize keeps two bounds: the pool has at most its size + MaxSurge machines, and no machine leaves if fewer than
// its size - MaxUnavailable would then be Ready.
func (p *pass) resize(pool Pool) {
	missing, size := p.sizes(pool)
	var unwanted []*Machine
	total, ready := 0, 0
	for _, m := range p.machinesReadyFirst(pool) {
		total++
		if m.Phase == Ready {
			ready++
		}
		switch {
		case m.isLeaving():
		case m.Template != pool.Template || missing[m.part()] == 0:
			unwanted = append(unwanted, m)
		default:
			missing[m.part()]--
			if m.Phase != Ready {
				p.waitFor(describe(*m))
			}
		}
	}
	for _, m := range slices.Backward(unwanted) {
		left := ready
		if m.Phase == Ready {
			left--
		}
		if !m.Joined || left >= size-pool.MaxUnavailable {
			ready = left
			p.startLeaving(m, "Its pool no longer wants it.")
		} else {
			p.waitForPool(pool, fmt.Sprintf("Machine %s is yet to be replaced.", m.Name))
		}
	}
	surge := pool.MaxSurge
	if surge == 0 && pool.MaxUnavailable == 0 { // Percentages can round to this, and nothing would ever move.
		surge = 1
	}
	p.addMachines(pool, missing, size+surge-total)
}

// waitForPool names a drain instead, if the pool has one, because that holds up the rest.
func (p *pass) waitForPool(pool Pool, what string) {
	if p.waitingFor != "" {
		return
	}
	draining := object.First(p.inventory.Machines, func(m Machine) bool { return m.Pool == pool.Name && m.isLeaving() })
	if draining.Name != "" {
		what = describe(draining)
	}
	p.waitFor(what)
}

// machinesReadyFirst returns the pool's machines in the order in which to keep them: Ready first, then oldest first.
func (p *pass) machinesReadyFirst(pool Pool) []*Machine {
	var ready, others []*Machine
	for i := range p.inventory.Machines {
		switch m := &p.inventory.Machines[i]; {
		case m.Pool != pool.Name:
		case m.Phase == Ready:
			ready = append(ready, m)
		default:
			others = append(others, m)
		}
	}
	return append(ready, others...)
}

func (p *pass) addMachines(pool Pool, missing map[PoolZone]int, allowed int) {
	for _, part := range pool.Parts() {
		for ; missing[part] > 0; missing[part]-- {
			p.waitForPool(pool, fmt.Sprintf("Pool %s lacks machines.", pool.Name))
			if allowed <= 0 || !p.addMachine(pool, part.Zone) {
				return
			}
			allowed--
		}
	}
}

func (p *pass) addMachine(pool Pool, zone string) (added bool) {
	waiting := 0
	for _, m := range p.inventory.Machines {
		if _, booted := p.Host.Processes[m.Name]; !booted && !m.isLeaving() {
			waiting++
		}
	}
	slot, free := p.freeSlot()
	draining := slices.ContainsFunc(p.inventory.Machines, Machine.isLeaving)
	switch {
	case draining && (!free || waiting >= p.Host.Room): // The end of the drain will make room.
		return false
	case !free:
		p.obstacle = cmp.Or(p.obstacle, "The ranges in spec.networking hold no further machine; set maxSurge to 0.")
		return false
	case waiting >= p.Host.Room:
		p.lackRoom()
		return false
	}
	p.inventory.Made++
	p.inventory.Machines = append(p.inventory.Machines, Machine{
		Name:     Name(fmt.Sprintf("%s-%d", pool.Name, p.inventory.Made)),
		Pool:     pool.Name,
		Zone:     zone,
		Template: pool.Template,
		Slot:     slot,
		Phase:    Starting,
	})
	return true
}

// freeSlot goes round the slots, so that the addresses of a machine that has just left are the last to be used again.
func (p *pass) freeSlot() (slot int, free bool) {
	slots := p.inventory.Ranges.slots()
	taken := make(map[int]bool, len(p.inventory.Machines))
	for _, m := range p.inventory.Machines {
		taken[m.Slot] = true
	}
	for i := range slots {
		slot = (p.inventory.Made + i) % slots
		if !taken[slot] {
			return slot, true
		}
	}
	// In production, a smaller mask may give each node less than a /24. So a simulated pool never runs out.
	for slot = slots; taken[slot]; {
		slot++
	}
	return slot, p.isSimulated()
}
