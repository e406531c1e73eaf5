package machine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestAShootsDeletionNeedsNoClusterAndLeavesNothing(t *testing.T) {
	for name, owner := range map[string]object.Meta{
		"terminating": {UID: "shoot", Terminating: true},
		"gone":        {},
		"a namesake":  {UID: "later"},
	} {
		w := runningWorld(t, pool(2))
		w.Worker.Owner, w.Worker.Terminating = owner, true
		w.Cluster.Unknown = "it is gone"
		w.settle()

		assert.False(t, w.Worker.Exists(), name)
		assert.Empty(t, w.Host.Processes, name)
		assert.Empty(t, w.Host.Disks, name)
	}
}

func TestDeletingTheWorkerOfALivingShootKeepsItsData(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.Worker.Terminating = true
	w.settle()

	assert.False(t, w.Worker.Exists())
	assert.Empty(t, w.Host.Processes)
	assert.Len(t, w.Host.Disks, 2)
}

func TestMachinesStopOnceTheirWorkerHasVanished(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.Worker = machine.Worker{}

	assert.Equal(t, []machine.Change{machine.StopNetwork{}}, w.pass().Changes)
	assert.Empty(t, w.pass().Changes)
}

func TestMachinesThatCannotBootHoldUpNoDeletion(t *testing.T) {
	for name, obstruct := range map[string]func(*world){
		"a program is missing": func(w *world) { w.Host.Lacks = "runc" },
		"there is no room":     func(w *world) { w.Host.Limit = 0 },
	} {
		w := runningWorld(t, pool(2))
		w.crash()
		obstruct(w)
		w.settle()
		assert.Len(t, w.Cluster.Nodes, 2, name)

		w.Worker.Owner.Terminating = true
		w.settle()
		assert.Empty(t, w.Cluster.Nodes, name)
	}
}

func TestAShootHibernatesOnAHostThatCannotRunMachines(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.crash()
	w.Host.Lacks = "runc"
	w.request(true, pool(2))
	w.settle()

	assert.Equal(t, shoot.Succeeded, w.Worker.Report.State)
	assert.Empty(t, w.Cluster.Nodes)
	assert.Empty(t, w.destroyed)
}

func TestNothingHappensToMachinesWhileTheHostCannotBeAsked(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.request(true, pool(2))
	w.Host = machine.Host{Unknown: "permission denied"}
	w.settle()

	assert.Equal(t, []string{"pool-1 Ready", "pool-2 Ready"}, w.machines())
	assert.Equal(t, "The host cannot be asked: permission denied", w.Worker.Report.Description)
}

func TestAMachineThatCannotBootIsNotCalledReady(t *testing.T) {
	w := runningWorld(t, pool(2))
	w.crash()
	w.Host.Lacks = "runc"
	w.settle()

	assert.Equal(t, []string{"pool-1 Starting", "pool-2 Starting"}, w.machines())
}
