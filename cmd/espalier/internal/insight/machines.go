package insight

import (
	"context"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Machine is one that Espalier runs or simulates for a Shoot.
type Machine struct {
	Name              string `json:"name"`
	Pool              string `json:"pool"`
	Zone              string `json:"zone,omitempty"`
	KubernetesVersion string `json:"kubernetesVersion"`
	Phase             string `json:"phase"`
	Detail            string `json:"detail,omitempty"`
}

func machinesOf(objects []shoot.ExtensionObject) (machines []Machine) {
	for _, o := range objects {
		for _, m := range o.Machines {
			machines = append(machines, Machine(m))
		}
	}
	return machines
}

func (g Garden) addMachines(ctx context.Context, rows []Row, shoots []shoot.Shoot, seeds []seed.Seed) {
	byName := map[Object]shoot.Shoot{}
	for _, s := range shoots {
		byName[objectOf(object.Shoot, s.Key)] = s
	}
	for i, row := range rows {
		rows[i] = g.markMachines(ctx, row, byName[row.Object], seeds)
	}
}

// markMachines adds a Shoot's machines to its row. A caller who cannot read them on the Seed gets the row without
// them, which is right all the same: the Shoot's conditions report any trouble with its nodes.
func (g Garden) markMachines(ctx context.Context, r Row, s shoot.Shoot, seeds []seed.Seed) Row {
	on := seedOf(s, seeds)
	ownNodes := slices.Contains(on.Provided, s.Provider) || on.Simulates(s.Provider)
	if !s.HasWorkers() || s.Status.TechnicalID == "" || !ownNodes {
		return r
	}
	site, err := g.Site(ctx, on)
	if err != nil {
		return r
	}
	objects, _ := site.ShootObjects.Objects(ctx, s.Status.TechnicalID)
	r.Machines = machinesOf(objects)
	if r.Level == Fine && len(r.Machines) > 0 {
		unready := slices.DeleteFunc(slices.Clone(r.Machines), isReady)
		r.Detail += fmt.Sprintf(", %d of %d machines Ready", len(r.Machines)-len(unready), len(r.Machines))
	}
	return r
}

func isReady(m Machine) bool { return m.Phase == string(machine.Ready) }

// machineFacts lists a few machines. If there are more, those come first that are not Ready.
func (e *Explanation) machineFacts(objects []shoot.ExtensionObject) {
	const maxListed = 20
	machines := machinesOf(objects)
	if len(machines) > maxListed {
		unready := slices.DeleteFunc(slices.Clone(machines), isReady)
		ready := slices.DeleteFunc(machines, func(m Machine) bool { return !isReady(m) })
		e.fact("Machines", fmt.Sprintf("%d of %d are Ready, and %d are listed", len(ready), len(machines), maxListed))
		machines = append(unready, ready...)[:maxListed]
	}
	for _, m := range machines {
		value := fmt.Sprintf("%s, Kubernetes %s", m.Phase, m.KubernetesVersion)
		if m.Zone != "" {
			value += ", zone " + m.Zone
		}
		if m.Detail != "" {
			value += ": " + m.Detail
		}
		e.fact("Machine "+m.Name, value)
	}
}
