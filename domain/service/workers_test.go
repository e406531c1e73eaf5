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
	return "token of " + string(name), nil
}

// machinePort is a host whose network runs, and that records its changes with the Worker's.
type machinePort struct{ workers *workerPort }

func (p machinePort) Observe(context.Context, machine.ClusterID) (machine.Host, error) {
	return machine.Host{Room: 1, Network: machine.Network{Ranges: p.workers.cached.Worker.Inventory.Ranges}}, nil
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
	port.cached.Worker = machine.Worker{
		Meta:      object.Meta{Key: demo, UID: "worker"},
		Pools:     []machine.Pool{{Name: "pool", Minimum: 1}},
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
