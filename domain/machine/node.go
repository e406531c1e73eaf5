package machine

import (
	"maps"
	"slices"
	"time"
)

// NodeSettings are what a pool puts on its Nodes.
type NodeSettings struct {
	Labels, Annotations map[string]string
	Taints              []Taint
}

// Taint keeps pods off a Node.
type Taint struct{ Key, Value, Effect string }

// Node is a machine's Node in the Shoot's cluster.
type Node struct {
	Created time.Time
	Ready   bool
	// Since is when Ready last changed, and Problem why it is false.
	Since    time.Time
	Problem  string
	Cordoned bool
	// Terminating is true once it has been deleted, while a finalizer keeps it.
	Terminating bool
	// Has is all that is on the Node. Applied is what the provider last put there.
	Has, Applied NodeSettings
	// Pods is valid if PodsKnown is true, which it is only for the Node of a machine that is leaving.
	Pods      []Pod
	PodsKnown bool
}

const (
	zoneLabel     = "topology.kubernetes.io/zone"
	hostnameLabel = "kubernetes.io/hostname"
)

// keepNodes creates each machine's Node before its kubelet starts, so that no pod sees it without its taints.
// Updates go last, so that those which a webhook undoes cannot fill every pass.
func (p *pass) keepNodes() {
	var updates []Change
	for _, m := range p.inventory.Machines {
		pool := p.poolOf(m)
		if m.isLeaving() || pool.Name == "" {
			continue
		}
		wanted := pool.NodeIn(m.Zone)
		if p.isSimulated() {
			wanted.Labels[hostnameLabel] = string(m.Name)
		}
		node, exists := p.Cluster.Nodes[m.Name]
		// The labels of a simulated Node describe its machine, so an outdated one keeps them.
		if exists && p.isSimulated() && m.Template != pool.Template {
			continue
		}
		if exists && node.Applied.equal(wanted) && node.Has.equal(node.With(wanted)) {
			continue
		}
		put := PutNode{
			Name:              m.Name,
			PodRange:          p.inventory.Ranges.PodsOf(m),
			Settings:          wanted,
			Address:           p.inventory.Ranges.AddressOf(m),
			Capacity:          pool.Capacity,
			KubernetesVersion: m.Template.KubernetesVersion,
		}
		if exists {
			updates = append(updates, put)
		} else {
			p.do(put)
		}
	}
	p.do(updates...)
}

// NodeIn returns the settings of the pool's Nodes in a zone. The labels are a copy.
func (pool Pool) NodeIn(zone string) NodeSettings {
	settings := pool.Node
	settings.Labels = replaceEntries(settings.Labels, nil, nil)
	if zone != "" {
		settings.Labels[zoneLabel] = zone
	}
	return settings
}

// With returns what the Node has once the settings replace those that were last applied. What others have set stays.
func (n Node) With(settings NodeSettings) NodeSettings {
	taints := slices.DeleteFunc(slices.Clone(n.Has.Taints), func(t Taint) bool {
		conflicts := func(own Taint) bool { return own.Key == t.Key && own.Effect == t.Effect }
		replaced := slices.Contains(n.Applied.Taints, t) || slices.ContainsFunc(settings.Taints, conflicts)
		return replaced && !slices.Contains(settings.Taints, t)
	})
	for _, t := range settings.Taints {
		if !slices.Contains(taints, t) {
			taints = append(taints, t)
		}
	}
	return NodeSettings{
		Labels:      replaceEntries(n.Has.Labels, n.Applied.Labels, settings.Labels),
		Annotations: replaceEntries(n.Has.Annotations, n.Applied.Annotations, settings.Annotations),
		Taints:      taints,
	}
}

func replaceEntries(all, old, next map[string]string) map[string]string {
	replaced := map[string]string{}
	maps.Copy(replaced, all)
	for key := range old {
		delete(replaced, key)
	}
	maps.Copy(replaced, next)
	return replaced
}

func (s NodeSettings) equal(other NodeSettings) bool {
	return maps.Equal(s.Labels, other.Labels) &&
		maps.Equal(s.Annotations, other.Annotations) &&
		slices.Equal(s.Taints, other.Taints)
}
