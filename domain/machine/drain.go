package machine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	defaultDrainTimeout = 2 * time.Hour
	// A hibernation overrides disruption budgets, so its pods need only the time to end.
	hibernationDrainTimeout = 2 * time.Minute
)

// Pod is one that is bound to a Node.
type Pod struct {
	object.Meta
	// Stays is true for a pod that a drain leaves alone: a DaemonSet's, a static one, or one that has finished.
	Stays bool
}

// drainLeaving takes each leaving machine one step further: cordon, evict, and take off the record. removeStrays
// does the rest.
func (p *pass) drainLeaving() {
	var gone []Name
	var evictions []Change
	for i := range p.inventory.Machines {
		m := &p.inventory.Machines[i]
		if !m.isLeaving() {
			continue
		}
		if node, exists := p.Cluster.Nodes[m.Name]; exists && !node.Cordoned {
			p.do(Cordon{Name: m.Name})
		}
		asked, drained := p.drain(m)
		evictions = append(evictions, asked...)
		p.waitFor(describe(*m))
		if drained {
			gone = append(gone, m.Name)
		}
	}
	p.do(evictions...) // After every cordon, or an evicted pod could move to a machine that leaves too.
	p.inventory.Machines = slices.DeleteFunc(p.inventory.Machines, func(m Machine) bool {
		return slices.Contains(gone, m.Name)
	})
	if len(gone) > 0 {
		p.lookAgain(object.AtOnce)
	}
}

// drain returns the evictions that the machine needs, and whether it may now be destroyed.
func (p *pass) drain(m *Machine) (evictions []Change, drained bool) {
	process, booted := p.Host.Processes[m.Name]
	node := p.Cluster.Nodes[m.Name]
	timeout := cmp.Or(p.poolOf(*m).DrainTimeout, defaultDrainTimeout)
	if p.inventory.Hibernated {
		timeout = min(timeout, hibernationDrainTimeout)
	}
	switch {
	case !booted, process.Exited, p.hasLasted(m.Leaving, timeout):
		return nil, true
	case p.Cluster.Unknown != "":
		p.lookAgain(recheckCluster)
		return nil, false
	case !node.Ready: // No kubelet would end its pods.
		return nil, true
	}
	p.lookAgain(recheckDrain)
	if !node.Cordoned || !node.PodsKnown {
		return nil, false
	}
	pods := slices.DeleteFunc(slices.Clone(node.Pods), func(pod Pod) bool { return pod.Stays })
	for _, pod := range pods {
		if !pod.Terminating {
			evictions = append(evictions, Evict{Pod: pod, IgnoreBudgets: p.inventory.Hibernated})
		}
	}
	running := object.First(pods, func(pod Pod) bool { return !pod.Terminating })
	switch {
	case len(evictions) > 0 && !p.inventory.Hibernated:
		m.Detail = fmt.Sprintf("Pod %s is evicted once its disruption budget, if it has one, allows that.", running.Key)
	case len(pods) > 0:
		m.Detail = fmt.Sprintf("Pod %s has not left yet.", pods[0].Key)
	}
	return evictions, len(pods) == 0
}
