// Package machinestatus is the form in which provider "local" and the simulator keep machines in a Worker's
// status.providerStatus. It is a stored format.
package machinestatus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

const (
	apiVersion = "espalier.dev/v1"
	kind       = "Machines"
)

type status struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Shoot      object.UID      `json:"shootUID"`
	Ranges     ranges          `json:"ranges,omitzero"`
	Hibernated bool            `json:"hibernated,omitempty"`
	Simulated  bool            `json:"simulated,omitempty"`
	Made       int             `json:"made"`
	Machines   []storedMachine `json:"machines,omitempty"`
	// Grown is by pool and zone.
	Grown map[string]map[string]int `json:"grown,omitempty"`
}

type ranges struct {
	Nodes    netip.Prefix `json:"nodes"`
	Pods     netip.Prefix `json:"pods"`
	Services netip.Prefix `json:"services"`
}

type storedMachine struct {
	Name     machine.Name  `json:"name"`
	Pool     string        `json:"pool"`
	Zone     string        `json:"zone,omitempty"`
	Template template      `json:"template"`
	Slot     int           `json:"slot"`
	Phase    machine.Phase `json:"phase"`
	Detail   string        `json:"detail,omitempty"`
	Joined   bool          `json:"joined,omitempty"`
	Leaving  time.Time     `json:"leaving,omitzero"`
	Unneeded time.Time     `json:"unneeded,omitzero"`
}

type template struct {
	Hash              string `json:"hash"`
	KubernetesVersion string `json:"kubernetesVersion"`
	MaxPods           int    `json:"maxPods,omitempty"`
	FeatureGates      string `json:"featureGates,omitempty"`
}

// Read returns an empty inventory for a Worker that the provider has not answered.
func Read(w *extensionsv1alpha1.Worker) (machine.Inventory, error) {
	stored := cmp.Or(w.Status.ProviderStatus, w.Status.State) // A Worker that has moved here has only the second.
	if stored == nil {
		return machine.Inventory{}, nil
	}
	var s status
	// Unmarshal fills in what it can, so the kind is known even if another provider's fields do not fit.
	err := json.Unmarshal(stored.Raw, &s)
	if s.APIVersion != apiVersion || s.Kind != kind {
		return machine.Inventory{}, nil
	}
	if err != nil {
		return machine.Inventory{}, fmt.Errorf("status.providerStatus is damaged: %w", err)
	}
	return machine.Inventory{
		Shoot:      s.Shoot,
		Ranges:     machine.Ranges(s.Ranges),
		Hibernated: s.Hibernated,
		Simulated:  s.Simulated,
		Made:       s.Made,
		Machines:   convert.Each(s.Machines, storedMachine.toDomain),
		Grown:      grownToDomain(s.Grown),
	}, nil
}

// Encode returns the value of status.providerStatus.
func Encode(i machine.Inventory) (*runtime.RawExtension, error) {
	text, err := json.Marshal(status{
		APIVersion: apiVersion,
		Kind:       kind,
		Shoot:      i.Shoot,
		Ranges:     ranges(i.Ranges),
		Hibernated: i.Hibernated,
		Simulated:  i.Simulated,
		Made:       i.Made,
		Machines:   convert.Each(i.Machines, toStored),
		Grown:      grownToStored(i.Grown),
	})
	return &runtime.RawExtension{Raw: text}, err
}

func (m storedMachine) toDomain() machine.Machine {
	return machine.Machine{
		Name: m.Name, Pool: m.Pool, Zone: m.Zone, Template: machine.Template(m.Template), Slot: m.Slot,
		Phase: m.Phase, Detail: m.Detail, Joined: m.Joined, Leaving: m.Leaving, Unneeded: m.Unneeded,
	}
}

func toStored(m machine.Machine) storedMachine {
	return storedMachine{
		Name: m.Name, Pool: m.Pool, Zone: m.Zone, Template: template(m.Template), Slot: m.Slot,
		Phase: m.Phase, Detail: m.Detail, Joined: m.Joined, Leaving: m.Leaving, Unneeded: m.Unneeded,
	}
}

func grownToDomain(stored map[string]map[string]int) map[machine.PoolZone]int {
	if len(stored) == 0 {
		return nil
	}
	grown := map[machine.PoolZone]int{}
	for pool, zones := range stored {
		for zone, size := range zones {
			grown[machine.PoolZone{Pool: pool, Zone: zone}] = size
		}
	}
	return grown
}

func grownToStored(grown map[machine.PoolZone]int) map[string]map[string]int {
	stored := map[string]map[string]int{}
	for part, size := range grown {
		if stored[part.Pool] == nil {
			stored[part.Pool] = map[string]int{}
		}
		stored[part.Pool][part.Zone] = size
	}
	return stored
}
