package machine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/machine"
)

// demand returns a pod that suits all of the first pool. With the node "", it has none.
func (w simulated) demand(node machine.Name, milliCPU int64) machine.Demand {
	needs := machine.Resources{MilliCPU: milliCPU, Pods: 1}
	return machine.Demand{Node: node, Needs: needs, Suits: w.Worker.Pools[0].Parts()}
}

func (w simulated) have(demands ...machine.Demand) {
	w.Cluster.Demands = demands
	w.settle()
}

func times(n int, pod machine.Demand) []machine.Demand {
	return slices.Repeat([]machine.Demand{pod}, n)
}

func TestAPoolGrowsByAsManyMachinesAsThePodsNeedUpToItsMaximum(t *testing.T) {
	w := runningSimulated(t, elastic(1, 5))
	w.have(append(times(4, w.demand("", 1000)), w.demand("pool-1", 2000))...)
	w.settleAfter(time.Hour)
	assert.Len(t, w.machines(), 3, "the scheduler has yet to use the new machines, which stay")

	w.have(times(100, w.demand("", 1000))...)
	assert.Len(t, w.machines(), 5)
}

func TestAPoolDoesNotGrowForAPodThatNoNewMachineWouldHelp(t *testing.T) {
	w := runningSimulated(t, elastic(1, 5))
	elsewhere, daemon := w.demand("", 2000), w.demand("pool-1", 500)
	elsewhere.Suits, daemon.OnEveryNode = nil, true
	for name, pod := range map[string]machine.Demand{
		"too large":                  w.demand("", 2001),
		"too large with a DaemonSet": w.demand("", 1600),
		"for other nodes":            elsewhere,
		"held up by something else":  w.demand("", 100),
	} {
		w.have(daemon, pod)
		assert.Len(t, w.machines(), 1, name)
	}
}

func TestPodsThatKeepApartGetAMachineEachAndTheZonesGrowEvenly(t *testing.T) {
	w := runningSimulated(t, elastic(0, 6, "a", "b"))
	pod := w.demand("", 1)
	pod.Apart = "app=web"
	w.have(times(4, pod)...)

	want := map[machine.PoolZone]int{{Pool: "pool", Zone: "a"}: 2, {Pool: "pool", Zone: "b"}: 2}
	assert.Equal(t, want, w.Worker.Inventory.Grown)
	assert.Len(t, w.Cluster.Nodes, 4)
}

func TestAPoolGrowsInPlaceOfANodeThatTakesNoPods(t *testing.T) {
	w := runningSimulated(t, elastic(1, 5))
	w.editNode("pool-1", func(n *machine.Node) { n.Cordoned = true })
	w.have(w.demand("", 100))

	assert.Len(t, w.machines(), 2)
}

func grownToThree(t *testing.T) simulated {
	w := runningSimulated(t, elastic(1, 3))
	w.have(times(3, w.demand("", 2000))...)
	return w
}

func TestAPoolShrinksByTheMachinesWhosePodsFitOnOthers(t *testing.T) {
	w := grownToThree(t)
	w.putPod("pool-3", "small", false)
	w.have(w.demand("pool-1", 1500), w.demand("pool-2", 1500), w.demand("pool-3", 500))
	w.settleAfter(9 * time.Second)
	assert.Len(t, w.machines(), 3)

	w.settleAfter(time.Second)
	assert.Equal(t, []string{"pool-1 Ready", "pool-2 Ready"}, w.machines())
	assert.Equal(t, []string{"small"}, w.evicted)

	w.have()
	w.settleAfter(time.Minute)
	assert.Equal(t, []string{"pool-1 Ready"}, w.machines())
	assert.Zero(t, w.decide().Again, "a pool at its minimum needs no further look")
}

func TestAMachineStaysForAPinnedPodAndTheOthersGo(t *testing.T) {
	w := grownToThree(t)
	pinned, daemon := w.demand("pool-3", 1), w.demand("pool-2", 1)
	pinned.Pinned, daemon.Pinned, daemon.OnEveryNode = true, true, true
	w.have(pinned, daemon)
	w.settleAfter(time.Minute)

	assert.Equal(t, []string{"pool-3 Ready"}, w.machines())
}

func TestAMachineIsNotCordonedWhileABudgetGuardsItsPod(t *testing.T) {
	w := grownToThree(t)
	guarded := w.demand("pool-3", 1)
	guarded.Guarded = true
	w.have(w.demand("pool-1", 1500), w.demand("pool-2", 1500), guarded)
	w.settleAfter(time.Minute)
	assert.Equal(t, []string{"pool-1 Ready", "pool-3 Ready"}, w.machines())
}

func TestAGrownPoolKeepsItsSizeThroughARollingUpdateButNotPastALowerMaximum(t *testing.T) {
	w := grownToThree(t)
	w.ill["pool-4"] = true
	w.request(false, upgraded(elastic(1, 3)))
	w.settleAfter(time.Minute)
	w.ill["pool-4"] = false
	w.settle()
	assert.Equal(t, []string{"pool-4 Ready", "pool-5 Ready", "pool-6 Ready"}, w.machines())

	w.request(false, upgraded(elastic(1, 2)))
	w.settle()
	assert.Len(t, w.machines(), 2)
}
