package machine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

// world is a Worker with its host and its cluster. It stores what the rule decides, and plays the kubelets.
type world struct {
	machine.Facts
	t   *testing.T
	now time.Time
	// budgetForbids is true while no eviction is allowed.
	budgetForbids bool
	// evicted and destroyed are in the order in which that happened.
	evicted   []string
	destroyed []machine.Name
}

func pool(minimum int, zones ...string) machine.Pool {
	template := machine.Template{Hash: "a", KubernetesVersion: "1.36.0"}
	return machine.Pool{Name: "pool", Minimum: minimum, MaxSurge: 1, Zones: zones, Template: template}
}

func newWorld(t *testing.T, pools ...machine.Pool) *world {
	w := &world{t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.Worker.Meta = object.Meta{Key: object.Key{Namespace: "shoot--dev--work", Name: "work"}, UID: "worker"}
	w.Worker.Owner.UID = "shoot"
	w.Host = machine.Host{Minors: []string{"1.36", "1.37"}, Limit: 20, Processes: map[machine.Name]machine.Process{}}
	w.Cluster.Nodes = map[machine.Name]machine.Node{}
	w.request(false, pools...)
	return w
}

func runningWorld(t *testing.T, pools ...machine.Pool) *world {
	w := newWorld(t, pools...)
	w.settle()
	return w
}

func (w *world) request(hibernated bool, pools ...machine.Pool) {
	w.Worker.Pools, w.Worker.Request = pools, &machine.Request{Hibernated: hibernated}
}

func (w *world) decide() machine.Decision {
	w.Host.Room = w.Host.Limit - len(w.Host.Processes)
	for name, node := range w.Cluster.Nodes {
		node.PodsKnown = !w.machine(name).Leaving.IsZero()
		w.Cluster.Nodes[name] = node
	}
	return machine.Decide(w.Facts, w.now)
}

// pass carries out one decision, and returns it.
func (w *world) pass() machine.Decision {
	d := w.decide()
	for _, change := range d.Changes {
		w.apply(change)
	}
	return d
}

func (w *world) apply(change machine.Change) {
	switch c := change.(type) {
	case machine.SetStatus:
		w.Worker.Inventory, w.Worker.Report, w.Worker.Request, w.Worker.Protected = c.Inventory, c.Report, nil, true
	case machine.Release:
		w.Worker = machine.Worker{}
	case machine.Prepare:
		w.Cluster.Prepared, w.Cluster.Access.APIServer = w.now, "127.0.0.1:6443"
	case machine.PutNode:
		node := w.Cluster.Nodes[c.Name]
		node.Has, node.Applied = node.With(c.Settings), c.Settings
		w.Cluster.Nodes[c.Name] = node
	case machine.Cordon:
		w.editNode(c.Name, func(n *machine.Node) { n.Cordoned = true })
	case machine.Evict:
		w.evict(c)
	case machine.DeleteNode:
		require.NotContains(w.t, w.Host.Processes, c.Name, "its kubelet would register it again")
		delete(w.Cluster.Nodes, c.Name)
	case machine.StartNetwork:
		w.Host.Network = c.Network
	case machine.StopNetwork:
		w.crash()
	case machine.Boot:
		require.Equal(w.t, c.Machine.Name, w.machine(c.Machine.Name).Name, "it boots before it is on record")
		require.Contains(w.t, w.Cluster.Nodes, c.Machine.Name, "its kubelet would make a Node without the taints")
		w.Host.Processes[c.Machine.Name] = machine.Process{Since: w.now}
		w.Host.Disks = append(without(w.Host.Disks, c.Machine.Name), c.Machine.Name)
	case machine.Destroy:
		delete(w.Host.Processes, c.Name)
		w.Host.Disks, w.destroyed = without(w.Host.Disks, c.Name), append(w.destroyed, c.Name)
	case machine.DestroyAll:
		w.crash()
		w.Host.Disks = nil
	default:
		w.t.Fatalf("Decide does not make a %T", change)
	}
}

func without(names []machine.Name, name machine.Name) []machine.Name {
	return slices.DeleteFunc(slices.Clone(names), func(other machine.Name) bool { return other == name })
}

func (w *world) evict(e machine.Evict) {
	if w.budgetForbids && !e.IgnoreBudgets {
		return
	}
	w.evicted = append(w.evicted, e.Pod.Key.Name)
	for name := range w.Cluster.Nodes {
		w.editNode(name, func(n *machine.Node) {
			n.Pods = slices.DeleteFunc(slices.Clone(n.Pods), func(p machine.Pod) bool { return p.Key == e.Pod.Key })
		})
	}
}

// crash ends every process, as a restart of Espalier does. The Nodes still say that they are Ready.
func (w *world) crash() {
	w.Host.Network, w.Host.Processes = machine.Network{}, map[machine.Name]machine.Process{}
}

func (w *world) editNode(name machine.Name, edit func(*machine.Node)) {
	if node, exists := w.Cluster.Nodes[name]; exists {
		edit(&node)
		w.Cluster.Nodes[name] = node
	}
}

func (w *world) putPod(on machine.Name, name string, stays bool) {
	pod := machine.Pod{Meta: object.Meta{Key: object.Key{Namespace: "default", Name: name}}, Stays: stays}
	w.editNode(on, func(n *machine.Node) { n.Pods = append(n.Pods, pod) })
}

// join lets a machine that is booting come up.
func (w *world) join(name machine.Name) {
	if process, booted := w.Host.Processes[name]; booted && !process.Up && !process.Exited {
		w.Host.Processes[name] = machine.Process{Since: w.now, Up: true}
		w.editNode(name, func(n *machine.Node) { n.Ready, n.Since = true, w.now })
	}
}

func (w *world) booted() []machine.Name { return slices.Sorted(maps.Keys(w.Host.Processes)) }

// settle makes passes, and lets each machine come up, until nothing changes.
func (w *world) settle() {
	w.t.Helper()
	for range 200 {
		for _, name := range w.booted() {
			w.join(name)
		}
		before := fmt.Sprint(w.Facts)
		if w.pass(); fmt.Sprint(w.Facts) == before {
			return
		}
	}
	w.t.Fatal("the passes never stop changing something")
}

func (w *world) machine(name machine.Name) machine.Machine {
	return object.First(w.Worker.Inventory.Machines, func(m machine.Machine) bool { return m.Name == name })
}

// machines returns "name phase" for each.
func (w *world) machines() (all []string) {
	for _, m := range w.Worker.Inventory.Machines {
		all = append(all, fmt.Sprint(m.Name, " ", m.Phase))
	}
	return all
}
