package machinestatus_test

import (
	"net/netip"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/espalier-project/espalier/adapters/k8s/internal/machinestatus"
	"github.com/espalier-project/espalier/domain/machine"
)

// stored is in users' gardens, so it must always be read as it is here.
const stored = `{
	"apiVersion": "espalier.dev/v1", "kind": "Machines", "shootUID": "uid", "hibernated": true, "made": 3,
	"simulated": true, "grown": {"pool": {"a": 2}},
	"ranges": {"nodes": "10.250.0.0/16", "pods": "10.244.0.0/16", "services": "10.96.0.0/16"},
	"machines": [{
		"name": "pool-3", "pool": "pool", "zone": "a", "slot": 2, "joined": true,
		"template": {"hash": "h", "kubernetesVersion": "1.36.0", "maxPods": 50, "featureGates": "A=true"},
		"phase": "Draining", "detail": "The Shoot hibernates.", "leaving": "2030-01-01T00:00:00Z",
		"unneeded": "2029-01-01T00:00:00Z"
	}]
}`

func read(text string) (machine.Inventory, error) {
	w := &extensionsv1alpha1.Worker{}
	w.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(text)}
	return machinestatus.Read(w)
}

func TestTheStoredFormHoldsTheWholeInventory(t *testing.T) {
	inventory := machine.Inventory{
		Shoot: "uid", Hibernated: true, Made: 3,
		Simulated: true, Grown: map[machine.PoolZone]int{{Pool: "pool", Zone: "a"}: 2},
		Ranges: machine.Ranges{
			Nodes:    netip.MustParsePrefix("10.250.0.0/16"),
			Pods:     netip.MustParsePrefix("10.244.0.0/16"),
			Services: netip.MustParsePrefix("10.96.0.0/16"),
		},
		Machines: []machine.Machine{{
			Name: "pool-3", Pool: "pool", Zone: "a", Slot: 2, Joined: true,
			Template: machine.Template{Hash: "h", KubernetesVersion: "1.36.0", MaxPods: 50, FeatureGates: "A=true"},
			Phase:    machine.Draining, Detail: "The Shoot hibernates.", Leaving: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
			Unneeded: time.Date(2029, 1, 1, 0, 0, 0, 0, time.UTC),
		}},
	}

	found, err := read(stored)
	require.NoError(t, err)
	assert.Equal(t, inventory, found)

	encoded, err := machinestatus.Encode(inventory)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(encoded.Raw))
}

func TestAnotherProvidersStatusHasNoMachines(t *testing.T) {
	for _, text := range []string{
		`{"apiVersion": "example.org/v1", "kind": "WorkerStatus", "made": 1}`,
		`{"apiVersion": "example.org/v1", "kind": "WorkerStatus", "machines": {"of": "another shape"}}`,
	} {
		found, err := read(text)

		require.NoError(t, err)
		assert.Zero(t, found)
	}
}

func TestADamagedStatusIsNotTakenForAnEmptyOne(t *testing.T) {
	_, err := read(`{"apiVersion": "espalier.dev/v1", "kind": "Machines", "machines": 2}`)

	assert.ErrorContains(t, err, "status.providerStatus is damaged")
}
