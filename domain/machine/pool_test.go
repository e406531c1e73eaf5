package machine_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func upgraded(p machine.Pool) machine.Pool {
	p.Template.KubernetesVersion = "1.37.0"
	return p
}

func TestAPoolGetsItsMinimumSpreadOverItsZones(t *testing.T) {
	w := runningWorld(t, pool(3, "a", "b"))

	assert.Equal(t, []string{"pool-1 Ready", "pool-2 Ready", "pool-3 Ready"}, w.machines())
	for name, zone := range map[machine.Name]string{"pool-1": "a", "pool-2": "a", "pool-3": "b"} {
		assert.Equal(t, zone, w.Cluster.Nodes[name].Has.Labels["topology.kubernetes.io/zone"])
	}
	assert.Equal(t, shoot.Succeeded, w.Worker.Report.State)
	assert.Empty(t, w.decide().Changes, "a settled Worker is not written")
}

func TestAWorkerSucceedsOnlyOnceItsMachinesAreReady(t *testing.T) {
	w := newWorld(t, pool(2))
	for range 3 {
		w.pass()
	}
	w.join("pool-1")
	w.pass()

	assert.Equal(t, shoot.Processing, w.Worker.Report.State)
	assert.Equal(t, "Machine pool-2 is Starting.", w.Worker.Report.Description)
}

func TestLabelsAndTaintsChangeInPlaceAndLeaveThoseOfOthers(t *testing.T) {
	p := pool(1)
	p.Node = machine.NodeSettings{
		Labels: map[string]string{"old": "x"}, Taints: []machine.Taint{{Key: "old", Effect: "NoSchedule"}},
	}
	w, foreign := runningWorld(t, p), machine.Taint{Key: "theirs", Effect: "NoExecute"}
	w.editNode("pool-1", func(n *machine.Node) {
		n.Has.Labels["theirs"] = "y"
		n.Has.Taints = append(n.Has.Taints, foreign)
	})

	p.Node = machine.NodeSettings{Labels: map[string]string{"new": "z"}}
	w.request(false, p)
	w.settle()

	assert.Empty(t, w.destroyed)
	assert.Equal(t, map[string]string{"new": "z", "theirs": "y"}, w.Cluster.Nodes["pool-1"].Has.Labels)
	assert.Equal(t, []machine.Taint{foreign}, w.Cluster.Nodes["pool-1"].Has.Taints)
}

func TestAMachineThatHasExitedIsReplacedAtOnce(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.Host.Processes["pool-1"] = machine.Process{Since: w.now, Exited: true}
	w.settle()

	assert.Equal(t, []string{"pool-2 Ready", "pool-3 Ready"}, w.machines())
	assert.NotContains(t, w.Cluster.Nodes, machine.Name("pool-1"))
	assert.NotContains(t, w.Host.Disks, machine.Name("pool-1"))
}

func TestAMachineThatStaysNotReadyIsReportedAndThenReplaced(t *testing.T) {
	w := runningWorld(t, pool(1))
	w.now = w.now.Add(time.Hour)
	w.editNode("pool-1", func(n *machine.Node) { n.Ready, n.Since, n.Problem = false, w.now, "PLEG is stuck" })

	assert.Equal(t, 2*time.Minute, w.pass().Again)
	failing := object.Find(w.Worker.Report.Conditions, shoot.EveryNodeReady)
	assert.Equal(t, "Machine pool-1 is NotReady: PLEG is stuck", failing.Message)

	w.now = w.now.Add(2 * time.Minute)
	w.settle()
	assert.Equal(t, []string{"pool-2 Ready"}, w.machines())
	assert.Empty(t, w.Worker.Report.Conditions)
}

func TestAMachineThatCannotBootSaysWhyAndIsNotReplacedInALoop(t *testing.T) {
	w := newWorld(t, pool(1))
	for range 3 {
		w.pass()
	}
	w.Host.Processes["pool-1"] = machine.Process{Since: w.now, Exited: true, Problem: "booting fails: no overlayfs"}
	w.settle()

	assert.Equal(t, shoot.Error, w.Worker.Report.State)
	assert.Equal(t, "Machine pool-1 does not start: booting fails: no overlayfs", w.Worker.Report.Description)
	assert.Empty(t, w.destroyed)
}

func TestAfterARestartTheSameMachinesBootOnTheirDisks(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.crash()
	w.now = w.now.Add(30 * 24 * time.Hour)
	w.editNode("pool-1", func(n *machine.Node) { n.Ready = false })
	w.pass()
	w.pass()
	assert.Equal(t, []string{"pool-1 Starting", "pool-2 Starting"}, w.machines())

	w.settle()
	assert.Equal(t, []string{"pool-1 Ready", "pool-2 Ready"}, w.machines())
	assert.Empty(t, w.destroyed)
}

func TestNothingIsDestroyedWhileTheClusterCannotBeRead(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.Cluster = machine.Cluster{Unknown: "connection refused"}
	w.now = w.now.Add(24 * time.Hour)

	assert.Empty(t, w.decide().Changes)
	assert.Positive(t, w.decide().Again)
}

func TestADrainWaitsForABudgetUntilItsTimeout(t *testing.T) {
	w := runningWorld(t, pool(1))
	w.putPod("pool-1", "web", false)
	w.budgetForbids = true
	w.request(false, upgraded(pool(1)))
	w.settle()
	assert.Equal(t, []string{"pool-1 Draining", "pool-2 Ready"}, w.machines())
	assert.Regexp(t, "^Machine pool-1 is Draining: Pod default/web .* disruption budget", w.Worker.Report.Description)

	w.now = w.now.Add(2 * time.Hour)
	w.settle()
	assert.Equal(t, []string{"pool-2 Ready"}, w.machines())
}

func TestARollThatADrainHoldsUpNamesThatDrain(t *testing.T) {
	w := runningWorld(t, pool(3))
	for _, name := range w.booted() {
		w.putPod(name, string(name), false)
	}
	w.budgetForbids = true
	w.request(false, upgraded(pool(3)))
	w.settle()

	assert.Regexp(t, "^Machine pool-3 is Draining: Pod default/pool-3 ", w.Worker.Report.Description)
}

func TestADrainLeavesTheDaemonSetsPods(t *testing.T) {
	w := runningWorld(t, pool(1))
	w.putPod("pool-1", "web", false)
	w.putPod("pool-1", "agent", true)
	w.request(false, upgraded(pool(1)))
	w.settle()

	assert.Equal(t, []string{"web"}, w.evicted)
	assert.Equal(t, []string{"pool-2 Ready"}, w.machines())
}

func TestHibernationEndsPodsDespiteBudgetsAndStopsTheNetwork(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.putPod("pool-1", "web", false)
	w.budgetForbids = true
	w.request(true, pool(2))
	w.settle()

	assert.Equal(t, []string{"web"}, w.evicted)
	assert.Empty(t, w.machines())
	assert.Empty(t, w.Cluster.Nodes)
	assert.Zero(t, w.Host.Network)
	assert.False(t, w.Worker.NeedsCluster())

	w.request(false, pool(2))
	w.settle()
	assert.Equal(t, []string{"pool-3 Ready", "pool-4 Ready"}, w.machines())
}

func TestAHibernationAfterARestartDestroysTheDisksAndThenStopsTheNetwork(t *testing.T) {
	w := runningWorld(t, pool(1))
	w.crash()
	w.request(true, pool(1))

	changes := w.pass().Changes

	assert.Contains(t, changes, machine.Destroy{Name: "pool-1"})
	assert.Equal(t, machine.StopNetwork{}, changes[len(changes)-1])
}

func TestTheMachinesOfARemovedPoolStayUntilItsSuccessorIsReady(t *testing.T) {
	w, next := runningWorld(t, pool(1)), pool(1)
	next.Name = "next"
	w.request(false, next)
	w.pass()
	w.pass()
	assert.Equal(t, []string{"pool-1 Ready", "next-2 Starting"}, w.machines())

	w.settle()
	assert.Equal(t, []string{"next-2 Ready"}, w.machines())
}

func TestWhatKeepsAPoolFromItsMachinesIsReported(t *testing.T) {
	for want, obstruct := range map[string]func(*world){
		"the host needs runc":         func(w *world) { w.Host.Lacks = "the host needs runc" },
		"--max-machines from 2":       func(w *world) { w.Host.Limit = 2 },
		"/24 of 10.244.0.0/23":        func(w *world) { w.Worker.Request.Pods = "10.244.0.0/23" },
		"run only 1.37":               func(w *world) { w.Host.Minors = []string{"1.37"} },
		"do not suit provider local.": func(w *world) { w.Worker.Request.Nodes = "127.0.0.0/16" },
	} {
		w := newWorld(t, pool(3))
		obstruct(w)
		w.settle()

		assert.Equal(t, shoot.Error, w.Worker.Report.State, want)
		assert.Contains(t, w.Worker.Report.Description, want)
	}
}

func TestAMachineHasLongerToBootThanToBecomeReady(t *testing.T) {
	w := newWorld(t, pool(1))
	for range 3 {
		w.pass()
	}
	w.now = w.now.Add(19 * time.Minute)
	assert.Equal(t, time.Minute, w.pass().Again)

	w.Host.Processes["pool-1"] = machine.Process{Since: w.now, Up: true}
	assert.Equal(t, 2*time.Minute, w.pass().Again)
	assert.Equal(t, []string{"pool-1 Starting"}, w.machines())
}

func TestAPoolIsRenamedInARangeWithoutASpareAddress(t *testing.T) {
	w, next := newWorld(t, pool(1)), pool(1)
	w.Worker.Request.Pods = "10.244.0.0/24"
	w.settle()
	next.Name = "next"
	w.request(false, next)
	w.settle()

	assert.Equal(t, []string{"next-2 Ready"}, w.machines())
}

// Machines come up in any order, and a pass may be cut after any of its changes.
func TestARollKeepsItsBoundsAndEnds(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := pool(1+random.IntN(6), []string{"a", "b", "c"}[:random.IntN(4)]...)
		p.MaxSurge, p.MaxUnavailable = random.IntN(3), random.IntN(3)
		if p.MaxSurge+p.MaxUnavailable == 0 {
			p.MaxUnavailable = 1
		}
		w := runningWorld(t, p)
		for _, name := range w.booted() {
			w.putPod(name, string(name), false)
		}
		w.request(false, upgraded(p))
		for range 100 {
			w.budgetForbids = random.IntN(3) == 0
			if booted := w.booted(); len(booted) > 0 {
				w.join(booted[random.IntN(len(booted))])
			}
			for _, change := range w.decide().Changes {
				w.apply(change)
				require.LessOrEqual(t, len(w.Host.Processes), p.Minimum+p.MaxSurge, "seed %d", seed)
				require.GreaterOrEqual(t, w.serving(), p.Minimum-p.MaxUnavailable, "seed %d", seed)
				if random.IntN(5) == 0 {
					break
				}
			}
		}
		w.budgetForbids = false
		w.settle()

		require.Len(t, w.evicted, p.Minimum, "seed %d", seed)
		require.Equal(t, p.Minimum, w.serving(), "seed %d", seed)
		for _, m := range w.Worker.Inventory.Machines {
			require.Equal(t, "1.37.0", m.Template.KubernetesVersion, "seed %d", seed)
		}
	}
}

// serving counts the nodes that take pods.
func (w *world) serving() (n int) {
	for name, node := range w.Cluster.Nodes {
		if node.Ready && !node.Cordoned && w.Host.Processes[name].Up {
			n++
		}
	}
	return n
}
