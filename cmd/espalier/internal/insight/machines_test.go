package insight

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

// gardenWithMachines has Shoot demo, with one machine that is Ready and one that drains.
func gardenWithMachines(t *testing.T) *testGarden {
	g := newTestGarden(t)
	g.PutSeed(seed.Seed{Meta: metaOf(localSeed), Provider: "local", Provided: []string{"local"}})
	g.reconcileSeed()
	s := newShoot(demoShoot, "local")
	s.Pools = []shoot.Pool{{Name: "pool", OperatingSystem: "local", Minimum: 1}}
	s.Network = "local"
	g.PutShoot(s)
	for range 10 { // Each round answers the objects that the last one has ordered.
		g.reconcileShoot(demoShoot)
		g.site.Extend(func(o *shoot.ExtensionObject) {
			fake.Succeed(o)
			if o.Kind == extension.Worker {
				o.Machines = []shoot.Machine{
					{Name: "pool-1", Pool: "pool", KubernetesVersion: "1.36.0", Phase: "Draining", Detail: "A pod stays."},
					{Name: "pool-2", Pool: "pool", Zone: "a", KubernetesVersion: "1.37.2", Phase: "Ready"},
				}
			}
		})
	}
	return g
}

func (g *testGarden) shootRow() Row {
	status, err := g.report().Status(g.t.Context(), namespace)
	require.NoError(g.t, err)
	return object.First(status.Rows, func(r Row) bool { return r.Kind == object.Shoot })
}

func TestStatusCountsAShootsMachines(t *testing.T) {
	row := gardenWithMachines(t).shootRow()

	assert.Equal(t, "Kubernetes 1.37.2 on Seed local, 1 of 2 machines Ready", row.Detail)
	assert.Len(t, row.Machines, 2)
}

func TestStatusDoesWithoutTheMachinesOfASeedThatItCannotReach(t *testing.T) {
	g := gardenWithMachines(t)
	g.unreachable = errors.New("forbidden")

	assert.Equal(t, "Kubernetes 1.37.2 on Seed local", g.shootRow().Detail)
}

func TestExplainListsAShootsMachines(t *testing.T) {
	e, err := gardenWithMachines(t).report().Explain(t.Context(), demoShoot, "kubectl")

	require.NoError(t, err)
	assert.Contains(t, e.Facts, Fact{"Machine pool-1", "Draining, Kubernetes 1.36.0: A pod stays."})
	assert.Contains(t, e.Facts, Fact{"Machine pool-2", "Ready, Kubernetes 1.37.2, zone a"})
}
