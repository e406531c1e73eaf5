package machine_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// simulated is a world without a host, in which each Node becomes Ready unless it is ill.
type simulated struct {
	*world
	ill map[machine.Name]bool
}

// elastic returns a pool whose machines have two processors.
func elastic(minimum, maximum int, zones ...string) machine.Pool {
	p := pool(minimum, zones...)
	p.Maximum, p.Capacity = maximum, machine.Resources{MilliCPU: 2000, Pods: 110}
	return p
}

func newSimulated(t *testing.T, pools ...machine.Pool) simulated {
	w := simulated{newWorld(t, pools...), map[machine.Name]bool{}}
	w.Host, w.Worker.Simulation = machine.Host{}, &machine.Simulation{}
	return w
}

func runningSimulated(t *testing.T, pools ...machine.Pool) simulated {
	w := newSimulated(t, pools...)
	w.settle()
	return w
}

func (w simulated) pass() {
	for _, change := range w.decide().Changes {
		if _, onHost := change.(machine.HostChange); !onHost {
			w.apply(change)
		}
	}
	for name := range w.Cluster.Nodes {
		w.editNode(name, func(n *machine.Node) {
			if n.Created.IsZero() {
				n.Created = w.now
			}
			if n.Ready == w.ill[name] {
				n.Ready, n.Since = !n.Ready, w.now
			}
		})
	}
}

func (w simulated) settle() {
	w.t.Helper()
	for range 200 {
		before := fmt.Sprint(w.Facts)
		if w.pass(); fmt.Sprint(w.Facts) == before {
			return
		}
	}
	w.t.Fatal("the passes never stop changing something")
}

func (w simulated) settleAfter(d time.Duration) {
	w.settle()
	w.now = w.now.Add(d)
	w.settle()
}

func TestASimulatedPoolGetsNodesOfAnyVersionWithWhatAKubeletWouldReport(t *testing.T) {
	p := elastic(2, 2, "a", "b")
	p.Template.KubernetesVersion = "1.99.0"
	w := newSimulated(t, p)
	w.Worker.Request.Pods = "10.1.0.0/16"
	w.pass()

	assert.Contains(t, w.decide().Changes, machine.PutNode{
		Name:     "pool-2",
		PodRange: netip.MustParsePrefix("10.1.1.0/24"),
		Address:  netip.MustParseAddr("10.250.0.4"),
		Settings: machine.NodeSettings{
			Labels: map[string]string{"topology.kubernetes.io/zone": "b", "kubernetes.io/hostname": "pool-2"},
		},
		Capacity:          p.Capacity,
		KubernetesVersion: "1.99.0",
	})
	w.settle()
	assert.Equal(t, shoot.Succeeded, w.Worker.Report.State)
	assert.Empty(t, w.decide().Changes)
}

func TestSimulatedMachinesRollHibernateAndWakeUp(t *testing.T) {
	w := runningSimulated(t, elastic(2, 2))
	w.putPod("pool-1", "web", false)
	w.request(false, upgraded(elastic(2, 2)))
	w.settle()
	assert.Equal(t, []string{"pool-3 Ready", "pool-4 Ready"}, w.machines())
	assert.Equal(t, []string{"web"}, w.evicted)

	w.request(true, elastic(2, 2))
	w.settle()
	assert.Empty(t, w.Cluster.Nodes)
	assert.Equal(t, shoot.Succeeded, w.Worker.Report.State)

	w.request(false, elastic(2, 2))
	w.settle()
	assert.Equal(t, []string{"pool-5 Ready", "pool-6 Ready"}, w.machines())
}

func TestASimulatedNodeThatStaysUnreadyIsReplacedButNotForTheTimeThatEspalierWasDown(t *testing.T) {
	w := runningSimulated(t, elastic(1, 1))
	w.ill["pool-1"] = true
	w.settle()
	w.now = w.now.Add(time.Hour)
	w.Cluster.Prepared = time.Time{}
	w.settleAfter(time.Minute)
	assert.Equal(t, []string{"pool-1 NotReady"}, w.machines())

	w.settleAfter(time.Minute)
	assert.Equal(t, []string{"pool-2 Ready"}, w.machines())
}

func TestAHeldWorkerKeepsItsMachinesUntilItsDelayEnds(t *testing.T) {
	w := runningSimulated(t, elastic(1, 1))
	w.request(false, elastic(3, 3))
	w.Worker.Simulation = &machine.Simulation{Held: true, HeldFor: time.Minute}

	assert.Empty(t, w.decide().Changes)
	assert.Equal(t, time.Minute, w.decide().Again)
}

func TestAnUnhealthyWorkerSucceedsAndReportsAFailingCheck(t *testing.T) {
	w := newSimulated(t, elastic(1, 1))
	w.Worker.Simulation.Unhealthy = true
	w.settle()

	assert.Equal(t, shoot.Succeeded, w.Worker.Report.State)
	assert.Equal(t, object.False, object.Find(w.Worker.Report.Conditions, shoot.EveryNodeReady).Status)
}

func TestRangesThatRealMachinesCouldNotUseAreSimulatedAllTheSame(t *testing.T) {
	for _, r := range []machine.Request{
		{Nodes: "2001:db8::/48", Pods: "2001:db8:1::/48"},
		{Nodes: "10.0.0.0/8", Pods: "10.0.0.0/8"},
		{Nodes: "10.0.0.0/31", Pods: "10.1.0.0/25"},
	} {
		w := newSimulated(t, elastic(2, 2))
		w.Worker.Request = &r
		w.settle()
		assert.Equal(t, shoot.Succeeded, w.Worker.Report.State, "%+v", r)
	}
}

func TestTooManySimulatedMachinesAreRefusedBeforeAnyIsMade(t *testing.T) {
	w := runningSimulated(t, elastic(3001, 3001))

	assert.Contains(t, w.Worker.Report.Description, "at most 3000 are simulated")
	assert.True(t, w.Worker.Report.Misconfigured)
	assert.Empty(t, w.Cluster.Nodes)
}

func TestSimulatedMachinesShareARangeOnlyIfTheyOutnumberIt(t *testing.T) {
	w := newSimulated(t, elastic(3, 3))
	w.Worker.Request.Pods = "10.1.0.0/23"
	w.settle()

	var ranges []string
	for _, m := range w.Worker.Inventory.Machines {
		ranges = append(ranges, w.Worker.Inventory.Ranges.PodsOf(m).String())
	}
	assert.Equal(t, []string{"10.1.0.0/24", "10.1.1.0/24", "10.1.0.0/24"}, ranges)
}

func TestAnOutdatedSimulatedNodeKeepsItsLabels(t *testing.T) {
	w := runningSimulated(t, elastic(1, 1))
	next := upgraded(elastic(1, 1))
	next.Node.Labels, w.ill["pool-2"] = map[string]string{"version": "new"}, true
	w.request(false, next)
	w.settle()

	assert.NotContains(t, w.Cluster.Nodes["pool-1"].Has.Labels, "version")
	assert.Contains(t, w.Cluster.Nodes["pool-2"].Has.Labels, "version")
}

func TestSimulatedMachinesNeverBoot(t *testing.T) {
	w := runningSimulated(t, elastic(1, 1))
	w.Worker.Simulation, w.Host = nil, newWorld(t).Host
	w.request(false, pool(1))
	w.world.settle()

	assert.Contains(t, w.Worker.Report.Description, "cannot become real")
	assert.Empty(t, w.booted())
	assert.Equal(t, []string{"pool-1 Ready"}, w.machines())
}

func TestWhatKeepsFailingForTheKubeletsIsReported(t *testing.T) {
	w := runningSimulated(t, elastic(1, 1))
	w.Cluster.KubeletProblem = "a webhook says no"
	w.settle()

	assert.Equal(t, "a webhook says no", object.Find(w.Worker.Report.Conditions, shoot.SystemComponentsHealthy).Message)
}

func TestASimulatedClusterServesEveryClaimAndBalancer(t *testing.T) {
	w := runningSimulated(t, elastic(1, 1))
	claim := machine.Claim{Meta: object.Meta{UID: "c"}, Unsupported: "volumeMode Block"}
	w.Cluster.Claims = []machine.Claim{claim}
	w.Cluster.Balancers = []machine.BalancedService{{Meta: object.Meta{UID: "s"}}}
	assert.Contains(t, machine.DecideVolumes(w.Facts).Changes, machine.PutVolume{Name: "pvc-c", Claim: claim})

	changes := machine.DecideBalancers(w.Facts).Changes
	require.Len(t, changes, 1)
	w.Cluster.Balancers[0].Ingress = changes[0].(machine.Publish).Ingress
	assert.True(t, netip.MustParsePrefix("198.18.0.0/15").Contains(w.Cluster.Balancers[0].Ingress.Address))
	assert.Empty(t, machine.DecideBalancers(w.Facts).Changes)
}

func TestALargePoolIsChangedOverSeveralShortPasses(t *testing.T) {
	large := elastic(450, 450)
	w := runningSimulated(t, large)
	large.Node.Labels = map[string]string{"team": "a"}
	w.request(false, large)

	d := w.decide()
	assert.Len(t, d.Changes, 1+200)
	assert.Equal(t, time.Second, d.Again)
	w.pass()
	assert.Equal(t, shoot.Processing, w.Worker.Report.State)

	w.settle()
	assert.Equal(t, shoot.Succeeded, w.Worker.Report.State)
	assert.Equal(t, "a", w.Cluster.Nodes["pool-450"].Has.Labels["team"])
}

func TestEvictionsThatBudgetsRefuseDoNotUseUpAPass(t *testing.T) {
	w := runningSimulated(t, elastic(1, 1))
	for i := range 300 {
		w.putPod("pool-1", fmt.Sprint("web-", i), false)
	}
	w.budgetForbids = true
	w.request(false, upgraded(elastic(1, 1)))
	w.settle()

	w.request(false, upgraded(elastic(2, 2)))
	w.settle()
	assert.Len(t, w.Cluster.Nodes, 3)
}

func TestWritesThatHaveNoEffectDoNotKeepANewMachineFromItsNode(t *testing.T) {
	w := runningSimulated(t, elastic(450, 450))
	for i := range 450 {
		w.editNode(machine.Name(fmt.Sprint("pool-", i+1)), func(n *machine.Node) { n.Has.Labels = nil })
		w.Cluster.Nodes[machine.Name(fmt.Sprint("finalized-", i))] = machine.Node{Terminating: true}
	}
	w.request(false, elastic(451, 451))
	w.pass()

	assert.Contains(t, w.Cluster.Nodes, machine.Name("pool-451"))
}
