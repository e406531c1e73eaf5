package service_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// workerPort answers with fixed facts, and records each change by its type.
type workerPort struct {
	cached, live machine.Facts
	tokenErr     error
	processes    map[machine.Name]machine.Process
	refuse       func(machine.Change) error
	applied      map[string]machine.Change
}

func (p *workerPort) Facts(_ context.Context, _ object.Key, fresh ports.Freshness) (machine.Facts, error) {
	if fresh == ports.Live {
		return p.live, nil
	}
	return p.cached, nil
}

func (p *workerPort) Apply(_ context.Context, _ machine.Worker, change machine.Change) error {
	p.applied[fmt.Sprintf("%T", change)] = change
	return p.refuse(change)
}

func (p *workerPort) BootstrapToken(_ context.Context, _ machine.Worker, name machine.Name) (string, error) {
	return "token of " + string(name), p.tokenErr
}

// machinePort is a host whose network runs, and that records its changes with the Worker's.
type machinePort struct{ workers *workerPort }

func (p machinePort) Observe(context.Context, machine.ClusterID) (machine.Host, error) {
	network := machine.Network{Ranges: p.workers.cached.Worker.Inventory.Ranges}
	return machine.Host{Minors: []string{"1.37"}, Room: 1, Network: network, Processes: p.workers.processes}, nil
}

func (p machinePort) Apply(ctx context.Context, _ machine.ClusterID, change machine.HostChange) error {
	return p.workers.Apply(ctx, machine.Worker{}, change)
}

func (machinePort) Subscribe(context.Context, func(object.Key)) {}

// workerStory has a Worker that lacks its only machine.
func workerStory(t *testing.T) (*service.Workers, *workerPort, *fake.Garden) {
	ranges, err := machine.ChooseRanges(machine.Request{})
	require.NoError(t, err)
	clock := fake.NewGarden()
	port := &workerPort{applied: map[string]machine.Change{}, refuse: func(machine.Change) error { return nil }}
	port.cached.Cluster.Prepared = clock.Now()
	template := machine.Template{KubernetesVersion: "1.37.2"}
	port.cached.Worker = machine.Worker{
		Meta:      object.Meta{Key: demo, UID: "worker"},
		Pools:     []machine.Pool{{Name: "pool", Minimum: 1, MaxSurge: 1, Template: template}},
		Inventory: machine.Inventory{Shoot: "shoot", Ranges: ranges},
	}
	port.live = port.cached
	return &service.Workers{Workers: port, Machines: machinePort{port}, Clock: clock}, port, clock
}

func TestAMachineBootsWithATokenOfItsOwn(t *testing.T) {
	workers, port, _ := workerStory(t)

	_, err := workers.Reconcile(t.Context(), demo)

	require.NoError(t, err)
	assert.Equal(t, "token of pool-1", port.applied["machine.Boot"].(machine.Boot).Token)
}

func TestOnlyAMachineThatHasJoinedBootsWithoutAToken(t *testing.T) {
	for _, joined := range []bool{false, true} {
		workers, port, _ := workerStory(t)
		worker := &port.cached.Worker
		worker.Inventory.Machines = []machine.Machine{
			{Name: "pool-1", Pool: "pool", Template: worker.Pools[0].Template, Joined: joined},
		}
		port.tokenErr = errBroken

		_, err := workers.Reconcile(t.Context(), demo)

		assert.Equal(t, joined, err == nil)
		assert.Equal(t, joined, port.applied["machine.Boot"] != nil)
	}
}

func TestARefusedEvictionHoldsUpNoMachine(t *testing.T) {
	workers, port, clock := workerStory(t)
	port.cached.Worker.Inventory.Machines = []machine.Machine{{Name: "old", Pool: "pool", Leaving: clock.Now()}}
	port.processes = map[machine.Name]machine.Process{"old": {Up: true}}
	port.cached.Cluster.Nodes = map[machine.Name]machine.Node{
		"old": {Ready: true, Cordoned: true, PodsKnown: true, Pods: []machine.Pod{{}}},
	}
	port.refuse = func(change machine.Change) error {
		if _, is := change.(machine.Evict); is {
			return errBroken
		}
		return nil
	}

	_, err := workers.Reconcile(t.Context(), demo)

	require.ErrorIs(t, err, errBroken)
	assert.Contains(t, port.applied, "machine.Boot")
}

func TestAVolumesDataStaysIfOnlyTheCacheCallsItDeletable(t *testing.T) {
	workers, port, _ := workerStory(t)
	port.cached.Cluster.Volumes = []machine.Volume{{Released: true}}
	port.live.Cluster.Volumes = []machine.Volume{{Released: true, Retained: true}}

	_, err := workers.Reconcile(t.Context(), demo)

	require.NoError(t, err)
	assert.NotContains(t, port.applied, "machine.DeleteFolder")
}

func TestAWriteThatKeepsFailingShowsInTheWorkersStatusAndHoldsUpNoMachine(t *testing.T) {
	workers, port, clock := workerStory(t)
	port.cached.Cluster.Claims = []machine.Claim{{}}
	port.refuse = func(change machine.Change) error {
		if _, is := change.(machine.PutVolume); is {
			return errBroken
		}
		return nil
	}
	_, err := workers.Reconcile(t.Context(), demo)
	require.ErrorIs(t, err, errBroken)
	assert.Contains(t, port.applied, "machine.Boot")

	clock.Advance(time.Minute)
	_, err = workers.Reconcile(t.Context(), demo)

	require.ErrorIs(t, err, errBroken)
	assert.Contains(t, port.applied["machine.SetStatus"].(machine.SetStatus).Report.Description, errBroken.Error())
}
